"""What the inventory takes from each tile: the canopy, the ground, and each top's surroundings."""

from __future__ import annotations

import filecmp
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import shapely

from ...contract.run_store import CANOPY, RASTERS
from ...core.arrays import Floats, Mask, as_columns, rows_of
from ...inventory.canopy import blocks, highest_per_pixel, surroundings, without_pits
from ...io.clouds.frame import Frame
from ...io.geotiff import PixelGrid, RasterFile, raster_file
from ...io.publishing import Publication
from ...segmentation.finding import Segmentation
from ...segmentation.terrain import Terrain
from .finding import FoundTile

_GROUND_PIXEL = 1.0  # metres
_FINE_PIXEL, _COARSE_PIXEL = 0.5, 1.0  # of the canopy
_DENSE = 4.0  # points per m², from which most fine pixels hold one
_THINNED = 0.5  # points per m², under which a pixel is as wide as they lie apart
_MARGIN = 8.0  # metres about a block, wider than anything that pits are filled from
_RIM = 0.5  # metres beyond the outermost points


class SurfaceWriter(ExitStack):
    """Give it every tile, and then close it."""

    def __init__(self, folder: Path, frame: Frame, extent: Floats) -> None:
        super().__init__()
        self._folder, self._frame, self._extent = folder, frame, extent
        self._files: dict[str, tuple[PixelGrid, RasterFile]] = {}
        self._canopy: list[Floats] = []
        self.callback(self._write_canopy)

    def add(self, tile: FoundTile) -> None:
        found = tile.segmentation
        if not self._files:
            pixel = _canopy_pixel(found)
            self._open("chm", pixel, "Canopy height (m)")
            self._open("dtm", max(pixel, _GROUND_PIXEL), "Ground elevation")
        points = as_columns(rows_of(tile.cloud.xyz[:, :2], found.kept), found.heights)
        core, scanned = np.reshape(tile.core, (2, 2)), found.footprint.buffer(_RIM)
        shapely.prepare(scanned)
        for low, high, near in blocks(points, _MARGIN):
            box = np.array([np.maximum(low, core[0]), np.minimum(high, core[1])])
            if (box[0] < box[1]).all():
                self._add_canopy(near, box, scanned)
                self._add_ground(found.terrain, box, scanned)
        tops = np.reshape([(*tree.top[:2], tree.height) for tree in found.placed], (-1, 3))
        own = _within(np.reshape([tree.position for tree in found.placed], (-1, 2)), core)
        self._canopy.append(np.column_stack([tops[own, :2], surroundings(points, tops, own)]))

    def _open(self, name: str, pixel: float, description: str) -> None:
        grid = PixelGrid.over(self._frame, self._extent, pixel)
        file = self.enter_context(raster_file(self._folder / RASTERS[name], grid, description))
        self._files[name] = grid, file

    def _add_canopy(self, points: Floats, box: Floats, scanned: shapely.Geometry) -> None:
        grid, file = self._files["chm"]
        first, end = grid.window(box[0] - _MARGIN, box[1] + _MARGIN)
        rows, columns = (end - first).tolist()
        pixels = grid.pixels(points[:, :2]) - first
        inside = np.all((pixels >= 0) & (pixels < [rows, columns]), axis=1)
        highest = highest_per_pixel(
            (pixels[:, 0] * columns + pixels[:, 1])[inside], points[:, 2][inside], (rows, columns)
        )
        centres = grid.centres(first, end)
        own = _within(centres, box)
        empty = own & np.isinf(highest).ravel()
        own[empty] = shapely.contains_xy(scanned, centres[empty])
        file.add(first, np.where(own.reshape(rows, columns), without_pits(highest), np.nan))

    def _add_ground(self, terrain: Terrain, box: Floats, scanned: shapely.Geometry) -> None:
        grid, file = self._files["dtm"]
        first, end = grid.window(*box)
        centres = grid.centres(first, end)
        own = _within(centres, box) & shapely.contains_xy(scanned, centres)
        if own.any():
            ground = np.full(len(centres), np.nan)
            ground[own] = terrain.elevation(centres[own]) / self._frame.georeference.z_metres
            file.add(first, ground.reshape(end - first))

    def _write_canopy(self) -> None:
        if self._canopy:
            np.save(self._folder / CANOPY, np.concatenate(self._canopy).astype(np.float32))


def _canopy_pixel(found: Segmentation) -> float:
    density = found.parameters["density"]
    if density >= _THINNED:
        return _FINE_PIXEL if density >= _DENSE else _COARSE_PIXEL
    spacing = np.sqrt(found.footprint.area / max(len(found.kept), 1))
    return max(_COARSE_PIXEL, float(np.floor(spacing)))


def keep_same_rasters(publication: Publication) -> None:
    """A raster that QGIS shows cannot be replaced on Windows, not even by itself."""
    for name in RASTERS.values():
        staged, published = publication.staging / name, publication.folder / name
        if published.exists() and filecmp.cmp(staged, published, shallow=False):
            staged.unlink()


def _within(xy: Floats, box: Floats) -> Mask:
    return np.all((xy >= box[0]) & (xy < box[1]), axis=1)
