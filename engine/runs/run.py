"""A stored run, with its points, its ground and its field trees."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from ..arrays import Ints
from ..clouds.cloud import Cloud
from ..clouds.frame import Frame
from ..clouds.tiling import Records, cloud_of
from ..field.matching import Match, match_trees
from ..field.truth import Truth
from ..files import read_json
from ..jobs.answers import NO_SPECIES
from ..jobs.colours import species_colours
from ..jobs.run_store import EDITS, FIELD, GROUND, POINT, POINTS, RunStore, TreeRecord
from ..models.sample import TreeSample
from ..segment.terrain import Terrain
from .building import sample_of


class Run(RunStore):
    @cached_property
    def frame(self) -> Frame:
        return Frame.from_json(self.stored["frame"])

    @cached_property
    def footprint(self) -> shapely.Geometry:
        return shapely.from_wkt(self.stored["footprint"])

    @cached_property
    def boundary(self) -> shapely.Geometry | None:
        return shapely.from_wkt(self.stored["boundary"])

    @cached_property
    def terrain(self) -> Terrain:
        return Terrain(np.load(self.folder / GROUND), self.record["segmentation"]["ground"])

    @cached_property
    def truth(self) -> Truth | None:
        path = self.folder / FIELD
        return Truth.from_json(read_json(path)) if path.exists() else None

    def rows(self, tree: TreeRecord) -> Ints:
        """The places of a tree's points in the store."""
        if tree.shape:
            return np.load(self.folder / EDITS / Path(tree.shape).name)
        return np.arange(tree.start, tree.start + tree.points)

    def records(self, rows: Ints) -> Records:
        # Mapped anew each time, so that no handle is left to stop a new run replacing the file.
        return (
            np.memmap(self.folder / POINTS, POINT, "r")[rows] if len(rows) else np.empty(0, POINT)
        )

    def cloud(self, rows: Ints) -> Cloud:
        return cloud_of(self.records(rows), self.stored["floor"])

    def sample(self, tree: TreeRecord) -> TreeSample:
        return sample_of(self.records(self.rows(tree)), self.stored["floor"], self.frame)

    def matches(self, as_run: bool) -> list[Match]:
        """With the trees as the model left them, which is what is scored, or as they are now."""
        trees = list(self.as_run.values()) if as_run else self.standing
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

    def colours(self) -> dict[str, str]:
        return species_colours(self.species())
