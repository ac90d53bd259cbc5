"""The canopy as seen from above, and what it says of the size of the stand's crowns."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.arrays import Floats, Ints, as_columns

_CELL = 1 / 3
_MOST_CELLS = 4_000_000  # past which the cells grow; tiles stay under it
_MOST_CELLS_A_POINT = 100  # which only a scan far too thin for trees reaches
OFF_GRID = 0.0048  # keeps the cells' borders off the centimetres to which scanners round
_STAND = 12.0  # metres around a place that make its stand
_BLOCK = 12.0  # metres: whole cells of every grid in `crowns`, so that tiles grid alike
_TREE = 2.0  # metres of height


class Canopy:
    """Rasters over a scan. Lengths are metres, and x and y are not negative."""

    def __init__(self, xy: Floats, heights: Floats) -> None:
        most_cells = min(_MOST_CELLS, _MOST_CELLS_A_POINT * len(xy))
        self.cell = max(_CELL, float(np.sqrt(xy.max(axis=0).prod() / most_cells)))
        self.shape = tuple((xy.max(axis=0) / self.cell).astype(int) + 4)
        cells = self.cells_of(xy)
        self._echoed, self._surface = np.zeros((2, *self.shape), np.float32)
        self._echoed.reshape(-1)[cells] = 1
        np.maximum.at(self._surface.reshape(-1), cells, heights.astype(np.float32))

        scanned = ndimage.grey_closing(self._echoed, 7)
        gaps, nearest = ndimage.distance_transform_edt(self._echoed == 0, self.cell, True, True)
        roof = ndimage.grey_closing(self._surface[tuple(nearest)], 3)  # without its pits
        weights = scanned * (roof > _TREE) * roof

        # The mean way to the nearest echo, which grows with the gaps between scan lines.
        self.gap = self.stand_mean(gaps.astype(np.float32), scanned, 10.0)
        self.echo_share = self.stand_mean(self._echoed, scanned, 8.0)
        self.nearby_top = ndimage.maximum_filter(roof, 7)
        # How far the canopy falls within a metre, for its height: far for spires, little for domes.
        falls = (self.nearby_top - roof) / np.maximum(self.nearby_top, _TREE)
        self.steepness = self.stand_mean(falls, weights)
        # Its relief at about a metre, against that at a few: high where crowns are small.
        fine, middle, coarse = (self._blurred_within(roof, sigma) for sigma in (0.35, 0.9, 2.2))
        small, large = (
            self.stand_mean(np.abs(relief), weights) + 1e-6
            for relief in (fine - middle, middle - coarse)
        )
        self.fineness = small / large

    def cells_of(self, xy: Floats) -> Ints:
        """Indices into a flattened raster."""
        steps = ((xy + OFF_GRID) / self.cell + 1).astype(np.int64)
        return steps[..., 0] * int(self.shape[1]) + steps[..., 1]

    def summed(self, cells: Ints, values: Floats) -> Floats:
        sums = np.bincount(cells, values, np.prod(self.shape))
        return sums.astype(np.float32).reshape(self.shape)

    def blurred(self, raster: Floats, sigma: float) -> Floats:
        return ndimage.gaussian_filter(raster, sigma / self.cell, mode="constant", truncate=3)

    def smooth_surface(self, sigma: float) -> Floats:
        """A mean that favours high echoes, so that those from inside a crown dig no valleys."""
        echoes = self.blurred(self._echoed, sigma) + 1e-6
        return np.cbrt(self.blurred(self._surface**3, sigma) / echoes)

    def stand_mean(self, raster: Floats, weights: Floats, reach: float = _STAND) -> Floats:
        return self._around(raster * weights, reach) / (self._around(weights, reach) + 1e-3)

    def _around(self, raster: Floats, reach: float) -> Floats:
        cells = int(reach / self.cell) | 1
        for _ in range(2):
            raster = ndimage.uniform_filter(raster, cells, mode="constant")
        return raster.clip(min=0)

    def _blurred_within(self, raster: Floats, sigma: float) -> Floats:
        """Without fading at the raster's edge."""
        rows, columns = (self.blurred(np.ones(n, np.float32), sigma) for n in self.shape)
        return self.blurred(raster, sigma) / np.outer(rows, columns)


def packed(xy: Floats) -> Floats:
    """From 0, and with empty stretches cut short, so that plots far apart fit one raster."""
    columns = []
    for axis in xy.T:
        block = np.floor((axis + OFF_GRID) / _BLOCK).astype(np.int64)
        first = block.min()
        block -= first
        held = np.flatnonzero(np.bincount(block))
        cut = np.zeros(held[-1] + 1)
        cut[held] = first + held - np.minimum(np.diff(held, prepend=0), 3).cumsum()
        columns.append((axis - (_BLOCK * cut).take(block)).clip(min=0))
    return as_columns(*columns)
