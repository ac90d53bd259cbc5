"""What an architecture provides. Each file in `architectures` holds one `ARCHITECTURE`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor, nn

Option = int | float | bool | str


class Network(nn.Module):
    """Takes (trees, points, channels), with x, y and z first, and gives (trees, species)."""

    head: nn.Module

    def features(self, points: Tensor) -> Tensor:
        """One vector per tree, by the fast form."""
        raise NotImplementedError

    def literal_features(self, points: Tensor) -> Tensor:
        """The same vector, computed as the paper writes it: the oracle of tests and benchmarks."""
        return self.features(points)

    def forward(self, points: Tensor) -> Tensor:
        return self.head(self.features(points))

    def literal(self, points: Tensor) -> Tensor:
        return self.head(self.literal_features(points))


@dataclass(frozen=True)
class Architecture:
    summary: str
    build: Callable[..., Network]  # (classes, channels, **options); its defaults are the options'
    preset: str  # the training settings of its paper
    points: int = 1024  # per tree, in its paper
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of its text options
    # For `tune`: a (low, high) pair or a list of choices for each option.
    search_space: Mapping[str, Any] = field(default_factory=dict)
    # For `models import`: our prefix of a tensor's name for each of the authors' prefixes.
    checkpoint_names: Mapping[str, str] = field(default_factory=dict)
