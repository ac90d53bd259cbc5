"""What a segmentation method is given and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..core.arrays import Floats, Ints, Mask, rows_of
from .stem import Stem


@dataclass(frozen=True)
class Vegetation:
    """Points and their heights above the ground."""

    xyz: Floats
    heights: Floats
    index: Ints  # of each point in the whole cloud
    ids: Ints | None = None  # another tool's trees, from 1, for a method that keeps ids

    def __getitem__(self, chosen: Mask) -> Vegetation:
        if chosen.all():
            return self
        ids = None if self.ids is None else self.ids[chosen]
        return Vegetation(rows_of(self.xyz, chosen), self.heights[chosen], self.index[chosen], ids)


@dataclass(frozen=True)
class Found:
    method: Method  # the one that did the work, with its settings
    labels: Ints  # per point of the vegetation: from 0, or -1 for no tree
    stems: dict[int, Stem] = field(default_factory=dict)  # by label, where they were seen
    resolved: dict[str, Any] = field(default_factory=dict)  # what was taken from the cloud
    tree_ids: Ints | None = None  # by label, where the trees are numbered already


@dataclass(frozen=True)
class Method(ABC):
    """Its fields are its settings. Those named like an option of `segment` take that option."""

    name: ClassVar[str]
    floor: ClassVar[float]  # the height under which points are of no use to it
    keeps_ids: ClassVar[bool] = False  # it takes trees, and their ids, from the cloud
    sees_stems: ClassVar[bool] = True  # its trees stand at their stems and may have a DBH

    @abstractmethod
    def find(self, vegetation: Vegetation) -> Found: ...

    def choose(self, vegetation: Vegetation) -> str:
        """The name of the method that would do the work."""
        return self.name
