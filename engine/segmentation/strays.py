"""Echoes from birds, haze and multiple reflections, which are part of nothing."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats, Ints, Mask, grid_cells, group_members, group_minima, voxelise
from .clustering import dbscan

_VOXEL = 1.0
_LINK = 3.0  # metres between the voxels of one object
_SMALLEST_BODY = 25  # voxels
_LOOKOUT = 8.0  # metres around a small object in which the stand is compared with it
_COLUMN = 2.0
_CANOPY = 15.0  # metres from the ground to a full-grown stand's top
_LONGEST_BOLE = 32.0  # that a scan may miss between a crown and the ground,
_GAP_OVER_CANOPY = 12.0  # and between an emergent crown and the stand under it


def floating(xyz: Floats) -> Mask:
    """Objects well above everything around them, or far from everything.

    Small objects lower down stay: under a dense canopy, they are all there is of the ground.
    """
    # The grid hangs on the coordinates, and not on their extremes, which strays would move.
    voxels, voxel = voxelise(xyz, _VOXEL)
    clusters = dbscan(voxels, _LINK, min_samples=4)
    sizes = np.append(np.bincount(clusters[clusters >= 0]), 0)
    body = sizes[clusters] >= _SMALLEST_BODY
    if not body.any():
        return np.zeros(len(xyz), bool)
    hanging = _hanging(voxels, np.where(body, clusters, -1))
    body &= ~hanging
    columns, column = voxelise(voxels[body, :2], _COLUMN)
    z, count = voxels[body, 2], len(columns) + 1
    roof, floor = -group_minima(-z, column, count), group_minima(z, column, count)
    _, around = KDTree(columns).query(voxels[~body, :2], 50, distance_upper_bound=_LOOKOUT)
    highest = roof[around].max(axis=1, initial=-np.inf)
    over_canopy = (roof - floor)[around].max(axis=1, initial=-np.inf) > _CANOPY
    # Over bare ground, a thinly scanned tree is a small object too, but not a lone voxel or two.
    clearance = np.where(sizes[clusters[~body]] >= 6, np.where(over_canopy, 6.0, 25.0), 4.0)
    stray = hanging.copy()
    stray[~body] |= voxels[~body, 2] > highest + clearance
    return stray[voxel]


def _hanging(voxels: Floats, bodies: Ints) -> Mask:
    """Banks of haze: whole bodies that hang higher over what lies beneath than a crown could."""
    column, count = grid_cells(voxels[:, :2], _COLUMN)
    roof, floor = np.full(count, -np.inf), np.full(count, np.inf)
    hanging = np.zeros(len(voxels), bool)
    members = [own for own in group_members(bodies) if len(own)]
    for own in sorted(members, key=lambda own: voxels[own, 2].min()):
        z, at = voxels[own, 2], column[own]
        beneath = at[np.isfinite(roof[at])]
        if len(beneath) > len(own) / 4:
            gap = np.quantile(z, 0.05) - np.quantile(roof[beneath], 0.9)
            over_canopy = np.quantile((roof - floor)[beneath], 0.9) > _CANOPY
            if gap > (_GAP_OVER_CANOPY if over_canopy else _LONGEST_BOLE):
                hanging[own] = True
                continue
        np.maximum.at(roof, at, z)
        np.minimum.at(floor, at, z)
    return hanging
