"""A scan as the stages see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask

GROUND_CLASS = 2
NOISE_CLASSES = (7, 18)


@dataclass(frozen=True)
class Cloud:
    """`xyz` is float64 metres: x and y about a local origin, z as the file gives it."""

    xyz: Floats
    intensity: Floats
    classification: Ints

    @classmethod
    def of_points(cls, xyz: Floats) -> Cloud:
        return cls(xyz, np.zeros(len(xyz), np.float32), np.zeros(len(xyz), np.uint8))

    @classmethod
    def joined(cls, parts: Sequence[Cloud]) -> Cloud:
        return cls(
            np.concatenate([part.xyz for part in parts]),
            np.concatenate([part.intensity for part in parts]),
            np.concatenate([part.classification for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, chosen: Mask | Ints) -> Cloud:
        return Cloud(self.xyz[chosen], self.intensity[chosen], self.classification[chosen])

    @property
    def has_intensity(self) -> bool:
        return len(self) > 0 and bool(np.ptp(self.intensity) > 0)
