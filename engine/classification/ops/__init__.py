"""Neighbour search, pooling and sampling, with gradients, by the fastest kernels at hand.

Tensors are (trees, points, channels), and an index counts within its own tree.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import plain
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

# Elements of a product that `linear_max` holds at once: a CPU's cache, or enough to fill a GPU.
_CHUNK_ELEMENTS = {"cpu": 2**21, "cuda": 2**27}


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
        return _GatherMax.apply(values, index)
    return backend_for(values).gather_max(values, index, False)[0]


def linear_max(groups: Tensor, weight: Tensor) -> Tensor:
    """`(groups @ weight.T).amax(-2)`, keeping only the winners of the product."""
    flat = widened(groups).flatten(0, -3)
    with torch.autocast(groups.device.type, enabled=False):
        best = _LinearMax.apply(flat, widened(weight), torch.is_grad_enabled())
    return best.view(*groups.shape[:-2], -1)


def max_and_mean(values: Tensor) -> Tensor:
    """Both over the points, side by side: the global feature of DGCNN and its descendants."""
    return _MaxAndMean.apply(widened(values), torch.is_grad_enabled())


def neighbour_sum(rows: Tensor, neighbours: Tensor) -> Tensor:
    """`rows[neighbours].sum(1)`, where each row has one row of neighbours."""
    return _NeighbourSum.apply(rows, neighbours)


def difference_scores(start: Tensor, queries: Tensor, keys: Tensor, weights: Tensor) -> Tensor:
    """See `plain`. Only the CPU has a kernel for it, and that gives no gradients."""
    fused = not torch.is_grad_enabled() and hasattr(backend_for(start), "difference_scores")
    return (backend_for(start) if fused else plain).difference_scores(start, queries, keys, weights)


class _GatherMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, index: Tensor | None) -> Tensor:
        best, source = backend_for(values).gather_max(values, index, True)
        ctx.shape = values.shape
        ctx.save_for_backward(source.short() if values.shape[1] < 2**15 else source)
        return best

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (source,) = ctx.saved_tensors
        return gradient.new_zeros(ctx.shape).scatter_add_(1, source.long(), gradient), None


class _LinearMax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, groups: Tensor, weight: Tensor, with_source: bool) -> Tensor:
        k = groups.shape[1]
        ctx.chunk = max(1, _CHUNK_ELEMENTS.get(groups.device.type, 2**20) // (k * len(weight)))
        pooled = [
            backend_for(groups).gather_max(linear(chunk, weight), None, with_source)
            for chunk in groups.split(ctx.chunk)
        ]
        if with_source:
            narrow = torch.uint8 if k <= 256 else torch.int32
            ctx.save_for_backward(groups, weight, torch.cat([at.to(narrow) for _, at in pooled]))
        return torch.cat([best for best, _ in pooled]).squeeze(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        groups, weight, source = ctx.saved_tensors
        gradient, source = gradient.to(groups.dtype), source.squeeze(1)
        firsts = torch.arange(len(groups), device=groups.device) * groups.shape[1]
        to_weight = functional.embedding_bag(
            source.T.contiguous() + firsts,
            groups.flatten(0, 1),
            per_sample_weights=gradient.T.contiguous(),
            mode="sum",
        )
        if not ctx.needs_input_grad[0]:
            return None, to_weight, None
        to_groups = []
        for at, part in zip(source.split(ctx.chunk), gradient.split(ctx.chunk), strict=True):
            spread = part.new_zeros(len(part), groups.shape[1], len(weight))
            spread.scatter_(1, at.long().unsqueeze(1), part.unsqueeze(1))
            to_groups.append(linear(spread, weight.T))
        return torch.cat(to_groups), to_weight, None


class _MaxAndMean(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, with_source: bool) -> Tensor:
        best, ctx.source = backend_for(values).gather_max(values, None, with_source)
        ctx.points = values.shape[1]
        return torch.cat([best.squeeze(1), values.mean(1)], -1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        of_best, of_mean = gradient.unsqueeze(1).chunk(2, -1)
        spread = (of_mean / ctx.points).repeat(1, ctx.points, 1)
        return spread.scatter_add_(1, ctx.source.long(), of_best), None


class _NeighbourSum(torch.autograd.Function):
    """Its gradient is the same sum over the reversed edges, which is quicker than torch's own."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, neighbours: Tensor) -> Tensor:
        ctx.save_for_backward(neighbours)
        return functional.embedding_bag(neighbours, rows, mode="sum")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (neighbours,) = ctx.saved_tensors
        uses = torch.bincount(neighbours.flatten(), minlength=len(neighbours))
        users = neighbours.flatten().int().argsort(stable=True) // neighbours.shape[1]
        starts = uses.cumsum(0) - uses
        return functional.embedding_bag(users, gradient.contiguous(), starts, mode="sum"), None
