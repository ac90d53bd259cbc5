"""DGCNN's edge convolution."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from .. import ops
from .dense import Dense, Moments


class EdgeConv(Dense):
    """The maximum over neighbours j of Dense([x_j − x_i, x_i]).

    With W = [A, B], the product is A·x_j + (B − A)·x_i: one term for the neighbour and one for
    the centre. So it is taken once per point, not once per edge.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(2 * inputs, outputs)

    def over(self, x: Tensor, neighbours: Tensor) -> Tensor:
        relative, absolute = self.linear.weight.chunk(2, dim=1)
        own = absolute - relative
        moments = _edge_moments(x, neighbours, relative, own) if self.training else None
        scale, shift = self.folded_norm(moments)
        # Scaling comes before the maximum, since a negative scale turns it into a minimum.
        best = ops.gather_max(ops.linear(x, relative * scale[:, None]), neighbours)
        return self.activate(best + ops.linear(x, own * scale[:, None], shift))

    def literal_over(self, x: Tensor, neighbours: Tensor) -> Tensor:
        return literal_convolution(self, x, neighbours, lambda *parts: torch.cat(parts, -1))


def literal_convolution(
    layer: Dense, x: Tensor, neighbours: Tensor, edges: Callable[[Tensor, Tensor], Tensor]
) -> Tensor:
    """The maximum of the layer over `edges(x_j − x_i, x_i)`, with every edge written out."""
    from .graphs import edge_convolution

    return edge_convolution(x, neighbours, lambda *parts: layer.literal_on_edges(edges(*parts)))


def edge_parts(x: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
    """x_j − x_i and x_i for every edge, each (trees, points, k, channels)."""
    others = ops.gather(x, neighbours)
    centres = x.unsqueeze(2).expand_as(others)
    return others - centres, centres


def _edge_moments(x: Tensor, neighbours: Tensor, of_other: Tensor, of_own: Tensor) -> Moments:
    """Moments of of_other·x_j + of_own·x_i over all edges, from sums over points."""
    trees, points, k = neighbours.shape
    rows = ops.widened(x).flatten(0, 1)
    offsets = torch.arange(trees, device=x.device)[:, None, None] * points
    edges = (neighbours + offsets).flatten(0, 1)
    with torch.autocast(x.device.type, enabled=False):
        centre = rows.mean(0)
        rows = rows - centre
        uses = torch.bincount(edges.flatten(), minlength=len(rows))[:, None] / k
        around = ops.neighbour_sum(rows, edges) / k
        drift = around.mean(0)
        other_other, other_own, own_own = (
            ops.cross_products(each, rows) / len(rows) for each in (rows * uses, around, rows)
        )
        other_other = other_other - torch.outer(drift, drift)
        variance = (
            (of_other @ other_other) * of_other
            + (2 * of_other @ other_own + of_own @ own_own) * of_own
        ).sum(1)
        return of_other @ (centre + drift) + of_own @ centre, variance, edges.numel()
