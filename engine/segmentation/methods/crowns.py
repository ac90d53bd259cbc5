"""Trees in a scan from above: cluster the modes of the foliage, and join what is one crown."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import Floats, Ints, as_columns, grid_cells, group_means, renumbered, rows_of
from ..canopy import OFF_GRID, Canopy, packed
from ..clustering import adopt_nearest, dbscan
from ..method import Found, Method, Vegetation
from ..parts import Foliage, Parts

_SPIRES = 0.2  # the steepness of a stand of narrow conifers, whose window is not widened


@dataclass(frozen=True)
class Crowns(Method):
    """Lengths are metres. A pair (a, b) is the length a + b × the height above ground."""

    name = "crowns"
    floor = -np.inf  # echoes from the ground show where the canopy is open
    sees_stems = False

    crown_size: float = 1.0
    voxel: float = 0.4
    undergrowth: float = 1.2
    radius: tuple[float, float] = (0.75, 0.02)  # small, since parts are joined but never split
    widening: float = 0.45  # the power by which it grows as the stand's crowns get flatter
    gap_reach: float = 1.5  # times the scan's gaps, which it must span as well
    reach_up: tuple[float, float] = (4.0, 0.15)
    reach_down: float = 0.4  # as a share of the reach up
    sunlit_bias: float = 0.25  # decay of a point's weight per metre under the canopy's surface
    link: float = 0.4  # between the modes of one part
    fewest_voxels: int = 3

    def find(self, vegetation: Vegetation) -> Found:
        from ..modes import climb  # which starts numba

        labels = np.full(len(vegetation.xyz), -1)
        leafy = vegetation.heights > self.undergrowth
        if not leafy.any():
            return Found(self, labels)
        xy = packed(vegetation.xyz[:, :2])
        canopy = Canopy(xy, vegetation.heights)
        voxel, count = grid_cells(rows_of(vegetation.xyz, leafy) + OFF_GRID, self.voxel)
        columns = rows_of(as_columns(xy, vegetation.xyz[:, 2], vegetation.heights), leafy)
        means = group_means(columns, voxel, count)
        voxels, heights = means[:, :3], means[:, 3]

        cells = canopy.cells_of(voxels[:, :2])
        sunlit = np.exp(-self.sunlit_bias * (canopy.nearby_top.take(cells) - heights).clip(0, 6))
        flatness = (_SPIRES / (canopy.steepness.take(cells) + 0.02)).clip(1, 7)
        widening = self.crown_size * flatness**self.widening
        carried = as_columns(voxels[:, 2] - heights, widening, canopy.gap.take(cells))
        modes, mode = climb(voxels, sunlit, carried, self._window)
        parts = dbscan(modes[:, :3] * [1, 1, 0.3], self.link, min_samples=1)[mode]
        foliage = Foliage(voxels, heights, sunlit, modes[mode, :2], parts)
        crowns = Parts(foliage, canopy, self.crown_size).crowns(self.fewest_voxels)
        labels[leafy] = _rounded(voxels, renumbered(adopt_nearest(voxels, crowns, 2.0)))[voxel]
        resolved = {
            "median_widening": np.median(widening),
            "median_radius": np.median(self._window(modes)[mode, 0]),
        }
        return Found(self, labels, {}, {name: round(float(m), 2) for name, m in resolved.items()})

    def _window(self, walkers: Floats) -> Floats:
        _, _, z, ground, widening, gap = walkers.T
        heights = (z - ground).clip(0, 80)
        up = self.reach_up[0] + self.reach_up[1] * heights
        radius = (self.radius[0] + self.radius[1] * heights) * widening
        return as_columns(np.hypot(radius, self.gap_reach * gap), up, self.reach_down * up)


def _rounded(voxels: Floats, crowns: Ints) -> Ints:
    """Give each voxel to its likeliest crown, as a bell. A part can reach into a neighbour."""
    held = crowns >= 0
    if not held.any():
        return crowns
    xy, z, own = rows_of(voxels[:, :2], held), voxels[held, 2], crowns[held]
    tops = np.full(own.max() + 1, -np.inf)
    np.maximum.at(tops, own, z)
    weights = np.exp(0.15 * (z - tops[own]))
    masses = np.bincount(own, weights)
    centres = as_columns(*(np.bincount(own, weights * axis) / masses for axis in xy.T))
    spreads = np.square(xy - rows_of(centres, own)).sum(axis=1)
    variances = np.bincount(own, weights * spreads) / masses / 2 + 0.1
    nearest = KDTree(centres).query(xy, np.arange(1, min(3, len(tops)) + 1))[1]
    likeliest, least = own, np.full(len(own), np.inf)
    for rival in (own, *nearest.T):
        cost = np.square(xy - rows_of(centres, rival)).sum(axis=1) / (2 * variances.take(rival))
        cost += np.log(variances / masses).take(rival)
        better = (cost < least) & (z <= tops.take(rival))
        likeliest, least = np.where(better, rival, likeliest), np.where(better, cost, least)
    crowns[held] = likeliest
    return renumbered(crowns)


METHOD = Crowns
