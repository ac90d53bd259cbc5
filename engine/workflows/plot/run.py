"""A stored run, with its points, its ground and its field trees."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from ...contract.journal import EDITS
from ...contract.predictions import NO_SPECIES
from ...contract.run_store import FIELD, GROUND, POINTS, RunStore
from ...contract.stored import from_json, read_json
from ...contract.trees import TreeRecord
from ...contract.upgrades import upgraded_truth
from ...core.arrays import Ints
from ...core.cloud import Cloud
from ...field.matching import Match, match_trees
from ...field.truth import Truth
from ...io.clouds.frame import Frame
from ...io.clouds.tiling import Records, cloud_of
from ...segmentation.terrain import Terrain


class Run(RunStore):
    @cached_property
    def frame(self) -> Frame:
        return Frame.from_json(self.layout.frame)

    @cached_property
    def footprint(self) -> shapely.Geometry:
        return shapely.from_wkt(self.layout.footprint)

    @cached_property
    def boundary(self) -> shapely.Geometry | None:
        return shapely.from_wkt(self.layout.boundary)

    @cached_property
    def terrain(self) -> Terrain:
        return Terrain(np.load(self.folder / GROUND), self.record.segmentation.ground)

    @cached_property
    def truth(self) -> Truth | None:
        path = self.folder / FIELD
        return from_json(Truth, upgraded_truth(read_json(path))) if path.exists() else None

    def edits_file(self, name: str) -> Path:
        """A name in a journal from elsewhere cannot reach outside the run."""
        return self.folder / EDITS / Path(name).name

    def rows(self, tree: TreeRecord) -> Ints:
        """The places of a tree's points in the store."""
        if tree.shape:
            return np.load(self.edits_file(tree.shape))
        return np.arange(tree.start, tree.start + tree.points)

    def records(self, rows: Ints) -> Records:
        if len(rows) == 0:
            return np.empty(0, self.layout.point_type)
        # Opened anew each time, so that no handle is left to stop a new run replacing the file.
        path, kind = self.folder / POINTS, np.dtype(self.layout.point_type)
        if (np.diff(rows) == 1).all():  # as for every tree that was not repaired
            records = np.fromfile(path, kind, len(rows), offset=int(rows[0]) * kind.itemsize)
            return records.reshape(len(rows))  # which refuses a file that is cut short
        return np.memmap(path, kind, "r").take(rows)

    def cloud(self, rows: Ints) -> Cloud:
        return cloud_of(self.records(rows), self.layout.floor)

    def input_points(self, tree: TreeRecord) -> Ints:
        """The places of a tree's points in the input."""
        return self.records(self.rows(tree))["index"]

    def matches(self, as_run: bool) -> list[Match]:
        """With the trees as the model left them, which is what is scored, or as they are now."""
        trees = self.scored_trees if as_run else self.standing
        return match_trees(self.truth.trees, trees, self.hand_matches) if self.truth else []

    def training_labels(self) -> dict[int, str]:
        """A person's labels, and the field species of trees whose match is beyond doubt."""
        labels = {
            match.tree.id: match.field.species
            for match in self.matches(as_run=False)
            if match.tree and match.certain and match.field.known and not match.field.dead
        }
        labels |= {tree.id: tree.label for tree in self.trees.values() if tree.label}
        return {id: name for id, name in sorted(labels.items()) if name not in NO_SPECIES}
