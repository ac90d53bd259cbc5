"""The papers' losses and class weights."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

_FOCUS = 2.5


def balancing_weights(counts: Tensor) -> Tensor:
    """MS-DGCNN++'s Eq. 7: inverse counts, but no class counts as rarer than the mean."""
    return counts.max() / counts.clamp_min(counts.mean())


def root_weights(counts: Tensor) -> Tensor:
    """FA-CTNet's Eq. 13, on class fractions."""
    return (0.5 / (counts / counts.sum()).sqrt()).clamp(max=10)


def focal_loss(logits: Tensor, labels: Tensor, weights: Tensor, smoothing: float = 0.0) -> Tensor:
    """FA-CTNet's Eq. 12, with the class weight as its α."""
    base = functional.cross_entropy(logits, labels, reduction="none", label_smoothing=smoothing)
    right = logits.softmax(-1).gather(1, labels[:, None])[:, 0]
    return (weights[labels] * (1 - right) ** _FOCUS * base).mean()


def make_loss(name: str, counts: Tensor, smoothing: float) -> Callable[[Tensor, Tensor], Tensor]:
    if name == "focal":
        return lambda logits, labels: focal_loss(logits, labels, root_weights(counts), smoothing)
    weights = balancing_weights(counts) if name == "weighted" else torch.ones_like(counts)
    return torch.nn.CrossEntropyLoss(weights, label_smoothing=smoothing)
