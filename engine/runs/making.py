"""A whole run: from a cloud to a published folder."""

from __future__ import annotations

import uuid
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import __version__
from ..clouds.scan import Scan, open_scan
from ..clouds.tiling import Tiling
from ..field.own_codes import species_names
from ..files import checksum, fingerprint, write_json
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.journal import read_journal, start_journal
from ..jobs.plot_jobs import Classify, Segment, SegmentOptions
from ..jobs.progress import Progress
from ..jobs.run_store import FIELD, FORMAT, JOURNAL, RECORD
from ..segment.boundary import plot_boundary
from ..segment.choice import method_for
from .building import StoreBuilder
from .carrying import carry_edits
from .outputs import FILES, RUN, result_of, write_outputs, write_record
from .publishing import Publication, publishing
from .run import Run
from .scoring import TruthSource

if TYPE_CHECKING:
    from ..models.loading import LoadedModel


def make_run(job: Segment, progress: Progress, made_from: str = "", wait: float = 0) -> Result:
    """A survey notes what it `made_from`, to know later whether the run is still current."""
    inputs = [
        value for name, value in vars(job).items() if isinstance(value, Path) and name != "out"
    ]
    scan = open_scan(job.cloud, job.crs)
    with publishing(
        job.out, RUN, [*inputs, *(file.path for file in scan.files)], wait
    ) as publication:
        return fill_run(job, scan, publication, progress, made_from=made_from)


def fill_run(
    job: Segment,
    scan: Scan,
    publication: Publication,
    progress: Progress,
    shown: Segment | None = None,
    made_from: str = "",
) -> Result:
    """Stage the run and commit it. `shown` is the job to record, if that differs."""
    publication.require_free(FILES.values())
    staging, folder = publication.staging, publication.folder
    earlier = Run(folder) if (folder / RECORD).exists() else None
    method, boundary = method_for(job, scan), plot_boundary(job, scan.frame)
    truth = TruthSource(job, scan) if isinstance(job, Classify) else None
    with progress.stage("model", "Loading the model" if truth is not None else "Starting", 0.05):
        model = _load_model(job) if isinstance(job, Classify) else None
    namer = model.namer if model else None

    with progress.stage("reading", f"Reading {job.cloud.name}", 0.15):
        tiling = Tiling(scan, job.tile_points, publication.scratch, progress.advance)
    with closing(tiling):
        if boundary and not boundary.intersects(tiling.bounds):
            raise InputError(
                f"The plot's boundary lies outside {job.cloud}. Check its coordinates."
            )
        if truth:
            truth.place(boundary or tiling.bounds, job.cloud.stem, job.centre)
        with progress.stage("", "Finding the ground", 0.85):
            builder = StoreBuilder(scan, tiling, method, job.min_height, boundary, namer, progress)
            builder.build(staging)
    record = _record(shown or job, scan, builder, model) | {"made_from": made_from}
    write_json(staging / RECORD, record)
    start_journal(staging / JOURNAL, record["id"], [])
    run = Run(staging)

    with progress.stage("matching", "Matching the field trees" if truth else "", 0.9):
        if truth:
            truth.attach(run, staging, _seen_segmentation(job, run, earlier))
        if earlier:
            earlier.reload()
            run.record["unplaced_labels"] = carry_edits(earlier, run, namer)
    with progress.stage("writing", "Writing the results", 0.99):
        scores = write_outputs(run, scan, staging)
    run.record["seconds"] = progress.seconds
    write_record(run, staging)
    if earlier and read_journal(folder / JOURNAL) != earlier.journal:
        raise InputError(f"{folder} was edited during this run, and stays as it is. Run again.")
    publication.commit(keep_others=True, drop=() if run.truth else (FILES["matches"], FIELD))
    return result_of(run, scores, folder)


def _load_model(job: Classify) -> LoadedModel:
    from ..models.loading import load_for_naming  # so that `segment` never waits for torch

    return load_for_naming(job.model, job.device, job.species, species_names(job.species_codes))


def _record(
    job: Segment, scan: Scan, builder: StoreBuilder, model: LoadedModel | None
) -> dict[str, Any]:
    sums = [checksum(file.path) for file in scan.files]
    shapes = [(tree.id, tree.points, tree.top) for tree in builder.trees.values()]
    georeference = scan.frame.georeference
    return {
        "format": FORMAT,
        "silvakey": __version__,
        "id": uuid.uuid4().hex[:12],
        "command": job.command(),
        "input": {
            "file": str(job.cloud),
            "sha256": sums[0] if len(sums) == 1 else fingerprint(sums),
            "points": len(scan),
            "epsg": georeference.epsg,
            "crs": georeference.crs and georeference.crs.name,
            "xy_unit": georeference.xy_unit,
        },
        "simulated": scan.simulated,
        "model": model and model.description,
        "device": model and str(model.namer.model.device),
        "parameters": job.as_json() | {"method": builder.parameters["method"]},
        # Beginning with a letter, the id survives a spreadsheet as text.
        "segmentation": {"id": "s" + fingerprint(shapes)[:7], **builder.parameters},
        "warnings": model.warnings if model else [],
        "field_species": [],
        "unplaced_labels": [],
    }


def _seen_segmentation(job: Segment, run: Run, earlier: Run | None) -> str | None:
    """Which segmentation bare tree ids can have come from."""
    if earlier:
        return str(earlier.record["segmentation"]["id"])
    # With default settings, any earlier run of this cloud had the same trees.
    defaults = SegmentOptions.from_job(job) == SegmentOptions() and not (job.boundary or job.radius)
    return run.record["segmentation"]["id"] if defaults or job.method == "existing" else None
