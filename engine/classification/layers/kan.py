"""Kolmogorov-Arnold layers in general, and liteDGCNN made of any of them."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .. import ops
from ..network import Network
from .dense import literal_max_and_mean
from .lite import lite_convolution


class KanLayer(nn.Module):
    """Each output is a learnt sum of basis functions of each input. Subclasses give the basis."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        functions: int,
        residual: bool = False,
        normalised: bool = False,
    ) -> None:
        super().__init__()
        self.functions = functions
        self.coefficients = nn.Linear(inputs * functions, outputs)
        self.residual = nn.Linear(inputs, outputs, bias=False) if residual else None
        # Polynomials need their input in tanh's range, which the layer before sees to.
        self.norm = nn.LayerNorm(outputs) if normalised else nn.Identity()

    def basis(self, x: Tensor) -> Tensor:
        """(..., inputs, functions)."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        y = ops.linear(self.basis(x).flatten(-2), self.coefficients.weight, self.coefficients.bias)
        if self.residual is not None:
            y = y + ops.linear(functional.silu(x), self.residual.weight)
        return self.norm(y)

    def polynomials(
        self, x: Tensor, recurrence: Callable[[int], tuple[float, float | Tensor]]
    ) -> Tensor:
        """P₀ = 1, P₁ = x and Pₙ₊₁ = a·x·Pₙ − b·Pₙ₋₁, where `recurrence(n)` is (a, b)."""
        terms = [torch.ones_like(x), x]
        for n in range(1, self.functions - 1):
            a, b = recurrence(n)
            terms.append(a * x * terms[n] - b * terms[n - 1])
        return torch.stack(terms[: self.functions], -1)


class KanLite(Network):
    def __init__(
        self, classes: int, channels: int, k: int, layer: Callable[[int, int], KanLayer]
    ) -> None:
        super().__init__()
        self.k = k
        self.edge = nn.Sequential(layer(2 * channels, 64), layer(64, 128))
        self.expansion = layer(128, 1024)
        head = layer(2048, classes)
        head.norm = nn.Identity()  # normalised logits of two species could only be ±1
        self.head = head

    def features(self, points: Tensor) -> Tensor:
        x = lite_convolution(points, self.k, self.edge, lambda edges: edges.amax(1))
        return ops.max_and_mean(self.expansion(x))

    def literal_features(self, points: Tensor) -> Tensor:
        x = lite_convolution(points, self.k, self.edge, literal=True)
        return literal_max_and_mean(self.expansion(x))
