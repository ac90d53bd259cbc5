"""A scan of any size as buffered tiles, each of which fits in memory."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ...contract.errors import InputError
from ...contract.records import STEP, PointColumn, point_type
from ...core.ahead import one_ahead
from ...core.arrays import Floats, Ints, Mask, anchor_of, grid_cells, slices, stable_order
from ...core.cloud import ATTRIBUTES, NOISE_CLASSES, Cloud
from .attributes import attribute_names
from .scan import Scan

Records = NDArray[Any]  # of the stored columns
CELL = 4.0  # metres
_BUFFER_CELLS = 3  # wider than a crown's radius and the reach of the methods
_SMALLEST_CORE_CELLS = 6
_WIDEST_CORE_CELLS = 150  # so that a raster of a thin scan fits in memory too
_FEW_POINTS = 20_000
_MOST_AT_ONCE = 4_000_000  # a tile that is fuller still is thinned for segmenting
_REACH = 2**31 * STEP - 1


def cloud_of(records: Records, floor: float) -> Cloud:
    """`floor` is the z from which the records count."""
    xyz = np.empty((len(records), 3), order="F")  # see `as_columns`
    for part in slices(len(records)):
        np.multiply(records["xyz"][part].T, STEP, out=xyz[part].T)
    xyz[:, 2] += floor
    names = [name for name in records.dtype.names or () if name in ATTRIBUTES]
    return Cloud(xyz, {name: records[name] for name in names})


@dataclass(frozen=True)
class Tile:
    records: Records  # of the core and its buffer
    core: tuple[float, float, float, float]  # west, south, east, north
    floor: float

    def owns(self, xy: Floats) -> bool:
        west, south, east, north = self.core
        return bool(west <= xy[0] < east and south <= xy[1] < north)

    def thinned(self) -> tuple[Cloud, Ints | None]:
        """The cloud to segment, and if that is thinned, the point that stands for each record."""
        if len(self.records) <= _MOST_AT_ONCE:
            return cloud_of(self.records, self.floor), None
        blocks = np.array_split(self.records, len(self.records) // 1_000_000 + 1)
        size = 0.02
        while True:
            kept: list[Records] = []
            stand_ins = []
            for block in blocks:  # records are in cell order, so few voxels span two blocks
                voxel, count = grid_cells(block["xyz"] * STEP, size)
                one_of = np.empty(count, np.int64)
                one_of[voxel] = np.arange(len(block))
                stand_ins.append((voxel + sum(map(len, kept))).astype(np.int32))
                kept.append(block[one_of])
                if sum(map(len, kept)) > _MOST_AT_ONCE:
                    break
            else:
                return cloud_of(np.concatenate(kept), self.floor), np.concatenate(stand_ins)
            size *= 1.5


class Tiling:
    """Reads the scan once, sorting each chunk into cells; a tile is then a box of cells."""

    def __init__(
        self,
        scan: Scan,
        tile_points: int,
        scratch: Path,
        report: Callable[[float], None] = lambda _: None,
        vet: Callable[[Floats], None] = lambda _: None,
    ) -> None:
        """`vet` sees the first points that are read, and may refuse the scan."""
        fits = len(scan) <= max(tile_points, _MOST_AT_ONCE)
        self._spool: IO[bytes] = io.BytesIO() if fits else TemporaryFile(dir=scratch)  # noqa: SIM115
        self._limit, self.floor = tile_points, 0.0
        self.columns = [PointColumn("xyz", "<i4", 3), PointColumn("index", "<u4")]
        self.columns += [
            PointColumn(n, ATTRIBUTES[n])
            for n in attribute_names(scan.header.point_format.standard_dimension_names)
        ]
        runs, stored = [], 0
        low, high = np.full(3, np.inf), np.full(3, -np.inf)
        try:
            with one_ahead(self._chunks(scan, vet)) as chunks:
                for records, share_read in chunks:
                    report(share_read)
                    if len(records) == 0:
                        continue
                    steps = np.asfortranarray(records["xyz"])
                    low = np.minimum(low, steps.min(axis=0) * STEP)
                    high = np.maximum(high, steps.max(axis=0) * STEP)
                    runs.append(self._spool_by_cell(records, steps[:, :2], stored))
                    stored += len(records)
            if not runs:
                raise InputError(
                    "{path} has only points classed as noise. Check its classes.", path=scan.path
                )
        except BaseException:
            self.close()
            raise
        self._runs = np.concatenate(runs)
        self.extent, self.bounds = np.array([low, high])[:, :2], shapely.box(*low[:2], *high[:2])
        self.anchor = anchor_of(np.array([low, high]) + np.array([0, 0, self.floor]))
        cells = self._runs[:, :2]
        self._boxes = list(self._split(self._runs, cells.min(axis=0), cells.max(axis=0) + 1))

    def __len__(self) -> int:
        return len(self._boxes)

    def __iter__(self) -> Iterator[Tile]:
        """The fullest first, since that one decides on the method."""
        everywhere = np.array([self._runs[:, :2].min(axis=0), self._runs[:, :2].max(axis=0) + 1])
        for _, low, high in sorted(self._boxes, key=lambda box: -box[0]):
            # A leaning stem's foot can lie just outside all points, and still needs an owner.
            core = np.where(
                [low, high] == everywhere, [[-1e9], [1e9]], np.multiply([low, high], CELL)
            )
            runs = self._runs[_within(self._runs, low - _BUFFER_CELLS, high + _BUFFER_CELLS)]
            west, south, east, north = core.ravel().tolist()
            yield Tile(self._read(runs), (west, south, east, north), self.floor)

    def close(self) -> None:
        self._spool.close()

    def _chunks(self, scan: Scan, vet: Callable[[Floats], None]) -> Iterator[tuple[Records, float]]:
        read = 0
        for cloud in scan.clouds():
            if read == 0:
                usable = cloud[~cloud.of_classes(NOISE_CLASSES)].xyz
                vet(usable if len(usable) else cloud.xyz)
                self.floor = float(np.round(np.median(cloud.xyz[:, 2]), -2))
            yield self._records(cloud, read, scan.path), (read + len(cloud)) / len(scan)
            read += len(cloud)

    def _spool_by_cell(self, records: Records, xy_steps: Ints, stored: int) -> Ints:
        """Returns the rows of cell x, cell y, first record and records."""
        places = xy_steps // round(CELL / STEP)
        cell = grid_cells(places.astype(float), 1.0)[0]
        order, counts = stable_order(cell), np.bincount(cell)
        starts = np.cumsum(counts) - counts
        self._spool.write(records.take(order).data)
        return np.column_stack([places[order[starts]], starts + stored, counts])

    def _records(self, cloud: Cloud, first: int, path: Path) -> Records:
        xyz = cloud.xyz - [0, 0, self.floor]
        usable, near = (
            ~cloud.of_classes(NOISE_CLASSES),
            (np.abs(xyz) < _REACH).all(axis=1),
        )
        if np.mean(usable & ~near) > 0.01:
            raise InputError("{path} spans over 200 km. Check its unit, or split it.", path=path)
        usable &= near
        kept = Cloud(xyz, cloud.attributes)[usable]
        columns = {"index": np.flatnonzero(usable) + first, **kept.attributes}
        records = np.empty(len(kept), point_type(self.columns))
        for part in slices(len(kept)):
            for axis, values in enumerate(kept.xyz[part].T):
                records["xyz"][part, axis] = np.round(values / STEP)
            for name, values in columns.items():
                records[name][part] = values[part]
        return records

    def _split(self, runs: Ints, low: Ints, high: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        runs = runs[_within(runs, low - _BUFFER_CELLS, high + _BUFFER_CELLS)]
        own, axis = int(runs[_within(runs, low, high), 3].sum()), int(np.argmax(high - low))
        span, points = high[axis] - low[axis], runs[:, 3].sum()
        too_wide = span > _WIDEST_CORE_CELLS and points > _FEW_POINTS
        if own and not too_wide and (points <= self._limit or span <= _SMALLEST_CORE_CELLS):
            yield own, low, high
        elif own:
            # Into strips that can each be cut into squares that are nearly full.
            parts = int(
                np.clip(
                    np.ceil(np.sqrt(points / self._limit * span / (high - low).min())), 2, span // 3
                )
            )
            cuts = np.linspace(low[axis], high[axis], parts + 1).round().astype(np.int64)
            along = np.arange(2) == axis
            for start, end in pairwise(cuts):
                yield from self._split(
                    runs, np.where(along, start, low), np.where(along, end, high)
                )

    def _read(self, runs: Ints) -> Records:
        records, done = np.empty(runs[:, 3].sum(), point_type(self.columns)), 0
        raw, size = records.view(np.uint8).data, records.itemsize
        for _, _, first, count in runs[np.lexsort((runs[:, 1], runs[:, 0]))].tolist():
            self._spool.seek(first * size)
            raw[done * size : (done + count) * size] = self._spool.read(count * size)
            done += count
        return records


def _within(runs: Ints, low: Ints, high: Ints) -> Mask:
    return np.all((runs[:, :2] >= low) & (runs[:, :2] < high), axis=1)
