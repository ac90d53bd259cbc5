"""The matrix product, by the fastest route on each device."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional, grad

_FEWEST_ROWS = 256  # below this, a convolution's set-up costs more than it saves


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear`, as a 1×1 convolution on the CPU."""
    width = x.shape[-1]
    if x.device.type != "cpu" or x.numel() < _FEWEST_ROWS * width:
        return functional.linear(x, weight, bias)
    product = pointwise(_as_image(x), weight[..., None, None], bias)
    return product.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def cross_products(one: Tensor, other: Tensor) -> Tensor:
    """`one.T @ other` for many rows, as the gradient of a convolution's weights on the CPU."""
    if not one.is_cpu or len(one) < _FEWEST_ROWS:
        return one.T @ other
    return _CrossProducts.apply(one, other)


class _CrossProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, one: Tensor, other: Tensor) -> Tensor:
        ctx.save_for_backward(one, other)
        shape = one.shape[1], other.shape[1], 1, 1
        images, outputs = _as_image(other), _as_image(one)
        return grad.conv2d_weight(images, shape, outputs, dilation=_dilation(one)).flatten(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        one, other = ctx.saved_tensors
        return linear(other, gradient), linear(one, gradient.T)


def _as_image(rows: Tensor) -> Tensor:
    return rows.contiguous().view(1, -1, 1, rows.shape[-1]).permute(0, 3, 1, 2)


def pointwise(images: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """A 1×1 convolution by oneDNN, which uses a processor's widest vectors whoever made it.

    The BLAS library does not, and takes twice as long on AMD's. On one thread torch prefers it all
    the same, unless the kernel is dilated, which for one tap changes nothing else.
    """
    return functional.conv2d(images, weight, bias, dilation=_dilation(images))


def _dilation(images: Tensor) -> int:
    steered = images.is_cpu and images.dtype != torch.float64 and torch.get_num_threads() == 1
    return 2 if steered and torch.backends.mkldnn.is_available() else 1
