"""One tree, as every model is given it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.apex import find_apex
from ..core.arrays import Floats, Ints, grid_cells, lexical_order
from ..core.cloud import Cloud
from .fingerprints import ToDegrees, fingerprints_of

# What is known of a tree beyond its points. Each is worked out only if a model asks for it.
Context = Mapping[str, Callable[[], Floats | None]]


@dataclass(frozen=True, eq=False)
class Plot:
    """The scan that a tree was found in, which a model judges as a whole too."""

    id: str  # of this finding of its trees
    scan: str  # the start of its file's checksum
    density: float  # points per m²
    typical_trees: Callable[[], Sequence[TreeSample]]


@dataclass(frozen=True, eq=False)
class TreeSample:
    cloud: Cloud  # in metres, as it was given, with its points' named attributes
    origin: Floats = field(default_factory=lambda: np.zeros(3))  # of `cloud`, in the scan's grid
    context: Context = field(default_factory=dict)
    to_degrees: ToDegrees | None = None
    plot: Plot | None = None

    @classmethod
    def of(cls, xyz: Floats, intensity: Floats | None = None) -> TreeSample:
        attributes = {} if intensity is None else {"intensity": np.asarray(intensity)}
        return cls(Cloud(np.asarray(xyz, np.float64), attributes))

    def known(self, name: str) -> Floats | None:
        return self.context[name]() if name in self.context else None

    def has(self, name: str) -> bool:
        return self.cloud.has(name) or self.known(name) is not None

    def channels(self, names: Sequence[str]) -> Floats:
        """`xyz` with the named attributes beside it, as float32."""
        columns = [self.cloud.attribute(name)[self.order] for name in names]
        return np.column_stack([self.xyz, *columns]).astype(np.float32)

    @cached_property
    def apex(self) -> Floats:
        apex: Floats = self.cloud.xyz[find_apex(self.cloud.xyz)]
        return apex

    @cached_property
    def xyz(self) -> Floats:
        """float32 metres from the apex; sorted, so that the file's order has no say."""
        return self._from_apex.take(self.order, axis=0)

    @cached_property
    def order(self) -> Ints:
        """The cloud's row for each row of `xyz`."""
        return lexical_order(*self._from_apex.T, self.cloud.attribute("intensity"))

    @cached_property
    def fingerprints(self) -> Ints:
        return fingerprints_of(self.cloud, self._from_apex, self.origin, self.to_degrees)

    @property
    def place(self) -> list[float] | None:
        """Its longitude and latitude."""
        return self.to_degrees(self.apex[None, :2])[0].tolist() if self.to_degrees else None

    @property
    def area(self) -> int:
        """Whole square metres that it covers."""
        return grid_cells(self._from_apex[:, :2], 1)[1]

    @property
    def stem_cover(self) -> float:
        """The share of the tree's lower part that was well scanned: near 1 only from below."""
        z = self._from_apex[:, 2]
        layers = np.histogram(z, 16, (z.min(), z.min() + 0.4 * np.ptp(z) + 1e-6))[0]
        return float(np.mean(layers >= max(10, 0.001 * len(z))))

    @cached_property
    def _from_apex(self) -> Floats:
        return (self.cloud.xyz - self.apex).round(4).astype(np.float32)
