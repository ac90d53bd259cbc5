"""A scan as the stages see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Ints, Mask, rows_of

GROUND_CLASS = 2
WATER_CLASS = 9
NOISE_CLASSES = (7, 18)
# Buildings, water, guard wires, conductors, towers, insulators and bridges.
STRUCTURE_CLASSES = (6, WATER_CLASS, 13, 14, 15, 16, 17)
COLOURS = ("red", "green", "blue", "infrared")
# What a point can carry, with the type in which it is kept.
ATTRIBUTES = {
    "intensity": "<u2",
    "class": "u1",
    "return_number": "u1",
    "return_count": "u1",
    "strip": "<u2",
    "scan_angle": "i1",  # degrees
    "gps_time": "<f8",
    **dict.fromkeys(COLOURS, "<u2"),
}


@dataclass(frozen=True)
class Cloud:
    """`xyz` is float64 metres: x and y about a local origin, z as the file gives it."""

    xyz: Floats
    attributes: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @classmethod
    def joined(cls, parts: Sequence[Cloud]) -> Cloud:
        names = dict.fromkeys(name for part in parts for name in part.attributes)
        return cls(
            np.concatenate([part.xyz for part in parts]),
            {name: np.concatenate([part.attribute(name) for part in parts]) for name in names},
        )

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, chosen: Mask | Ints) -> Cloud:
        if chosen.dtype == bool and chosen.all():
            return self
        return Cloud(
            rows_of(self.xyz, chosen), {name: v[chosen] for name, v in self.attributes.items()}
        )

    def attribute(self, name: str) -> NDArray[Any]:
        """Zeros where the cloud lacks it, which is also how LAS says so."""
        if name in self.attributes:
            return self.attributes[name]
        return np.zeros(len(self), ATTRIBUTES[name])

    def of_classes(self, classes: Sequence[int]) -> Mask:
        listed, own = np.zeros(len(self), bool), self.attribute("class")
        for code in classes:  # for so few, `isin` is ten times slower
            listed |= own == code
        return listed

    def has(self, name: str) -> bool:
        """Whether the attribute tells any two points apart."""
        return name in self.attributes and len(self) > 0 and bool(np.ptp(self.attributes[name]) > 0)

    def with_attributes(self, attributes: Mapping[str, NDArray[Any]]) -> Cloud:
        return Cloud(self.xyz, {**self.attributes, **attributes})

    def only(self, *names: str) -> Cloud:
        """With copies, which are quicker to read than the columns of records."""
        return Cloud(
            self.xyz, {n: self.attributes[n].copy() for n in names if n in self.attributes}
        )
