"""Neighbour search, pooling and sampling, with gradients, by the fastest kernels at hand.

Tensors are (trees, points, channels), and an index counts within its own tree.
"""

from __future__ import annotations

import torch
from torch import Tensor

from . import gradients, plain
from .backends import backend_for
from .plain import gather
from .product import cross_products, linear

__all__ = [
    "cross_products",
    "difference_scores",
    "farthest",
    "gather",
    "gather_max",
    "linear",
    "linear_max",
    "max_and_mean",
    "nearest",
    "nearest_at_scales",
    "neighbour_sum",
    "widened",
]


def widened(tensor: Tensor) -> Tensor:
    """Half precision as float32: too coarse for distances and statistics. Wider types stay."""
    return tensor.float() if tensor.element_size() < 4 else tensor


@torch.no_grad()
def nearest(points: Tensor, k: int, queries: Tensor | None = None) -> Tensor:
    """The k nearest points of each query, nearest first. A point is its own neighbour."""
    points = widened(points)
    queries = points if queries is None else widened(queries)
    with torch.autocast(points.device.type, enabled=False):
        return backend_for(points).nearest(queries, points, min(k, points.shape[1]))


@torch.no_grad()
def nearest_at_scales(xyz: Tensor, scales: tuple[int, ...]) -> list[Tensor]:
    """`nearest` for several k from one search, since its answer is sorted.

    Scans lie on a grid, so a tree has a few points whose last neighbour ties with the next. On
    the CPU those are settled as the literal form settles them, which published weights expect.
    """
    index = nearest(xyz, max(scales) + 1)
    found = [index[..., :k].clone() for k in scales]
    for k, own in zip(scales, found, strict=True):
        if xyz.is_cpu and k < index.shape[2]:
            rivals = gather(xyz, index[..., k - 1 : k + 1])
            gap = (rivals - xyz.unsqueeze(2)).square().sum(-1).diff().abs()[..., 0]
            tied = (gap < 1e-7) & (rivals.diff(dim=2) != 0).any(-1)[..., 0]
            rows = tied.any(0).nonzero()[:, 0]
            own[:, rows] = plain.nearest(xyz[:, rows], xyz, k)
    return found


@torch.no_grad()
def farthest(xyz: Tensor, count: int) -> Tensor:
    xyz = widened(xyz)
    return backend_for(xyz).farthest(xyz, count)


def gather_max(values: Tensor, index: Tensor | None) -> Tensor:
    """`gather(values, index).amax(2)`, without the tensor of edges. No index is all the points."""
    values = widened(values)
    if torch.is_grad_enabled() and values.requires_grad:
        return gradients.GatherMax.apply(values, index)
    return backend_for(values).gather_max(values, index, False)[0]


def linear_max(groups: Tensor, weight: Tensor) -> Tensor:
    """`(groups @ weight.T).amax(-2)`, keeping only the winners of the product."""
    flat = widened(groups).flatten(0, -3)
    with torch.autocast(groups.device.type, enabled=False):
        best = gradients.LinearMax.apply(flat, widened(weight), torch.is_grad_enabled())
    return best.view(*groups.shape[:-2], -1)


def max_and_mean(values: Tensor) -> Tensor:
    """Both over the points, side by side: the global feature of DGCNN and its descendants."""
    return gradients.MaxAndMean.apply(widened(values), torch.is_grad_enabled())


def neighbour_sum(rows: Tensor, neighbours: Tensor) -> Tensor:
    """`rows[neighbours].sum(1)`, where each row has one row of neighbours."""
    return gradients.NeighbourSum.apply(rows, neighbours)


def difference_scores(start: Tensor, queries: Tensor, keys: Tensor, weights: Tensor) -> Tensor:
    """See `plain`. Only the CPU has a kernel for it, and that gives no gradients."""
    fused = not torch.is_grad_enabled() and hasattr(backend_for(start), "difference_scores")
    return (backend_for(start) if fused else plain).difference_scores(start, queries, keys, weights)
