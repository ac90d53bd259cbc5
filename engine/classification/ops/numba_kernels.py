"""The point operations as compiled CPU loops, on numpy arrays. See `plain` for their meaning."""

from __future__ import annotations

import numpy as np
from numba import njit, prange

from ...core.arrays import Floats, Ints

# Distances are summed in a fixed order; these only let min and max become vector instructions.
_VECTOR_MATH = {"nnan", "nsz"}
_FAR = np.float32(3e38)
_ROWS_PER_TASK = 64
_CANDIDATES_PER_NEIGHBOUR = 32  # at first; a query in a thin part of the tree then needs more
_ROUNDING = 1e-5  # of a squared length, by which a distance may be off


@njit(inline="always")
def _kth_smallest(values: Floats, count: int, k: int) -> np.float32:
    bound = -_FAR
    for at in range(count):
        value, below = values[at], np.int32(0)
        for other in range(count):
            below = np.int32(below + (values[other] < value))
        bound = max(bound, value if below < k else -_FAR)
    return bound


@njit(cache=True, fastmath=_VECTOR_MATH)
def _select(row: Floats, lows: Floats, kept: Floats, kept_at: Ints, out: Ints) -> None:
    """Write the places of the row's smallest values to `out`, smallest first.

    Seen as a matrix as wide as `lows`, the row has its k smallest values in the k columns with
    the smallest minima, so few need ranking. Ranks are counted, because counting has no branches.
    """
    size, width, k = len(row), len(lows), len(out)
    lows[:] = _FAR
    for start in range(0, size, width):
        part = row[start : start + width]
        for column in range(len(part)):
            lows[column] = min(lows[column], part[column])
    if k <= 8:  # 16 minima bound so few almost as tightly, and are far quicker to rank
        for at in range(16):
            kept[at] = min(min(lows[at], lows[at + 16]), min(lows[at + 32], lows[at + 48]))
        bound = _kth_smallest(kept, 16, k)
    else:
        bound = _kth_smallest(lows, width, k)

    columns = 0
    for column in range(width):
        kept_at[size + columns] = column
        columns += lows[column] <= bound
    count = 0
    for slot in range(columns):
        for place in range(np.int64(kept_at[size + slot]), size, width):
            value = row[np.uint64(place)]
            kept[np.uint64(count)], kept_at[np.uint64(count)] = value, place
            count += value <= bound

    padded = (count + 31) // 32 * 32
    kept[count:padded] = _FAR
    out[:] = -1
    for candidate in range(count):
        value, rank = kept[candidate], np.int32(0)
        for other in range(padded):
            rank = np.int32(rank + (kept[other] < value))
        while rank < k and out[rank] >= 0:  # equal values share a rank; take the next free one
            rank = np.int32(rank + 1)
        if rank < k:
            out[rank] = kept_at[candidate]
    for slot in range(k):  # input that is not finite must still give a valid index
        out[slot] = max(out[slot], 0)


@njit(cache=True)
def _scratch(size: int, k: int) -> tuple[Floats, Floats, Ints]:
    width = max(64, (2 * k + 31) // 32 * 32)
    return (
        np.empty(width, np.float32),
        np.empty(size + 32, np.float32),
        np.empty(size + width + 1, np.int32),
    )


@njit(cache=True, parallel=True)
def smallest(distances: Floats, out: Ints) -> None:
    """For each row of distances, the places of the smallest."""
    rows, size = distances.shape
    for task in prange((rows + _ROWS_PER_TASK - 1) // _ROWS_PER_TASK):
        lows, kept, kept_at = _scratch(size, out.shape[1])
        for row in range(task * _ROWS_PER_TASK, min((task + 1) * _ROWS_PER_TASK, rows)):
            _select(distances[row], lows, kept, kept_at, out[row])


@njit(cache=True, parallel=True, fastmath={"contract"})
def nearest_in_space(queries: Floats, axes: Floats, order: Ints, out: Ints) -> None:
    """Neighbour search in 3D, among the points at about a query's own height.

    `axes` is (trees, 4, points): x, y, z and the squared length, of the points in that `order` of
    rising z. Scans lie on a grid, so equally near neighbours are common. Rounding as a matrix
    product does breaks those ties as torch would.
    """
    trees, rows, k = out.shape
    size, tasks = axes.shape[2], (rows + _ROWS_PER_TASK - 1) // _ROWS_PER_TASK
    for task in prange(trees * tasks):
        tree, first = task // tasks, task % tasks * _ROWS_PER_TASK
        xs, ys, zs, lengths = axes[tree, 0], axes[tree, 1], axes[tree, 2], axes[tree, 3]
        distances = np.empty(size, np.float32)
        lows, kept, kept_at = _scratch(size, k)
        span = min(size, _CANDIDATES_PER_NEIGHBOUR * max(k, 16))
        for row in range(first, min(first + _ROWS_PER_TASK, rows)):
            x, y, z = queries[tree, row, 0], queries[tree, row, 1], queries[tree, row, 2]
            found, own = out[tree, row], x * x + y * y + z * z
            low = min(max(np.searchsorted(zs, z) - span // 2, 0), size - span)
            high = low + span
            while True:
                for at in range(np.uint64(low), np.uint64(high)):
                    dot = zs[at] * z + (ys[at] * y + xs[at] * x)
                    distances[at] = lengths[at] - np.float32(2) * dot
                _select(distances[low:high], lows, kept, kept_at, found)
                reach = np.sqrt(abs(distances[low + found[-1]] + own) + _ROUNDING * own)
                below, above = (
                    low > 0 and zs[low - 1] > z - reach,
                    high < size and zs[high] < z + reach,
                )
                if not (below or above):
                    break
                if below:
                    low = min(np.searchsorted(zs, z - reach), low - 1)
                if above:
                    high = max(np.searchsorted(zs, z + reach), high + 1)
            for slot in range(k):
                found[slot] = order[tree, low + found[slot]]


@njit(cache=True, parallel=True, fastmath=_VECTOR_MATH)
def gather_max(values: Floats, index: Ints, best: Floats) -> None:
    trees, rows, k = index.shape
    channels = values.shape[2]
    for task in prange(trees * rows):
        tree, row = task // rows, task % rows
        top = best[tree, row]
        for channel in range(channels):
            top[channel] = -_FAR
        for slot in range(k):
            candidate = values[tree, index[tree, row, slot]]
            for channel in range(channels):
                top[channel] = max(top[channel], candidate[channel])


@njit(cache=True, parallel=True, fastmath=_VECTOR_MATH)
def gather_max_with_source(values: Floats, index: Ints, best: Floats, source: Ints) -> None:
    trees, rows, k = index.shape
    channels = values.shape[2]
    for task in prange(trees * rows):
        tree, row = task // rows, task % rows
        top, origin = best[tree, row], source[tree, row]
        for channel in range(channels):
            top[channel], origin[channel] = -_FAR, 0
        for slot in range(k):
            point = np.int32(index[tree, row, slot])
            candidate = values[tree, point]
            for channel in range(channels):
                value, held, held_at = candidate[channel], top[channel], origin[channel]
                # Arithmetic, since a conditional store would not become a vector instruction.
                origin[channel] = held_at + np.int32(value > held) * (point - held_at)
                top[channel] = max(held, value)


@njit(cache=True, parallel=True, fastmath={"contract", *_VECTOR_MATH})
def add_differences(scores: Floats, queries: Floats, keys: Floats, weights: Floats) -> None:
    trees, heads, rows, size = scores.shape
    for task in prange(trees * heads):
        tree, head = task // heads, task % heads
        for row in range(rows):
            sums = scores[tree, head, row]
            for unit in range(weights.shape[1]):
                query, weight = queries[tree, head, unit, row], weights[head, unit]
                others = keys[tree, head, unit]
                for at in range(size):
                    sums[at] += weight * max(query - others[at], np.float32(0))


@njit(cache=True, nogil=True)
def farthest(axes: Floats, count: int) -> Ints:
    """Farthest-point sampling of one tree, given as (3, points). Safe to call from any thread."""
    xs, ys, zs = axes[0], axes[1], axes[2]
    size = len(xs)
    chosen = np.zeros(count, np.int64)
    gaps = np.full(size, _FAR, np.float32)
    ordered = gaps.view(np.int32)  # floats from 0 up order as their bits, and integers vectorise
    for step in range(1, count):
        last = chosen[step - 1]
        x, y, z = xs[last], ys[last], zs[last]
        for at in range(size):
            dx, dy, dz = xs[at] - x, ys[at] - y, zs[at] - z
            gaps[at] = min(gaps[at], dx * dx + dy * dy + dz * dz)
        widest = np.int32(0)
        for at in range(size):
            widest = max(widest, ordered[at])
        first = np.int32(size - 1)
        for at in range(size):
            first = min(first, np.int32(at) if ordered[at] == widest else np.int32(size - 1))
        chosen[step] = first
    return chosen
