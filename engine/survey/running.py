"""A survey from its check to its merged results."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ... import __version__
from ..clouds.scan import open_scan
from ..field.own_codes import species_names
from ..field.sheet import read_sheet
from ..files import checksum, fingerprint
from ..jobs.job import Result
from ..jobs.plot_jobs import Batch, Classify
from ..jobs.progress import Progress
from ..report.experiment_page import shown_table, text_table
from ..runs.making import make_run
from ..runs.outputs import refresh
from ..runs.publishing import Publication, publishing
from ..runs.run import Run
from ..segment.boundary import read_boundaries
from .clipping import folder_name, write_clips
from .merging import FILES, merge_survey
from .planning import (
    CHECK_COLUMNS,
    Plot,
    inspect_plot,
    pair_with_sheet,
    plots_in_folder,
    require_distinct,
)
from .state import KIND, is_current, read_state, write_state
from .workers import Workers, default_workers, start_workers

# They say where and how fast, and not what.
_NO_SAY_IN_THE_RESULT = (
    "folder",
    "out",
    "workers",
    "scheduler",
    "dry_run",
    "device",
    "model",
    "field",
    "plots",
    "boundaries",
    "species_codes",
)
_WAIT_FOR_A_DEAD_WORKER = 20.0  # seconds, for its lock on a plot's folder
_UNFINISHED = "It is not done yet. Run the survey again."


def run_survey(job: Batch, progress: Progress) -> Result:
    paths = {name: value.absolute() for name, value in vars(job).items() if isinstance(value, Path)}
    job = Batch.from_job(job, **paths)  # a cluster's workers have another working folder
    model = _checked_model(job)
    sheet = read_sheet(job.field, job) if job.field else None
    with publishing(
        job.out, KIND, [job.folder, job.field, job.plots, job.boundaries]
    ) as publication:
        publication.require_free(FILES.values())
        state = read_state(job.out)
        with progress.stage("", "Looking for the plots", 0.05):
            plots = (
                _clipped_plots(job, publication, state, progress)
                if job.boundaries
                else plots_in_folder(job)
            )
            sums = {plot.name: _checksum(plot.cloud) for plot in plots}
        count = job.workers or default_workers(min(job.tile_points, max(map(_size, plots))))
        with start_workers(min(count, len(plots)), job.scheduler, publication.scratch) as workers:
            with progress.stage("", f"Checking {len(plots)} plots", 0.15):
                _check(plots, sums, job, state, workers, progress)
                for plot in plots:
                    if sheet and not plot.failure:
                        pair_with_sheet(plot, sheet, job)
            rows = [plot.check_row(job.method) for plot in plots]
            table = text_table(shown_table(rows, CHECK_COLUMNS))
            if job.dry_run:
                return Result(
                    table,
                    records=rows,
                    failed=[f"Plot {p.name}: {p.failure}" for p in plots if p.failure],
                )
            progress.advance(1, f"The plots:\n{table}")

            settings = {k: v for k, v in job.as_json().items() if k not in _NO_SAY_IN_THE_RESULT}
            common = (
                __version__,
                settings,
                model["sha256"],
                job.species_codes and checksum(job.species_codes),
            )
            made_from = {
                p.name: fingerprint(common, sums[p.name], p.truth, p.boundary and state["clips"])
                for p in plots
            }
            left = [
                p
                for p in plots
                if not p.failure and not is_current(job.out / p.name, made_from[p.name])
            ]
            state["plots"] = {p.name: p.failure or _UNFINISHED * (p in left) for p in plots}
            write_state(publication.staging, state)
            publication.commit(keep_others=True)
            with progress.stage("", f"{len(plots) - len(left)} plots need no work", 0.95):
                _classify(left, replace(job, model=model["source"]), made_from, workers, progress)

        with progress.stage("", "Merging the plots", 1):
            state["plots"] = {plot.name: plot.failure for plot in plots}
            for plot in plots:
                if not plot.failure and Run(job.out / plot.name).is_stale:
                    refresh(job.out / plot.name)
            write_state(publication.staging, state)
            result = merge_survey(publication, state["plots"])
    unscored = [
        f"Plot {p.name} has no trees on the field sheet."
        for p in plots
        if sheet and not p.failure and not p.field_trees
    ]
    return replace(result, warnings=result.warnings + unscored)


def classify_plot(job: Classify, made_from: str) -> None:
    """A worker's task."""
    make_run(job, Progress(), made_from, _WAIT_FOR_A_DEAD_WORKER)


def _checked_model(job: Batch) -> dict[str, Any]:
    from ..models.loading import load_for_naming

    # On a cluster, the card is the workers' and not this machine's.
    device = "cpu" if job.scheduler or job.device == "auto" else job.device
    return load_for_naming(
        job.model, device, job.species, species_names(job.species_codes)
    ).description


def _clipped_plots(
    job: Batch, publication: Publication, state: dict[str, Any], progress: Progress
) -> list[Plot]:
    assert job.boundaries is not None
    scan = open_scan(job.folder, job.crs)
    read = read_boundaries(job.boundaries, scan.frame)
    boundaries = [replace(each, name=folder_name(each.name)) for each in read]
    require_distinct(
        [
            (b.name, f"'{r.name}' in {job.boundaries.name}")
            for b, r in zip(boundaries, read, strict=True)
        ]
    )
    made_from = fingerprint(
        [checksum(file.path) for file in scan.files],
        [(b.name, b.shape.wkt) for b in boundaries],
        job.crs,
    )
    folder = job.out / "clips"
    if state["clips"] != made_from or not all(
        (folder / f"{b.name}.laz").exists() for b in boundaries
    ):
        write_clips(scan, boundaries, publication.staging / "clips", progress.advance)
        state["clips"] = made_from
        if job.dry_run:
            folder = publication.staging / "clips"
        else:
            write_state(publication.staging, state)
            publication.commit(keep_others=True)
    return [Plot(b.name, folder / f"{b.name}.laz", folder / f"{b.name}.gpkg") for b in boundaries]


def _check(
    plots: list[Plot],
    sums: dict[str, str],
    job: Batch,
    state: dict[str, Any],
    workers: Workers,
    progress: Progress,
) -> None:
    keys = {plot.name: fingerprint(sums[plot.name], job.crs, __version__) for plot in plots}
    by_name = {plot.name: plot for plot in plots}
    for plot in plots:
        plot.facts = state["checks"].get(keys[plot.name], {})
    tasks = {plot.name: (plot.cloud, job.crs) for plot in plots if not plot.facts}
    for name, (facts, failure) in workers.run(
        inspect_plot,
        tasks,
        lambda: progress.advance(sum(bool(p.facts) for p in plots) / len(plots)),
    ):
        by_name[name].facts = facts or {"readable": False, "problems": [failure]}
    for plot in plots:
        plot.problems = list(plot.facts["problems"])
        plot.failure = "" if plot.facts["readable"] else plot.problems[0]
    state["checks"] = {keys[plot.name]: plot.facts for plot in plots if plot.facts["readable"]}


def _classify(
    plots: list[Plot], job: Batch, made_from: dict[str, str], workers: Workers, progress: Progress
) -> None:
    by_name = {plot.name: plot for plot in sorted(plots, key=lambda plot: -plot.facts["points"])}
    tasks = {
        name: (
            Classify.from_job(
                job,
                cloud=plot.cloud,
                out=job.out / name,
                boundary=plot.boundary,
                field=job.field if plot.field_trees else None,
            ),
            made_from[name],
        )
        for name, plot in by_name.items()
    }
    total, done, began = sum(plot.facts["points"] for plot in plots), 0, time.monotonic()
    outcomes = workers.run(classify_plot, tasks, lambda: progress.advance(done / total))
    for number, (name, (_, failure)) in enumerate(outcomes, start=1):
        by_name[name].failure, done = failure, done + by_name[name].facts["points"]
        seconds = (time.monotonic() - began) * (total - done) / done
        left = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
        progress.advance(
            done / total,
            f"Plot {name} {'failed' if failure else 'is done'}; {number} of {len(plots)}, about {left} left",
        )


def _checksum(path: Path) -> str:
    try:
        return checksum(path)
    except OSError:  # its check will name the cause
        return ""


def _size(plot: Plot) -> int:
    """An upper bound on its points, without opening it: LAZ takes at least two bytes for each."""
    return plot.cloud.stat().st_size // 2 if plot.cloud.exists() else 0
