"""Names for the arrays that pass between stages, and the grid arithmetic they all use."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

# Scanners round to a millimetre or centimetre. Shifting the grid by an odd amount keeps points
# off cell borders, where the last bit of a float would decide their cell.
_GRID_SHIFT = 0.000037
_IN_CACHE = 32_768  # rows whose temporary arrays stay in the processor's cache


def as_columns(*columns: Floats) -> Floats:
    """Each column in one piece of memory, where numpy reduces and shifts it many times faster."""
    return np.vstack([column.T for column in columns]).T


def rows_of(points: Floats, chosen: Mask | Ints) -> Floats:
    """`points[chosen]`, but laid out as `as_columns` does."""
    rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    if points.flags.f_contiguous:
        return points.T.take(rows, axis=1).T
    return np.asfortranarray(points.take(rows, axis=0))


def slices(count: int, size: int = _IN_CACHE) -> Iterator[slice]:
    """A chain of array operations is several times quicker slice by slice."""
    return (slice(start, start + size) for start in range(0, count, size))


def stable_order(keys: Ints) -> Ints:
    """A stable `argsort`. Sorting keys that carry their places is several times quicker."""
    bits, lowest = len(keys).bit_length(), int(keys.min(initial=0))
    if (int(keys.max(initial=0)) - lowest).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    order = np.subtract(keys, lowest, dtype=np.int64)
    order <<= bits
    order |= np.arange(len(keys))
    order.sort()
    order &= 2**bits - 1
    return order


def lexical_order(*columns: NDArray[Any]) -> Ints:
    """The rows' order by the first column, then by the next, and so on. All are finite."""
    order = np.arange(len(columns[0]))
    for column in reversed(columns):
        if column.dtype == np.float32:  # whose bits order as integers, once negatives are turned
            bits = (column + np.float32(0)).view(np.int32)
            column = bits ^ ((bits >> 31) & 0x7FFFFFFF)
        column = column.take(order)
        whole = column.dtype.kind in "iu"
        order = order.take(stable_order(column) if whole else np.argsort(column, kind="stable"))
    return order


def grid_cells(points: Floats, size: float) -> tuple[Ints, int]:
    """Number the occupied cells of a grid from 0. Returns each point's cell, and their count."""
    if len(points) == 0:
        return np.empty(0, np.int64), 0

    def steps(values: Floats) -> Floats:
        return np.floor((values + _GRID_SHIFT) / size).astype(np.float64, copy=False)

    lows, highs = steps(np.array([(axis.min(), axis.max()) for axis in points.T])).T
    spans = highs - lows + 1
    extent = math.prod(spans.tolist())
    if extent > 2**53:  # far-flung points, whose keys no float would hold
        occupied, cell = np.unique(steps(points), axis=0, return_inverse=True)
        return cell.ravel(), len(occupied)
    keys = np.empty(len(points), np.int64)
    for part in slices(len(points)):
        key = steps(points[part, 0]) - lows[0]
        for axis in range(1, len(spans)):
            key *= spans[axis]
            key += steps(points[part, axis]) - lows[axis]
        keys[part] = key
    return _numbered(keys, int(extent))


def _numbered(keys: Ints, extent: int) -> tuple[Ints, int]:
    """Overwrites each key with its rank among the different keys."""
    if extent > 8 * len(keys) > 0:
        order = stable_order(keys)
        ranked = keys[order]
        ranks = np.cumsum(ranked[1:] != ranked[:-1])
        keys[order[0]], keys[order[1:]] = 0, ranks
        return keys, int(keys[order[-1]]) + 1
    filled = np.zeros(extent, bool)  # a grid this full is quicker to mark than to sort
    filled[keys] = True
    occupied, numbers = np.flatnonzero(filled), np.empty(extent, np.int32)
    numbers[occupied] = np.arange(len(occupied))
    for part in slices(len(keys)):
        keys[part] = numbers.take(keys[part])
    return keys, len(occupied)


def anchor_of(xyz: Floats) -> Floats:
    """Where to hang a cloud's grids so that they move with it: its west, its south and its top."""
    return np.append(xyz[:, :2].min(axis=0), xyz[:, 2].max())


def group_means(values: Floats, group: Ints, count: int) -> Floats:
    """The mean row of each group."""
    sums = np.array([np.bincount(group, column, count) for column in values.T])
    return (sums / np.maximum(np.bincount(group, minlength=count), 1)).T


def voxelise(points: Floats, size: float) -> tuple[Floats, Ints]:
    """The centroid of each occupied voxel, and each point's voxel. Point order has no effect."""
    voxel, count = grid_cells(points, size)
    return group_means(points, voxel, count), voxel


def group_minima(values: Floats, group: Ints, count: int) -> Floats:
    smallest = np.full(count, np.inf, np.result_type(values, np.float32))
    np.minimum.at(smallest, group, values)
    return smallest


def group_argmin(values: Floats, group: Ints, count: int) -> Ints:
    """The index of each group's smallest value. No group may be empty."""
    winners = np.flatnonzero(values == group_minima(values, group, count).take(group))
    index = np.empty(count, np.int64)
    index[group[winners]] = winners
    return index


def group_members(labels: Ints) -> list[Ints]:
    """The indices that carry each label from 0 up. Negative labels belong to no group."""
    order = stable_order(labels)
    bounds = np.searchsorted(labels[order], np.arange(labels.max(initial=-1) + 2))
    return [order[start:end] for start, end in pairwise(bounds)]


def renumbered(labels: Ints) -> Ints:
    """The same groups, numbered from 0 without gaps. Negative labels become -1."""
    compact = np.full(len(labels), -1, np.int64)
    compact[labels >= 0] = _numbered(labels[labels >= 0], labels.max(initial=0) + 1)[0]
    return compact
