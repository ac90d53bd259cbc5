"""Working through a scan tile by tile, into a run's store."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import shapely

from ...contract.jobs.segment_options import SegmentOptions
from ...contract.notices import Notice, notice
from ...contract.progress import Progress
from ...contract.records import SegmentationRecord, StoreLayout
from ...contract.run_store import GROUND, POINTS
from ...contract.stored import from_json
from ...contract.trees import StemRecord, TreeRecord
from ...core.ahead import one_ahead
from ...core.arrays import Floats, Ints, Mask, group_members, voxelise
from ...core.cloud import Cloud
from ...core.files import digest
from ...io.clouds.frame import Frame
from ...io.clouds.scan import Scan
from ...io.clouds.tiling import Records, Tile, Tiling
from ...io.clouds.tree_ids import read_tree_ids
from ...segmentation.finding import Grounded, Segmentation, find_trees, ground_cloud
from ...segmentation.measuring import Tree
from ...segmentation.method import Method
from ...segmentation.registry import build_method
from ...segmentation.stem import BREAST_HEIGHT, Stem
from .vetting import refuse_y_up, sparse_notices, vet_coordinates


@dataclass(frozen=True)
class FoundTile:
    """For whoever else needs a tile's points while they are in memory."""

    core: tuple[float, float, float, float]  # west, south, east, north; the rest is buffer
    cloud: Cloud
    segmentation: Segmentation


class _GroundedTile(NamedTuple):
    tile: Tile
    cloud: Cloud
    stand_ins: Ints | None  # see `Tile.thinned`
    grounded: Grounded


class StoreBuilder:
    """Make it before the long work, so that bad options are refused at once. Then read and build."""

    def __init__(self, options: SegmentOptions, scan: Scan, progress: Progress) -> None:
        self.scan, self.progress = scan, progress
        self.method: Method = build_method(
            options.method,
            eps=options.eps,
            id_dimension=options.id_dimension,
            crown_size=None if options.crown_size == 1 else options.crown_size,
        )
        self._ids = read_tree_ids(scan, options.id_dimension) if self.method.keeps_ids else None
        self._own_terrain = None
        if options.dtm:
            from .own_terrain import OwnTerrain  # only this needs rasterio

            self._own_terrain = OwnTerrain(options.dtm, scan.frame)
        self.notices: list[Notice] = []  # for the user, about the scan
        self.on_tile: Callable[[FoundTile], None] = lambda tile: None
        self._options = options
        self._trees: dict[int, TreeRecord] = {}
        self._parameters: dict[str, Any] = {}
        self._ground: list[Floats] = []
        self._footprints: list[shapely.Geometry] = []
        self._stored = 0

    def read(self, scratch: Path) -> Tiling:
        def vet(xyz: Floats) -> None:
            self.notices += vet_coordinates(self.scan, xyz, self._options)

        tile_points = self._options.tile_points
        if len(self.scan) > tile_points:
            tile_points //= 2  # one tile's ground is found beside another's trees
        self.tiling = Tiling(self.scan, tile_points, scratch, self.progress.advance, vet)
        return self.tiling

    def build(
        self, folder: Path, boundary: shapely.Geometry | None
    ) -> tuple[StoreLayout, SegmentationRecord]:
        """Writes the ground, and the points of the trees that stand within the boundary."""
        self.boundary = boundary
        if self._own_terrain:
            self._own_terrain.require_under(self.tiling.extent)
        (folder / POINTS).parent.mkdir()
        claimed = np.zeros(len(self.scan), bool)
        grounded = map(self._grounded, self.tiling)
        with (folder / POINTS).open("wb") as points, one_ahead(grounded) as tiles:
            for number in range(len(self.tiling)):
                self._advance(number, 0, notice("Finding the ground"))
                self._add_tile(number, next(tiles), claimed, points)
        self.notices += sparse_notices(self._parameters["density"])
        if self._own_terrain:
            self.notices += self._own_terrain.notices
        np.save(folder / GROUND, np.concatenate(self._ground))
        layout = StoreLayout(
            frame=self.scan.frame.as_json(),
            floor=self.tiling.floor,
            footprint=shapely.union_all(self._footprints).wkt,
            boundary=self.boundary and self.boundary.wkt,
            columns=self.tiling.columns,
            trees=list(self._trees.values()),
        )
        shapes = [(tree.id, tree.points, tree.top) for tree in layout.trees]
        id = "s" + digest(shapes)[:7]  # beginning with a letter, it survives a spreadsheet as text
        return layout, from_json(SegmentationRecord, {"id": id, **self._parameters})

    def _advance(self, done: int, share: float, doing: Notice) -> None:
        tiles = len(self.tiling)
        if tiles > 1:
            doing = notice(
                "{doing}, tile {number} of {tiles}", doing=doing, number=done + 1, tiles=tiles
            )
        self.progress.advance((done + share) / tiles, doing)

    def _add_tile(self, number: int, ready: _GroundedTile, claimed: Mask, points: BinaryIO) -> None:
        self._advance(number, 0.3, notice("Finding the trees"))
        for tree, records in self._segment(*ready):
            records = records.compress(~claimed[records["index"]])  # two tiles may differ on a few
            inside = self.boundary is None or self.boundary.covers(shapely.Point(tree.position))
            id = tree.id if self.method.keeps_ids else len(self._trees) + 1
            if inside and len(records) and id not in self._trees:
                claimed[records["index"]] = True
                points.write(records.data)
                record = tree_record(tree, self.scan.frame, id, self._stored, len(records))
                self._trees[id] = (
                    replace(record, source_id=self._ids.sources[id]) if self._ids else record
                )
                self._stored += len(records)

    def _grounded(self, tile: Tile) -> _GroundedTile:
        with self.progress.timing("ground"):
            cloud, stand_ins = tile.thinned()
            corner = self.tiling.anchor if len(self.tiling) > 1 else None
            grounded = ground_cloud(cloud, corner, self._options.ignore_classes, self._own_terrain)
        return _GroundedTile(tile, cloud, stand_ins, grounded)

    def _segment(
        self, tile: Tile, cloud: Cloud, stand_ins: Ints | None, grounded: Grounded
    ) -> list[tuple[Tree, Records]]:
        if not (self._parameters or grounded.terrain.scanned):
            refuse_y_up(self.scan, cloud.xyz)
        ids = None
        if self._ids is not None:
            ids = np.zeros(len(cloud), np.int64)
            ids[slice(None) if stand_ins is None else stand_ins] = self._ids.ids[
                tile.records["index"]
            ]
        with self.progress.timing("segmentation"):
            segmentation = find_trees(
                cloud, grounded, self.method, self._options.min_height, ids, tile.owns
            )
        self.method = segmentation.method  # one for all tiles, so that seams agree
        if not self._parameters:
            self._parameters = {**segmentation.parameters, "tiles": len(self.tiling)}

        self.on_tile(FoundTile(tile.core, cloud, segmentation))
        core = shapely.box(*tile.core)
        self._footprints.append(segmentation.footprint.intersection(core))
        ground = voxelise(segmentation.terrain.points, 1.0)[0]
        self._ground.append(ground[shapely.intersects_xy(core, *ground[:, :2].T)])

        slots = np.full(len(cloud), -1, np.int32)
        for slot, tree in enumerate(segmentation.trees):
            slots[tree.members] = slot
        members = group_members(slots if stand_ins is None else slots[stand_ins])
        return [
            (t, tile.records.take(own)) for t, own in zip(segmentation.trees, members, strict=True)
        ]


def _stem_record(stem: Stem) -> StemRecord | None:
    if stem.fit is None:
        return None
    return StemRecord(
        centre=stem.centre.round(4).tolist(),
        lean=stem.lean.round(4).tolist(),
        radius=round(stem.radius, 4),
        arc=round(stem.fit.arc, 0),
        residual=round(stem.fit.residual, 4),
        taper=(stem.fit.sections[:, 2:] * [1, 200] + [BREAST_HEIGHT, 0]).round(1).tolist(),
    )


def tree_record(tree: Tree, frame: Frame, id: int, start: int, points: int) -> TreeRecord:
    places = np.vstack([tree.position, tree.top[:2], shapely.get_coordinates(tree.outline)])
    xy, top_xy, *outline = frame.to_file(places).round(frame.decimals).tolist()
    return TreeRecord(
        id=id,
        start=start,
        points=points,
        shape="",
        position=tree.position.round(4).tolist(),
        top=tree.top.round(4).tolist(),
        xy=xy,
        top_xy=top_xy,
        outline=outline,
        height=round(tree.height, 2),
        dbh_cm=tree.dbh_cm and round(tree.dbh_cm, 1),
        crown_area=round(tree.outline.area, 2),
        crown_base=tree.crown_base and round(max(tree.crown_base, 0), 2),
        flags=list(tree.flags),
        stem=_stem_record(tree.stem) if tree.stem else None,
        ground_z=round(float(tree.top[2] - tree.height) / frame.georeference.z_metres, 2),
    )
