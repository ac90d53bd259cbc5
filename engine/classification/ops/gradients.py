"""Pooling with gradients of its own, which need no tensor of all the edges."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .backends import backend_for
from .product import linear

# Elements of a product that `linear_max` holds at once: a CPU's cache, or enough to fill a GPU.
_CHUNK_ELEMENTS = {"cpu": 2**21, "cuda": 2**27}


class GatherMax(torch.autograd.Function):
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


class LinearMax(torch.autograd.Function):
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


class MaxAndMean(torch.autograd.Function):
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


class NeighbourSum(torch.autograd.Function):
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
