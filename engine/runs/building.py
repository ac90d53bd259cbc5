"""Working through a scan tile by tile, into a run's store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import shapely

from ..arrays import Floats, Mask, group_members, voxelise
from ..clouds.frame import Frame
from ..clouds.scan import Scan
from ..clouds.tiling import Records, Tile, Tiling, cloud_of
from ..files import write_json
from ..jobs.progress import Listener, Progress
from ..jobs.run_store import GROUND, POINTS, TREES, TreeRecord
from ..models.sample import TreeSample
from ..segment.auto import Auto
from ..segment.existing import Existing
from ..segment.method import Method
from ..segment.pipeline import find_trees, ground_cloud
from ..segment.tree import Tree

if TYPE_CHECKING:
    from ..models.naming import Namer

_TREES_PER_MESSAGE = 10


@dataclass
class StoreBuilder:
    scan: Scan
    tiling: Tiling
    method: Method
    min_height: float
    boundary: shapely.Geometry | None
    namer: Namer | None
    progress: Progress
    trees: dict[int, TreeRecord] = field(default_factory=dict)
    parameters: dict[str, Any] = field(default_factory=dict)
    _ground: list[Floats] = field(default_factory=list)
    _footprints: list[shapely.Geometry] = field(default_factory=list)
    _stored: int = 0

    def build(self, folder: Path) -> None:
        (folder / POINTS).parent.mkdir()
        claimed = np.zeros(len(self.scan), bool)
        with (folder / POINTS).open("wb") as points:
            for number, tile in enumerate(self.tiling):
                self._add_tile(number, tile, claimed, points)
        np.save(folder / GROUND, np.concatenate(self._ground))
        stored = {
            "frame": self.scan.frame.as_json(),
            "floor": self.tiling.floor,
            "footprint": shapely.union_all(self._footprints).wkt,
            "boundary": self.boundary and self.boundary.wkt,
            "trees": [asdict(tree) for tree in self.trees.values()],
        }
        write_json(folder / TREES, stored, indent=None)

    def _add_tile(self, number: int, tile: Tile, claimed: Mask, points: BinaryIO) -> None:
        def advance(share: float, text: str) -> None:
            where = f", tile {number + 1} of {len(self.tiling)}" if len(self.tiling) > 1 else ""
            self.progress.advance((number + share) / len(self.tiling), text + where)

        found: list[tuple[TreeRecord, Records]] = []
        for tree, records in self._segment(tile, advance):
            records = records[~claimed[records["index"]]]  # two tiles may differ on a few
            inside = self.boundary is None or self.boundary.covers(shapely.Point(tree.position))
            id = tree.id if isinstance(self.method, Existing) else len(self.trees) + len(found) + 1
            if tile.owns(tree.position) and inside and len(records) and id not in self.trees:
                claimed[records["index"]] = True
                points.write(records.tobytes())
                found.append(
                    (tree_record(tree, self.scan.frame, id, self._stored, len(records)), records)
                )
                self._stored += len(records)
        with self.progress.timing("naming"):
            self._name(found, advance)

    def _segment(self, tile: Tile, advance: Listener) -> list[tuple[Tree, Records]]:
        advance(0, "Finding the ground")
        with self.progress.timing("ground"):
            cloud, stand_ins = tile.thinned()
            grounded = ground_cloud(cloud, self.tiling.anchor if len(self.tiling) > 1 else None)
        advance(0.2, "Finding the trees")
        method = self.method
        if isinstance(method, Existing):
            ids = np.zeros(len(cloud), method.ids.dtype)
            ids[slice(None) if stand_ins is None else stand_ins] = method.ids[tile.records["index"]]
            method = replace(method, ids=ids)
        with self.progress.timing("segmentation"):
            segmentation = find_trees(cloud, grounded, method, self.min_height)
        if isinstance(self.method, Auto):  # one method for all tiles, so that seams agree
            self.method = segmentation.method
        self.parameters = self.parameters or {**segmentation.parameters, "tiles": len(self.tiling)}
        core = shapely.box(*tile.core)
        self._footprints.append(segmentation.footprint.intersection(core))
        ground = voxelise(segmentation.terrain.points, 1.0)[0]
        self._ground.append(ground[shapely.intersects_xy(core, *ground[:, :2].T)])

        slots = np.full(len(cloud), -1, np.int32)
        for slot, tree in enumerate(segmentation.trees):
            slots[tree.members] = slot
        members = group_members(slots if stand_ins is None else slots[stand_ins])
        return [(t, tile.records[own]) for t, own in zip(segmentation.trees, members, strict=True)]

    def _name(self, found: Sequence[tuple[TreeRecord, Records]], advance: Listener) -> None:
        doing = "Naming the species" if self.namer else "Measuring the trees"
        advance(0.7, doing)
        samples = (sample_of(records, self.tiling.floor, self.scan.frame) for _, records in found)
        namings = self.namer.name(samples) if self.namer else [None] * len(found)
        fresh = []
        for done, ((tree, _), naming) in enumerate(zip(found, namings, strict=True), start=1):
            self.trees[tree.id] = replace(tree, naming=naming)
            fresh.append(self.trees[tree.id])
            if len(fresh) == _TREES_PER_MESSAGE or done == len(found):
                advance(0.7 + 0.3 * done / len(found), doing)
                if self.progress.on_trees:
                    self.progress.on_trees(self._message(fresh))
                fresh.clear()

    def _message(self, trees: list[TreeRecord]) -> dict[str, Any]:
        return {
            "crs": self.scan.frame.as_json()["crs"],
            "simulated": self.scan.simulated,
            "species": self.namer.model.species if self.namer else [],
            "trees": [asdict(tree) for tree in trees],
        }


def sample_of(records: Records, floor: float, frame: Frame) -> TreeSample:
    cloud = cloud_of(records, floor)
    return TreeSample.of(cloud.xyz, cloud.intensity, frame.offset)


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
        crown_base=round(max(tree.crown_base, 0), 2),
        flags=list(tree.flags),
    )
