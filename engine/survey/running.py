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
from .clipping import named_boundaries, write_clips
from .merging import FILES, merge_survey
from .planning import CHECK_COLUMNS, Plot, inspect_plot, pair_with_sheet, plots_in_folder
from .state import KIND, is_current, read_state, write_state
from .workers import Workers, default_workers, start_workers

# These say where and how fast, or name a file whose content is compared instead.
_NO_SAY_IN_THE_RESULT = (
    *("folder", "out", "workers", "scheduler", "dry_run", "device"),
    *("model", "field", "plots", "boundaries", "species_codes"),
)
_WAIT_FOR_A_DEAD_WORKER = 20.0  # seconds, for its lock on a plot's folder
_UNFINISHED = "It is not done yet. Run the survey again."


def run_survey(job: Batch, progress: Progress) -> Result:
    paths = {name: value.absolute() for name, value in vars(job).items() if isinstance(value, Path)}
    job = Batch.from_job(job, **paths)  # a cluster's workers have another working folder
    inputs = [job.folder, job.field, job.plots, job.boundaries]
    with publishing(job.out, KIND, inputs) as publication:
        survey = Survey(job, publication, progress)
        with start_workers(survey.worker_count(), job.scheduler, publication.scratch) as workers:
            checked = survey.check(workers)
            if job.dry_run:
                return checked
            progress.advance(1, f"The plots:\n{checked.summary}")
            survey.classify(workers)
        return survey.merge()


def classify_plot(job: Classify, made_from: str) -> None:
    """A worker's task."""
    make_run(job, Progress(), made_from, _WAIT_FOR_A_DEAD_WORKER)


class Survey:
    def __init__(self, job: Batch, publication: Publication, progress: Progress) -> None:
        publication.require_free(FILES.values())
        self._job, self._publication, self._progress = job, publication, progress
        self._model = _checked_model(job)
        self._sheet = read_sheet(job.field, job) if job.field else None
        self._state = read_state(job.out)
        with progress.stage("", "Looking for the plots", 0.05):
            plots = self._clip(job.boundaries) if job.boundaries else plots_in_folder(job)
        self._plots = {plot.name: plot for plot in plots}

    def worker_count(self) -> int:
        largest = max(plot.most_points for plot in self._plots.values())
        count = self._job.workers or default_workers(min(self._job.tile_points, largest))
        return min(count, len(self._plots))

    def check(self, workers: Workers) -> Result:
        """Inspect the files that are new, and pair every plot with the sheet."""
        job, plots = self._job, self._plots
        keys = {name: fingerprint(p.checksum, job.crs, __version__) for name, p in plots.items()}
        for name, plot in plots.items():
            plot.facts = self._state["checks"].get(keys[name], {})

        def report() -> None:
            self._progress.advance(sum(bool(plot.facts) for plot in plots.values()) / len(plots))

        with self._progress.stage("", f"Checking {len(plots)} plots", 0.15):
            tasks = {name: (plot.cloud, job.crs) for name, plot in plots.items() if not plot.facts}
            for name, (facts, failure) in workers.run(inspect_plot, tasks, report):
                plots[name].facts = facts or {"readable": False, "problems": [failure]}
            for plot in plots.values():
                plot.problems = list(plot.facts["problems"])
                plot.failure = "" if plot.facts["readable"] else plot.problems[0]
                if self._sheet and not plot.failure:
                    pair_with_sheet(plot, self._sheet, job)
        self._state["checks"] = {keys[n]: p.facts for n, p in plots.items() if p.facts["readable"]}
        rows = [plot.check_row(job.method) for plot in plots.values()]
        failed = [f"Plot {name}: {plot.failure}" for name, plot in plots.items() if plot.failure]
        return Result(text_table(shown_table(rows, CHECK_COLUMNS)), records=rows, failed=failed)

    def classify(self, workers: Workers) -> None:
        """The plots whose folder is missing or outdated, the largest first."""
        sound = [plot for plot in self._plots.values() if not plot.failure]
        left = [p for p in sound if not is_current(self._job.out / p.name, self._made_from(p))]
        left.sort(key=lambda plot: -plot.facts["points"])
        tasks = {plot.name: (self._job_for(plot), self._made_from(plot)) for plot in left}
        self._stage_state(unfinished=list(tasks))
        self._publication.commit(keep_others=True)

        progress, began = self._progress, time.monotonic()
        total, done = sum(plot.facts["points"] for plot in left), 0
        with progress.stage("", f"{len(left)} of {len(sound)} plots need work", 0.95):
            outcomes = workers.run(classify_plot, tasks, lambda: progress.advance(done / total))
            for number, (name, (_, failure)) in enumerate(outcomes, start=1):
                self._plots[name].failure = failure
                done += self._plots[name].facts["points"]
                seconds = (time.monotonic() - began) * (total - done) / done
                text = f"Plot {name} {'failed' if failure else 'is done'}; {number} of {len(left)}"
                progress.advance(done / total, f"{text}, about {_duration(seconds)} left")

    def merge(self) -> Result:
        done = [plot for plot in self._plots.values() if not plot.failure]
        with self._progress.stage("", "Merging the plots", 1):
            for folder in (self._job.out / plot.name for plot in done):
                if Run(folder).is_stale:
                    refresh(folder)
            self._stage_state(unfinished=[])
            result = merge_survey(self._publication, self._state["plots"])
        unscored = [plot.name for plot in done if self._sheet and not plot.field_trees]
        warnings = [f"Plot {name} has no trees on the field sheet." for name in unscored]
        return replace(result, warnings=result.warnings + warnings)

    def _job_for(self, plot: Plot) -> Classify:
        return Classify.from_job(
            self._job,
            cloud=plot.cloud,
            out=self._job.out / plot.name,
            model=self._model["source"],
            boundary=plot.boundary,
            field=self._job.field if plot.field_trees else None,
        )

    def _made_from(self, plot: Plot) -> str:
        """Changes whenever the plot's result would."""
        job = self._job
        return fingerprint(
            __version__,
            {name: v for name, v in job.as_json().items() if name not in _NO_SAY_IN_THE_RESULT},
            self._model["sha256"],
            job.species_codes and checksum(job.species_codes),
            plot.checksum,
            plot.truth,
            plot.outline,
        )

    def _stage_state(self, unfinished: list[str]) -> None:
        self._state["plots"] = {
            name: _UNFINISHED if name in unfinished else plot.failure
            for name, plot in self._plots.items()
        }
        write_state(self._publication.staging, self._state)

    def _clip(self, layer: Path) -> list[Plot]:
        job, staging = self._job, self._publication.staging
        scan = open_scan(job.folder, job.crs)
        outlines = {each.name: each.shape for each in named_boundaries(layer, scan.frame)}
        sums = [checksum(file.path) for file in scan.files]
        made_from = fingerprint(sums, {name: s.wkt for name, s in outlines.items()}, job.crs)
        folder = job.out / "clips"
        whole = all((folder / f"{name}.laz").exists() for name in outlines)
        if self._state["clips"] != made_from or not whole:
            write_clips(scan, outlines, staging / "clips", self._progress.advance)
            self._state["clips"] = made_from
            if job.dry_run:
                folder = staging / "clips"
            else:
                write_state(staging, self._state)
                self._publication.commit(keep_others=True)
        return [
            Plot(name, folder / f"{name}.laz", folder / f"{name}.gpkg", shape.wkt)
            for name, shape in outlines.items()
        ]


def _checked_model(job: Batch) -> dict[str, Any]:
    from ..models.loading import load_for_naming

    # On a cluster, the card is the workers' and not this machine's.
    device = "cpu" if job.scheduler or job.device == "auto" else job.device
    names = species_names(job.species_codes)
    return load_for_naming(job.model, device, job.species, names).description


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
