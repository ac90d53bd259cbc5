"""How a model knows a tree that it learnt from, so that no score takes that tree for a new one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..core.arrays import Floats, Ints, lexical_order
from ..core.cloud import Cloud

_EXACT, _EXACT_KEPT = 32, 8  # points nearest the apex; a model keeps the first few
_LASTING, _LASTING_KEPT = 512, 12  # more, since the apex moves when a slope is levelled
KEPT = _EXACT_KEPT + _LASTING_KEPT
_TO_RECOGNISE = 3
_CELL = 0.06  # metres; wide enough for most points to stay in theirs when they are rounded anew
_METRES_PER_DEGREE = 111_320
_ON_A_MAP = 10_000  # metres from the grid's origin, beyond which two trees never share a place

ToDegrees = Callable[[Floats], Floats]  # longitudes and latitudes from x and y


def fingerprints_of(
    cloud: Cloud, from_apex: Floats, origin: Floats, to_degrees: ToDegrees | None
) -> Ints:
    """Hashes of points, however the tree was cut out of its scan. The first `KEPT` are kept.

    The exact ones outlast a change of the attributes. The others take a point's place on the earth
    and its intensity, and outlast normalising, raising and reprojecting.
    """
    near = lexical_order(np.square(from_apex).sum(axis=1))[:_LASTING]
    xyz = cloud.xyz[near] + origin
    exact = _hashed(xyz[:_EXACT] * 100, bits=32)
    cells: Floats = xyz[:, :2] * 100
    if to_degrees:
        cells = to_degrees(cloud.xyz[near, :2]) * _METRES_PER_DEGREE / _CELL
    marks = cloud.attribute("intensity")[near]
    if not cloud.has("intensity") and not to_degrees and np.abs(xyz[0, :2]).max() < _ON_A_MAP:
        # Trees about their own origin overlap in x and y, so the whole tree's form must agree too.
        marks = np.linalg.norm(cloud.xyz[near] - cloud.xyz.mean(axis=0), axis=1) * 1000
    lasting = _hashed(np.column_stack([cells, marks]), bits=44)
    lasting = lasting[np.sort(np.unique(lasting, return_index=True)[1])]
    kept = np.resize(exact, _EXACT_KEPT), np.resize(lasting, _LASTING_KEPT)
    return np.concatenate([*kept, exact[_EXACT_KEPT:], lasting[_LASTING_KEPT:]])


def kept_fingerprints(trees: Sequence[Ints]) -> Ints:
    return np.unique(np.concatenate([fingerprints[:KEPT] for fingerprints in trees]))


def is_among(fingerprints: Ints, kept: Ints) -> bool:
    """`kept` is sorted."""
    return len(_found(fingerprints, kept)) >= _TO_RECOGNISE


@dataclass(frozen=True)
class KnownTrees:
    """Trees by their kept fingerprints, each with the logits that it got while it was left out."""

    fingerprints: Ints = field(default_factory=lambda: np.empty((0, KEPT), np.int64))
    logits: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))

    def copies_of(self, fingerprints: Ints) -> Ints:
        """The rows of the trees that it is recognised as, the best fit first."""
        order, ranked = self._index
        trees, hits = np.unique(order[_found(fingerprints, ranked)] // KEPT, return_counts=True)
        best = np.argsort(-hits, kind="stable")
        return trees[best[hits[best] >= _TO_RECOGNISE]]

    def logits_of(self, fingerprints: Ints) -> Floats | None:
        return next((self.logits[row] for row in self.copies_of(fingerprints)), None)

    @cached_property
    def _index(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.fingerprints.ravel(), kind="stable")
        return order, self.fingerprints.ravel()[order]


def _found(fingerprints: Ints, ranked: Ints) -> Ints:
    """The places in `ranked` that hold one of the fingerprints."""
    wanted = np.sort(fingerprints)
    starts, ends = (ranked.searchsorted(wanted, side) for side in ("left", "right"))
    spans = [np.arange(starts[at], ends[at]) for at in np.flatnonzero(ends > starts)]
    return np.unique(np.concatenate([np.empty(0, np.int64), *spans]))


def _hashed(rows: Floats, bits: int) -> Ints:
    whole = np.floor(rows + 0.5371).astype(np.int64).view(np.uint64)  # the odd shift avoids ties
    mixed = np.zeros(len(rows), np.uint64)
    for column in whole.T:
        mixed = (mixed ^ column) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(64 - bits)).astype(np.int64)
