"""The ground as a surface."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats, Mask, slices, voxelise

_NEIGHBOURS = 10
_PATCH = 0.5  # metres; the points of one patch share a plane
_PATCHES_AT_ONCE = 4096
_TRUSTED_REACH = 6.0  # metres from the nearest ground point
_RING_RADIUS = 5.0
_BEARINGS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_SHEER = 1.5  # rise over run
_GREATEST_MISFIT = 2.5  # metres from a plane, which a step of 7 m gives


class Planes(NamedTuple):
    """The ground at some places."""

    elevation: Floats
    east: Floats  # rise over run
    north: Floats
    nearest: Floats  # metres to the ground points that each rests on
    farthest: Floats


@dataclass(frozen=True)
class Terrain:
    """Planes through the nearest ground points, which follow slopes and bridge gaps alike."""

    points: Floats
    source: (
        str  # "class", "filter", "dtm", or where no ground was scanned, "zero" or "lowest points"
    )

    @property
    def scanned(self) -> bool:
        return self.source in ("class", "filter", "dtm")

    @cached_property
    def index(self) -> KDTree:
        return KDTree(self.points[:, :2], balanced_tree=False)

    def elevation(self, xy: Floats) -> Floats:
        patches, patch = voxelise(xy, _PATCH)
        level, east, north = self.planes(patches)[:3]
        level = level - east * patches[:, 0] - north * patches[:, 1]  # at the origin
        elevations = np.empty(len(xy))
        for part in slices(len(xy)):
            own, (x, y) = patch[part], xy[part].T
            elevations[part] = level.take(own) + east.take(own) * x + north.take(own) * y
        return elevations

    def planes(self, xy: Floats, skip_nearest: bool = False) -> Planes:
        """`skip_nearest` leaves a ground point out of its own plane."""
        planes, axes = np.empty((5, len(xy))), np.ascontiguousarray(self.points.T)
        ranks = np.arange(1 + skip_nearest, min(_NEIGHBOURS + skip_nearest, len(self.points)) + 1)
        for part in slices(len(xy), _PATCHES_AT_ONCE):
            distances, nearest = self.index.query(xy[part], ranks)
            around = axes.take(nearest.T, axis=1)
            planes[:3, part] = _plane_through(around, distances.T.copy(), xy[part])
            planes[3:, part] = distances[:, 0], distances[:, -1]
        return Planes(*planes)

    def heights(self, xyz: Floats) -> Floats:
        return xyz[:, 2] - self.elevation(xyz[:, :2])

    def distance(self, xy: Floats) -> Floats:
        return self.index.query(xy)[0]

    def trusted(self, xy: Floats) -> Mask:
        return (self.distance(xy) < _TRUSTED_REACH) & self.scanned

    def around(self, xy: Floats) -> tuple[Floats, Mask]:
        """Elevations on a ring around each place, and whether a cliff breaks that ring."""
        ring = _RING_RADIUS * np.column_stack([np.cos(_BEARINGS), np.sin(_BEARINGS)])
        elevations = self.elevation((xy[:, None] + ring).reshape(-1, 2)).reshape(len(xy), -1)
        rises = elevations - elevations.mean(axis=1, keepdims=True)
        misfits = rises - rises @ np.linalg.pinv(ring.T) @ ring.T
        sheer = np.ptp(elevations, axis=1) > 2 * _RING_RADIUS * _SHEER
        return elevations, sheer | (np.abs(misfits).max(axis=1) > _GREATEST_MISFIT)


def _plane_through(around: Floats, distances: Floats, places: Floats) -> tuple[Floats, ...]:
    """Each place's elevation and slopes, from its neighbours as (3, neighbours, places)."""
    weights = 1 / np.square(1 + np.square(distances / (distances.mean(axis=0) + 1e-9)))
    weights /= weights.sum(axis=0)
    centres = np.einsum("kn,akn->an", weights, around)
    around -= centres[:, None]
    (xx, xy, xz), (_, yy, yz) = np.einsum("akn,bkn->abn", around[:2] * weights, around)
    # The ridge levels a plane that its points cannot fix, the more the farther it is carried.
    ridge = 1e-4 + 1e-3 * distances[0] ** 2
    xx, yy = xx + ridge, yy + ridge
    slopes = np.array([yy * xz - xy * yz, xx * yz - xy * xz]) / (xx * yy - xy * xy)
    return centres[2] + (slopes * (places.T - centres[:2])).sum(axis=0), *slopes
