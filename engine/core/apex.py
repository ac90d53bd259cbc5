"""Where a tree's top is. Models centre their view of a tree on it."""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from .arrays import Floats, Ints, grid_cells, group_argmin

_COLUMN = 0.2
_PEAK_RADIUS = 0.6
_RIM = 0.4  # share of the crown's inner radius
_GREATEST_DROP = 0.15  # of the tree's vertical extent
_TRIED_FIRST = 16  # of the highest places, among which there nearly always is a peak


def highest(xyz: Floats) -> int:
    """The highest point; of equals, the same one in any order of the points."""
    return int(_highest_in_groups(xyz, np.zeros(len(xyz), np.int64), 1)[0])


def find_apex(xyz: Floats) -> int:
    """The highest peak away from the crown's rim.

    Seen from above, a crown often takes in a branch of a taller neighbour. That is then its
    highest point, but it lies on the rim.
    """
    surface = _highest_in_groups(xyz, *grid_cells(xyz[:, :2] - xyz[:, :2].min(axis=0), _COLUMN))
    xy, z = xyz[surface, :2] - xyz[surface[0], :2], xyz[surface, 2]
    try:
        sides = ConvexHull(xy).equations
    except QhullError:  # too few points to have a rim
        return highest(xyz)
    inside = -(xy @ sides[:, :2].T + sides[:, 2]).max(axis=1)
    near_top = z >= z.max() - _GREATEST_DROP * np.ptp(xyz[:, 2])
    central = np.flatnonzero(near_top & (inside > _RIM * inside.max()))
    index, likeliest = KDTree(xy), np.sort(z[central])[-_TRIED_FIRST:].min(initial=np.inf)
    for tried in (central[z[central] >= likeliest], central):
        around = index.query(xy[tried], 40, distance_upper_bound=_PEAK_RADIUS)[1]
        peaks = surface[tried[z[tried] >= np.append(z, -np.inf)[around].max(axis=1)]]
        if len(peaks):
            return int(peaks[highest(xyz[peaks])])
    return highest(xyz)


def _highest_in_groups(xyz: Floats, group: Ints, count: int) -> Ints:
    offsets = xyz[:, :2].astype(np.float64) - xyz[:, :2].min(axis=0)
    return group_argmin(offsets @ [1e-7, 1.3e-9] - xyz[:, 2], group, count)
