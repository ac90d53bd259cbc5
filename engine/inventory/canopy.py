"""The canopy's surface, and what it looks like about each tree's top."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy  # which loads `ndimage` when it is first used, and so not for a report

from ..core.arrays import Floats, Ints, Mask, grid_cells, group_members, rows_of

_PIT = 1.0  # metres under the surface about it
_LONGEST_FILL = 4  # pixels from the nearest point
_BLOCK = 256.0  # metres; a grid is made for one block at a time, however far apart points lie

_CELL = 1.0  # metres
_COVER_HEIGHT = 2.0
_REACHES = (0.75, 1.5, 3.0, 6.0)  # metres: the standard deviations of the kernels about a top
_TRUNCATION = 2.0  # standard deviations, so that the widest kernel stays within a tile's buffer
# For each reach: the mean and the spread of the surface, the mean height of all points, and the
# cover. Then of the trees about it: their number and squared heights per m², and the tallest.
SURROUNDINGS = 4 * len(_REACHES) + 3


def blocks(points: Floats, margin: float) -> Iterator[tuple[Floats, Floats, Floats]]:
    """The corners of each square that holds points, and the points within `margin` of it."""
    xy = points[:, :2]
    low, high = xy.min(axis=0), xy.max(axis=0)
    if (high - low).max() < 2 * _BLOCK:
        yield low - margin, high + margin, points
        return
    groups = group_members(grid_cells(np.floor(xy / _BLOCK) + 0.5, 1.0)[0])
    corners = np.floor(xy[[group[0] for group in groups]] / _BLOCK) * _BLOCK
    for corner in corners:
        beside = np.flatnonzero(np.abs(corners - corner).max(axis=1) < 1.5 * _BLOCK)
        near = np.concatenate([groups[at] for at in beside])
        within = np.abs(xy[near] - corner - _BLOCK / 2).max(axis=1) < _BLOCK / 2 + margin
        yield corner, corner + _BLOCK, rows_of(points, near[within])


def highest_per_pixel(pixels: Ints, heights: Floats, shape: tuple[int, int]) -> Floats:
    """`pixels` count along the rows. One without a point is minus infinity."""
    surface = np.full(shape[0] * shape[1], -np.inf)
    np.maximum.at(surface, pixels, np.maximum(heights, 0))
    return surface.reshape(shape)


def without_pits(surface: Floats) -> Floats:
    """Pits and empty pixels get the height about them. Tops and gaps stay as they are.

    A pit is where a pulse went deep into a crown: too narrow to hold 3 by 3 pixels.
    Pixels far from any point are not a number.
    """
    closed = scipy.ndimage.grey_closing(surface, 3, mode="nearest")
    surface = np.where(closed > surface + _PIT, closed, surface)
    distances, nearest = scipy.ndimage.distance_transform_edt(
        np.isinf(surface), return_indices=True
    )
    filled = np.where(distances <= _LONGEST_FILL, surface[tuple(nearest)], -np.inf)
    closed = scipy.ndimage.grey_closing(filled, 3, mode="nearest")
    filled = np.where(closed > filled + _PIT, closed, filled)
    return np.where(np.isinf(filled), np.nan, filled)


def surroundings(points: Floats, tops: Floats, wanted: Mask) -> Floats:
    """For each wanted top, `SURROUNDINGS` metrics. Both are x, y and height above the ground."""
    metrics = np.full((len(tops), SURROUNDINGS), np.nan)
    margin = _TRUNCATION * max(_REACHES) + _CELL
    for low, high, near in blocks(points, margin):
        own = wanted & np.all((tops[:, :2] >= low) & (tops[:, :2] < high), axis=1)
        if own.any():
            about = np.all((tops[:, :2] >= low - margin) & (tops[:, :2] < high + margin), axis=1)
            metrics[own] = _about(tops[own], near, tops[about])
    return metrics[wanted]


def _about(places: Floats, points: Floats, tops: Floats) -> Floats:
    both = np.vstack([points.min(axis=0), points.max(axis=0), tops])[:, :2]
    corner = np.floor(both.min(axis=0) / _CELL) * _CELL
    rows, columns = ((both.max(axis=0) - corner) / _CELL).astype(int) + 1

    def pixels_of(xyz: Floats) -> Ints:
        row, column = ((xyz[:, :2] - corner) / _CELL).astype(np.int64).T
        pixels: Ints = row * columns + column
        return pixels

    def summed(pixels: Ints, values: Floats | None = None) -> Floats:
        return np.bincount(pixels, values, rows * columns).reshape(rows, columns).astype(float)

    at = ((places[:, :2] - corner) / _CELL - 0.5).T

    def near(grid: Floats, reach: float) -> Floats:
        smooth = scipy.ndimage.gaussian_filter(
            grid, reach / _CELL, mode="constant", truncate=_TRUNCATION
        )
        return scipy.ndimage.map_coordinates(smooth, at, order=1, mode="nearest") + 1e-9

    pixels, heights = pixels_of(points), np.maximum(points[:, 2], 0)
    counts, sums = summed(pixels), summed(pixels, heights)
    surface = np.maximum(highest_per_pixel(pixels, heights, (rows, columns)), 0)
    scanned, covered = (counts > 0).astype(float), (surface > _COVER_HEIGHT).astype(float)
    metrics = []
    for reach in _REACHES:
        area = near(scanned, reach)  # so that the scan's edge is not taken for the forest's
        mean = near(surface, reach) / area
        spread = np.sqrt(np.maximum(near(surface**2, reach) / area - mean**2, 0))
        of_points = near(sums, reach) / near(counts, reach)
        metrics += [mean, spread, of_points, near(covered, reach) / area]
    trees = pixels_of(tops)
    metrics.append(near(summed(trees), _REACHES[3]) / near(scanned, _REACHES[3]))
    metrics.append(near(summed(trees, tops[:, 2] ** 2), _REACHES[2]) / near(scanned, _REACHES[2]))
    tallest = scipy.ndimage.maximum_filter(
        surface, int(2 * _REACHES[3] / _CELL) - 1, mode="constant"
    )
    metrics.append(tallest.ravel()[pixels_of(places)])
    return np.column_stack(metrics)


def crown_features(height: Floats, crown_area: Floats, about: Floats) -> Floats:
    """What the regressions take of each tree: its size, and its `surroundings` against that."""
    tall, wide = np.log(height) - 3, np.log(crown_area + 1) - 2.5  # about 0 for a usual tree
    by_reach = about[:, :-3].reshape(len(about), len(_REACHES), 4)
    relative = np.log(by_reach[..., :3] / height[:, None, None] + 0.05)
    number, squares, tallest = about[:, -3:].T
    return np.column_stack(
        [
            *(tall, wide, tall**2, wide**2, tall * wide),
            relative.reshape(len(about), 3 * len(_REACHES)),
            by_reach[:, 1:, 3],
            np.log(number + 1e-3),
            np.log(squares / height**2 + 1e-3),
            height / np.maximum(tallest, height),
        ]
    )
