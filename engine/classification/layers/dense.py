"""Linear map, BatchNorm and activation: the block that every network here is built from."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops

Moments = tuple[Tensor, Tensor, int]  # mean, variance, and over how many rows
_WIDEST_FOR_MOMENTS = 32  # inputs; the covariance of more costs more than normalising the product


class Dense(nn.Module):
    """Acts on the last dimension. `slope` is LeakyReLU's, and 0 is ReLU."""

    def __init__(self, inputs: int, outputs: int, slope: float = 0.2, bias: bool = False) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=bias)
        self.norm = nn.BatchNorm1d(outputs)
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        if x.numel() < self.linear.weight.numel():  # too few rows for folding to pay
            return self.literal(x)
        if self.training and self.linear.in_features > _WIDEST_FOR_MOMENTS:
            product = ops.linear(x.flatten(0, -2), self.linear.weight, self.linear.bias)
            return self.activate(self.norm(product)).unflatten(0, x.shape[:-1])
        scale, shift = self.folded_norm(self._moments(x) if self.training else None)
        return self.activate(ops.linear(x, self.linear.weight * scale[:, None], shift))

    def pooled(self, groups: Tensor) -> Tensor:
        """`self(groups).amax(-2)`. The activation is monotone, so it can follow the maximum."""
        scale, shift = self.folded_norm(self._moments(groups) if self.training else None)
        return self.activate(ops.linear_max(groups, self.linear.weight * scale[:, None]) + shift)

    def literal(self, x: Tensor) -> Tensor:
        return self._normalised(self.linear(x))

    def literal_on_edges(self, edges: Tensor) -> Tensor:
        """The papers apply the map to edges as a 1×1 convolution, and so does `ops.linear`."""
        return self._normalised(ops.linear(edges, self.linear.weight, self.linear.bias))

    def _normalised(self, product: Tensor) -> Tensor:
        return functional.leaky_relu(self.norm(product.flatten(0, -2)), self.slope).view_as(product)

    def activate(self, x: Tensor) -> Tensor:
        return functional.leaky_relu_(x, self.slope) if self.slope else x.relu_()

    def folded_norm(self, batch: Moments | None) -> tuple[Tensor, Tensor]:
        """Bias and BatchNorm as one scale and shift of the bare product.

        In training, `batch` holds the product's moments, and the running ones learn from them.
        """
        norm, bias = self.norm, self.linear.bias
        assert norm.running_mean is not None and norm.running_var is not None
        offset = 0.0 if bias is None else bias
        if batch is None:
            mean, variance = norm.running_mean, norm.running_var
        else:
            mean, variance, rows = batch[0] + offset, batch[1].clamp_min(0), batch[2]
            with torch.no_grad():
                momentum = norm.momentum or 0.1
                norm.running_mean.lerp_(mean, momentum)
                norm.running_var.lerp_(variance * rows / max(rows - 1, 1), momentum)
        scale = norm.weight * torch.rsqrt(variance + norm.eps)
        return scale, norm.bias + (offset - mean) * scale

    def _moments(self, groups: Tensor) -> Moments:
        """The product's moments, from those of its input, so that it need not be kept."""
        rows, weight = ops.widened(groups).flatten(0, -2), self.linear.weight
        with torch.autocast(rows.device.type, enabled=False):
            mean = rows.mean(0)
            centred = rows - mean
            covariance = _Gram.apply(centred) / len(rows)
            return weight @ mean, ((weight @ covariance) * weight).sum(1), len(rows)


class _Gram(torch.autograd.Function):
    """xᵀx. Its symmetry makes the gradient one product, where autograd would take two."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x.T @ x

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return ops.linear(ctx.saved_tensors[0], gradient + gradient.T)


def classifier(widths: list[int], classes: int, dropout: float, slope: float) -> nn.Sequential:
    """Dense layers with dropout, then the logits."""
    layers: list[nn.Module] = []
    for place in range(len(widths) - 1):
        # DGCNN's first layer has no bias; the parameter counts of its descendants depend on that.
        layers += [Dense(widths[place], widths[place + 1], slope=slope, bias=place > 0)]
        layers += [nn.Dropout(dropout)]
    return nn.Sequential(*layers, nn.Linear(widths[-1], classes))


def literal_max_and_mean(x: Tensor) -> Tensor:
    return torch.cat([x.max(1).values, x.mean(1)], -1)
