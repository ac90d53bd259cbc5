"""The first half of a run: its trees are found and matched, but not yet named."""

from __future__ import annotations

import shutil
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from .... import __version__
from ...contract.errors import InputError
from ...contract.jobs.plots import Classify, Segment
from ...contract.jobs.segment_options import SegmentOptions
from ...contract.journal import write_journal
from ...contract.notices import SILENCE, notice
from ...contract.progress import Progress
from ...contract.records import FORMAT, InputRecord, RunRecord, SegmentationRecord, StoreLayout
from ...contract.run_store import FIELD, RASTERS, RECORD, SPARE_RECORD, TREES
from ...contract.stored import to_json
from ...core.files import write_json
from ...io.clouds.scan import Scan
from ...io.publishing import link_or_copy
from ...segmentation.registry import method_type
from .boundary import plot_boundary
from .colours import ColourSource
from .earlier import EarlierWork
from .edge import FRINGE, parted_at, settle_edge
from .finding import StoreBuilder
from .run import Run
from .surfaces import SurfaceWriter
from .truth import TruthSource


class PlotFinder:
    """Making one reads all that the user gave, so that bad input is refused before the long work."""

    def __init__(self, job: Segment, scan: Scan, earlier: EarlierWork, progress: Progress) -> None:
        self._job, self._scan, self._earlier, self._progress = job, scan, earlier, progress
        self._builder = StoreBuilder(job, scan, progress)
        self._boundary = plot_boundary(job, scan.frame)
        self._colours = ColourSource(job.image, scan)
        self.truth = TruthSource(job, scan.frame, scan) if isinstance(job, Classify) else None

    def find(self, folder: Path, scratch: Path) -> Run:
        job, builder, boundary = self._job, self._builder, self._boundary
        with self._progress.stage("reading", notice("Reading {name}", name=job.cloud.name), 0.15):
            tiling = builder.read(scratch)
        with closing(tiling):
            if boundary and not boundary.intersects(tiling.bounds):
                raise InputError(
                    "The plot's boundary lies outside {cloud}. Check its coordinates.",
                    cloud=job.cloud,
                )
            self._colours.require_over(boundary or tiling.bounds)
            self._earlier.require_nearby(self._scan, boundary or tiling.bounds)
            if self.truth:
                self.truth.place(boundary or tiling.bounds, job.cloud.stem, job.centre)
            with (
                self._progress.stage("", notice("Finding the ground"), 0.6),
                SurfaceWriter(folder, self._scan.frame, tiling.extent) as surfaces,
            ):
                builder.on_tile = self._progress.timing("rasters")(surfaces.add)
                layout, segmentation = builder.build(folder, boundary and boundary.buffer(FRINGE))
        if boundary:
            layout = parted_at(boundary, layout, renumber=not method_type(job.method).keeps_ids)
        record = _record(job, self._scan, segmentation)
        record.scan_warnings = builder.notices
        run = start_run(folder, record, layout)
        self._earlier.require_same_plot(run)
        return self._matched(run)

    def find_as_in(self, source: Run, folder: Path) -> Run:
        """With the trees of a run that has the same scan and settings."""
        run = copy_of_found(source, folder)
        if self.truth:
            area = self._boundary or run.footprint.envelope
            self.truth.place(area, self._job.cloud.stem, self._job.centre)
        return self._matched(run)

    def _matched(self, run: Run) -> Run:
        doing = notice("Matching the field trees") if self.truth else SILENCE
        with self._progress.stage("matching", doing, 0.65):
            if self.truth:
                with run.fringe_included():
                    self.truth.attach(run, run.folder, self._seen_segmentation(run))
            settle_edge(run)
            self._colours.attach(run)
        return run

    def _seen_segmentation(self, run: Run) -> str | None:
        """Which segmentation bare tree ids can have come from."""
        if self._earlier.run:
            return self._earlier.run.record.segmentation.id
        # With default settings, any earlier run of this cloud had the same trees.
        options = SegmentOptions.from_job(self._job, language=None)
        defaults = options == SegmentOptions() and not self._boundary
        same_ids = defaults or method_type(self._job.method).keeps_ids
        return run.record.segmentation.id if same_ids else None


def start_run(folder: Path, record: RunRecord, layout: StoreLayout) -> Run:
    write_json(folder / RECORD, to_json(record))
    write_journal(folder, record.id, [])
    return Run(folder, layout=layout)


def copy_of_found(source: Run, folder: Path) -> Run:
    """A new run with the source's trees, but without its truth, its model or its edits."""
    own = [Path(name).name for name in (FIELD, SPARE_RECORD, TREES)]
    store = Path(TREES).parent
    shutil.copytree(
        source.folder / store,
        folder / store,
        ignore=shutil.ignore_patterns(*own),
        copy_function=lambda old, new: link_or_copy(Path(old), Path(new)),
    )
    for name in RASTERS.values():
        link_or_copy(source.folder / name, folder / name)
    record = replace(
        source.record,
        id=_new_id(),
        model=None,
        device=None,
        warnings=[],
        field_species=[],
        unplaced_labels=[],
        unplaced_edits=[],
        points_behind=False,
    )
    trees, fringe = (
        [replace(tree, prediction=None) for tree in part]
        for part in (source.layout.trees, source.layout.fringe)
    )
    return start_run(folder, record, replace(source.layout, trees=trees, fringe=fringe))


def _record(job: Segment, scan: Scan, segmentation: SegmentationRecord) -> RunRecord:
    georeference = scan.frame.georeference
    return RunRecord(
        format=FORMAT,
        silvakey=__version__,
        id=_new_id(),
        command=job.command(),
        input=InputRecord(
            file=str(job.cloud),
            sha256=scan.checksum,
            points=len(scan),
            epsg=georeference.epsg,
            crs=georeference.crs.name if georeference.crs else None,
            xy_unit=georeference.xy_unit,
        ),
        simulated=scan.simulated,
        model=None,
        device=None,
        parameters=job.as_json(),
        segmentation=segmentation,
    )


def _new_id() -> str:
    return uuid.uuid4().hex[:12]
