"""Giving a run its ground truth, from a sheet or from the points."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import shapely

from ..clouds.scan import Scan
from ..field.alignment import align
from ..field.on_points import PointTruth
from ..field.placing import place_sheet
from ..field.sheet import read_sheet
from ..field.truth import Truth
from ..files import read_json, write_json
from ..jobs.errors import InputError, listing
from ..jobs.plot_jobs import OnePlotSheet
from ..jobs.run_store import FIELD, RECORD
from .run import Run

_BEYOND_THE_SCAN = 2.0  # metres; a stem this far out can still have its crown inside


class TruthSource:
    """Reads and places the truth before the long work, so that a bad sheet is refused at once."""

    def __init__(self, job: OnePlotSheet, scan: Scan) -> None:
        self._job, self._scan = job, scan
        self._points = PointTruth(scan, job) if job.truth_id or job.truth_species else None
        self._sheet = read_sheet(job.field, job) if job.field else None
        self._placed: Truth | None = None

    def __bool__(self) -> bool:
        return bool(self._points or self._sheet)

    def place(self, area: shapely.Geometry, cloud_name: str, centre: Sequence[float]) -> None:
        if self._sheet:
            job, frame = self._job, self._scan.frame
            self._placed = place_sheet(self._sheet, job, frame, area, cloud_name, job.plot, centre)

    def attach(self, run: Run, folder: Path, seen_segmentation: str | None) -> None:
        """Store the truth under `folder`. `seen_segmentation` is the one that the user last had."""
        if self._points:
            found = {id: run.records(run.rows(tree))["index"] for id, tree in run.as_run.items()}
            truth = self._points.matched(found)
        elif self._placed is None:
            return
        elif self._placed.linked:
            truth = self._checked_ids(self._placed, run, seen_segmentation)
        else:
            trees = list(run.as_run.values())
            truth = align(self._placed, trees) if self._job.align == "auto" else self._placed
        run.truth = _with_outsiders(truth, run)
        run.record["field_species"] = sorted({tree.species for tree in truth.trees})
        (folder / FIELD).parent.mkdir(exist_ok=True)
        write_json(folder / FIELD, asdict(run.truth), indent=None)

    def _checked_ids(self, truth: Truth, run: Run, seen: str | None) -> Truth:
        assert self._sheet is not None
        beside = self._sheet.path.parent / RECORD
        meant: set[str | None] = {*self._sheet.segmentations} or {
            read_json(beside)["segmentation"]["id"] if beside.is_file() else seen
        }
        ids = Counter(tree.tree_id for tree in truth.trees)
        unknown = [id for id in ids if id not in run.as_run and id not in run.trees]
        if meant != {run.record["segmentation"]["id"]} or unknown:
            cause = f"this one has no tree {listing(unknown)}" if unknown else "it is not this one"
            raise InputError(
                f"{truth.source} gives trees by their tree_id in another segmentation: {cause}. "
                "Use `silvakey score` on the run that the ids come from, or give positions."
            )
        if twice := [id for id, count in ids.items() if count > 1]:
            raise InputError(f"{truth.source} lists the tree_id {listing(twice)} twice. Keep one.")
        return truth


def _with_outsiders(truth: Truth, run: Run) -> Truth:
    area = run.footprint.convex_hull.buffer(_BEYOND_THE_SCAN)
    if run.boundary:
        area = area.intersection(run.boundary.buffer(0.5))
    trees = [
        replace(
            tree,
            outside=bool(tree.xy and not tree.tree_id and not area.covers(shapely.Point(tree.xy))),
        )
        for tree in truth.trees
    ]
    outside = [tree.id for tree in trees if tree.outside]
    note = (
        f"Field trees outside the scan or the plot's boundary are not scored: {listing(outside)}."
    )
    return replace(truth, trees=trees, notes=truth.notes + [note] * bool(outside))
