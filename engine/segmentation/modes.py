"""Mean shift in upright cylinders: every point climbs to the densest place in its crown."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numba import njit, prange

from ..core.arrays import Floats, Ints, as_columns, grid_cells, group_means, stable_order

_CELL = np.array([1.5, 0.25])  # metres, where that makes no more cells than there are points
_STEPS = 40
_SAME_PLACE = np.array([0.15, 0.15, 0.375])


def climb(
    points: Floats, weights: Floats, carried: Floats, window: Callable[[Floats], Floats]
) -> tuple[Floats, Ints]:
    """Shift the points until they settle. Returns the places they reach, and each point's place.

    `carried` are columns that travel with a point. From rows of x, y, z and those columns,
    `window` gives each cylinder's radius and its reach up and down.
    """
    corner = np.floor(points.min(axis=0)) * [1, 1, 0]
    points = points - corner
    field = _field_of(points, weights)
    walkers = as_columns(points, carried)
    walker: Ints = np.arange(len(points))
    for _ in range(_STEPS):
        _shift(walkers.T, window(walkers).T, *field)
        # Walkers that meet go on together, so later steps cost little.
        place, count = grid_cells((walkers[:, :3] + corner) / _SAME_PLACE, 1.0)
        walkers, walker = group_means(walkers, place, count), place[walker]
    walkers[:, :3] += corner
    return walkers, walker


def _field_of(points: Floats, weights: Floats) -> tuple[Floats, Ints, Floats]:
    """Rows of x, y, z and weight, sorted into cells; where each cell starts; and the cells' size."""
    xy = points[:, :2]
    size = _CELL * max(1, np.sqrt((xy.max(axis=0) / _CELL + 1).prod() / len(xy)))
    strip, row = (xy / size).astype(np.int64).T
    shape = strip.max() + 1, row.max() + 2  # an empty cell marks the end of each strip
    cell = strip * shape[1] + row
    counts = np.bincount(cell, minlength=shape[0] * shape[1]).reshape(shape)
    field = np.vstack([points.T, weights]).take(stable_order(cell), axis=1)
    return field, counts.cumsum().reshape(shape) - counts, size


@njit(cache=True, parallel=True, fastmath=True)
def _shift(walkers: Floats, windows: Floats, field: Floats, starts: Ints, size: Floats) -> None:
    """One step, in place. Each walker and its window are a column."""
    xs, ys, zs, masses = field[0], field[1], field[2], field[3]
    (strips, rows), width, length = starts.shape, size[0], size[1]
    for at in prange(walkers.shape[1]):
        x, y, z = walkers[0, at], walkers[1, at], walkers[2, at]
        radius, up, down = windows[0, at], windows[1, at], windows[2, at]
        narrowness = 1 / radius**2
        sum_x = sum_y = sum_z = total = 0.0
        west, east = int((x - radius) / width), int((x + radius) / width)
        for strip in range(max(0, west), min(east + 1, strips)):
            aside = max(0.0, strip * width - x, x - (strip + 1) * width)
            chord = np.sqrt(max(0.0, radius**2 - aside**2))
            first = starts[strip, min(max(0, int((y - chord) / length)), rows - 1)]
            last = starts[strip, min(int((y + chord) / length) + 1, rows - 1)]
            for other in range(np.uint64(first), np.uint64(last)):  # unsigned, it vectorises
                px, py, pz = xs[other], ys[other], zs[other]
                inward = max(0.0, 1 - ((px - x) ** 2 + (py - y) ** 2) * narrowness)
                between = max(0.0, (pz - z + down) * (z + up - pz))
                weight = inward * inward * between * masses[other]
                sum_x, sum_y, sum_z = sum_x + weight * px, sum_y + weight * py, sum_z + weight * pz
                total += weight
        if total > 0:
            walkers[0, at], walkers[1, at] = sum_x / total, sum_y / total
            walkers[2, at] = sum_z / total
