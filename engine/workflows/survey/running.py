"""A survey from its check to its merged results."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from .... import __version__
from ...contract.errors import InputError
from ...contract.jobs.plots import Batch, Classify
from ...contract.jobs.segment_options import SegmentOptions
from ...contract.journal import has_edits
from ...contract.model_choices import LEARN, LEARNT_FILE, NO_MODEL
from ...contract.notices import Notice, notice, verbatim
from ...contract.outcome import Outcome
from ...contract.progress import Progress
from ...contract.stored import to_json
from ...contract.wording import Wording
from ...core.files import checksum, digest
from ...field.sheet import read_sheet
from ...io.publishing import Publication, publishing
from ...outputs.experiment_page import shown_table, text_table
from ..plot.edge import settle_edge
from ..plot.inventorying import InventorySource
from ..plot.models import job_model
from ..plot.opening import open_plot_scan
from ..plot.run import Run
from ..plot.teaching import learn_model, nothing_to_learn_from
from ..plot.truth import judged_together
from ..plot.writing import is_behind, refresh
from ..tools.inspection import inspect_cloud
from .calibrating import Placed, calibrated_settings
from .clipping import clipped_plots
from .merging import FILES, merge_survey
from .planning import CHECK_COLUMNS, Plot, pair_with_sheet, plots_in_folder
from .provenance import Provenances
from .state import KIND, PlotState, has_found, is_current, read_state, write_state
from .tasks import find_plot, finish_plot
from .workers import Workers, default_workers, start_workers

_FOUND = (
    ".silvakey-found"  # plots that are matched but not yet named; a killed survey resumes there
)
_UNFINISHED = notice("It is not done yet. Run the survey again.")


def run_survey(job: Batch, progress: Progress) -> Outcome:
    paths = {name: value.absolute() for name, value in vars(job).items() if isinstance(value, Path)}
    job = Batch.from_job(job, **paths)  # a cluster's workers have another working folder
    inputs = [job.folder, job.field, job.plots, job.boundaries, job.stands, job.form_factors]
    with publishing(job.out, KIND, inputs) as publication:
        survey = Survey(job, publication, progress)
        with start_workers(survey.worker_count(), job.scheduler, job.out, _modules(job)) as workers:
            survey.check_model()
            checked = survey.check(workers)
            if job.dry_run:
                return checked
            progress.advance(1, notice("The plots:\n{table}", table=checked.summary))
            runs = survey.find(workers)
            if job.model == LEARN:
                survey.learn(runs)
            survey.finish(workers, runs)
        return survey.merge()


def _modules(job: Batch) -> list[str]:
    """What the workers may import while this process still checks the model."""
    loading = resolve_name("...classification.loading", __package__)
    return [find_plot.__module__, *([] if job.model == NO_MODEL else [loading])]


class Survey:
    def __init__(self, job: Batch, publication: Publication, progress: Progress) -> None:
        publication.require_free([*FILES.values(), *([LEARNT_FILE] if job.model == LEARN else [])])
        self._job, self._publication, self._progress = job, publication, progress
        self._model, self._model_checksum = NO_MODEL, ""
        self._sheet = read_sheet(job.field, job) if job.field else None
        self._inventory = InventorySource(job, self._sheet.plots if self._sheet else ())
        self._placed: Placed = {}
        self._state = read_state(job.out)
        self._provenances = Provenances(job)
        with progress.stage("", notice("Looking for the plots"), 0.03):
            if job.boundaries:
                self.check_model()  # cutting the cloud takes long
                plots = clipped_plots(job, job.boundaries, publication, self._state, progress)
            else:
                plots = plots_in_folder(job)
        self._plots = {plot.name: plot for plot in plots}
        labelled = any(has_edits(job.out / name) for name in self._plots)
        if job.model == LEARN and not (job.field or job.truth_id or labelled):
            raise InputError(nothing_to_learn_from())

    def check_model(self) -> None:
        job = self._job
        if job.model not in (LEARN, NO_MODEL) and not self._model_checksum:
            # On a cluster, the card is the workers' and not this machine's.
            device = "cpu" if job.scheduler or job.device == "auto" else None
            with self._progress.stage("", notice("Loading the model"), 0.1):
                record = job_model(job, device, self._progress.advance).record
            self._model, self._model_checksum = record.source, record.sha256

    def worker_count(self) -> int:
        largest = max(plot.most_points for plot in self._plots.values())
        count = self._job.workers or default_workers(min(self._job.tile_points, largest))
        return min(count, len(self._plots))

    def check(self, workers: Workers) -> Outcome:
        """Inspect the files that are new, and pair every plot with the sheet."""
        job, plots = self._job, self._plots
        options = SegmentOptions.from_job(job, language=None)
        keys = {
            name: digest(p.checksum, options.as_json(), __version__) for name, p in plots.items()
        }
        for name, plot in plots.items():
            plot.facts = self._state.checks.get(keys[name])

        def report() -> None:
            self._progress.advance(sum(bool(plot.facts) for plot in plots.values()) / len(plots))

        with self._progress.stage("", notice("Checking {count} plots", count=len(plots)), 0.1):
            tasks = {name: (plot.cloud, options) for name, plot in plots.items() if not plot.facts}
            for name, (facts, failure) in workers.run(inspect_cloud, tasks, report):
                plots[name].facts = facts
                plots[name].failure = failure
            for plot in plots.values():
                plot.problems = list(plot.facts.problems) if plot.facts else []
                if not plot.points:
                    plot.failure = plot.failure or plot.problems[0]
                elif self._sheet:
                    pair_with_sheet(plot, self._sheet, job)
        if sound := self._sound():
            self._inventory.stands_in(open_plot_scan(sound[0].cloud, job).frame)
        self._state.checks = {keys[n]: p.facts for n, p in plots.items() if p.facts and p.points}
        rows = [plot.check_row(job.method) for plot in plots.values()]
        table = shown_table(to_json(rows, Wording(job.language or "en")), CHECK_COLUMNS)
        failed = [
            notice("Plot {name}: {cause}", name=name, cause=plot.failure)
            for name, plot in plots.items()
            if plot.failure
        ]
        return Outcome(verbatim(text_table(table)), records=rows, failed=failed)

    def find(self, workers: Workers) -> dict[str, Run]:
        """Every sound plot's matched trees, with the sheets judged together."""
        sources, tasks = {}, {}
        for plot in self._sound():
            provenance = self._provenances.of(plot)
            published, found = self._job.out / plot.name, self._job.out / _FOUND / plot.name
            sources[plot.name] = published if has_found(published, provenance) else found
            if sources[plot.name] == found:
                tasks[plot.name] = self._job_for(plot, self._job.model), found, provenance
        self._commit_state(unfinished=tasks)
        doing = notice("Finding the trees of {count} plots", count=len(tasks))
        self._work(workers, find_plot, tasks, doing, 0.55)
        runs = {plot.name: Run(sources[plot.name]) for plot in self._sound()}
        for run, truth in zip(runs.values(), judged_together(list(runs.values())), strict=True):
            run.truth = truth
            settle_edge(run)
        return runs

    def learn(self, runs: Mapping[str, Run]) -> None:
        path, state = self._job.out / LEARNT_FILE, self._state
        learnt_from = self._provenances.of_learning(runs)
        if state.learnt_from != learnt_from or not self._publication.is_as_written(LEARNT_FILE):
            staged = self._publication.staging / LEARNT_FILE
            learnt, state.warnings = learn_model(
                list(runs.values()), staged, self._progress, until=0.7
            )
            if not learnt:
                return
            state.learnt_from = learnt_from
            write_state(self._publication.staging, state)
            self._publication.commit(keep_others=True)
        self._model, self._model_checksum = str(path), checksum(path)

    def finish(self, workers: Workers, runs: Mapping[str, Run]) -> None:
        """Name and publish the plots whose folder is missing or outdated."""
        place = self._inventory.of_survey_plot
        self._placed = {name: place(run, name) for name, run in runs.items()}
        settings: Placed = {}
        tasks = {}
        for plot in self._sound():
            run = runs[plot.name]
            made_from = self._provenances.of_result(run, self._model_checksum)
            if not is_current(self._job.out / plot.name, made_from):
                settings = settings or calibrated_settings(runs, self._placed)
                job = self._job_for(plot, self._model)
                tasks[plot.name] = job, run.folder, run.truth, made_from, settings[plot.name]
        if self._job.model != LEARN:
            self._state.learnt_from, self._state.warnings = "", []
        self._commit_state(unfinished=tasks)
        doing = notice("{count} of {plots} plots need work", count=len(tasks), plots=len(runs))
        for about_files in self._work(workers, finish_plot, tasks, doing, 0.95):
            self._publication.notices += about_files or []

    def merge(self) -> Outcome:
        done = [plot for plot in self._plots.values() if not plot.failure]
        with self._progress.stage("", notice("Merging the plots"), 1):
            for folder in (self._job.out / plot.name for plot in done):
                if is_behind(folder):
                    self._publication.notices += refresh(folder).about_files
            self._stage_state(unfinished={})
            outcome = merge_survey(self._publication, self._state, self._job, self._placed)
        shutil.rmtree(self._job.out / _FOUND, ignore_errors=True)
        warnings = list(outcome.warnings)
        if unscored := [plot.name for plot in done if self._sheet and not plot.field_trees]:
            warnings.append(notice("The field sheet has no trees of {plots:30}.", plots=unscored))
        return replace(outcome, warnings=warnings)

    def _sound(self) -> list[Plot]:
        return [plot for plot in self._plots.values() if not plot.failure]

    def _work(
        self,
        workers: Workers,
        task: Callable[..., Any],
        arguments: Mapping[str, tuple[Any, ...]],
        doing: Notice,
        until: float,
    ) -> list[Any]:
        """The largest plots first. One that fails stops no other."""
        sizes = {name: self._plots[name].points for name in arguments}
        ordered = {name: arguments[name] for name in sorted(sizes, key=lambda n: -sizes[n])}
        progress, began, total = self._progress, time.monotonic(), sum(sizes.values())
        results: list[Any] = []
        done = 0
        with progress.stage("", doing, until):
            attempts = workers.run(task, ordered, lambda: progress.advance(done / total))
            for name, (result, failure) in attempts:
                self._plots[name].failure = failure
                results.append(result)
                done += sizes[name]
                seconds = (time.monotonic() - began) * (total - done) / done
                progress.advance(
                    done / total, _news(name, failure, len(results), len(sizes), seconds)
                )
        return results

    def _job_for(self, plot: Plot, model: str) -> Classify:
        return Classify.from_job(
            self._job,
            cloud=plot.cloud,
            out=self._job.out / plot.name,
            model=model,
            report_title=None,
            boundary=plot.boundary,
            field=self._job.field if plot.field_trees else None,
        )

    def _stage_state(self, unfinished: Mapping[str, object]) -> None:
        self._state.plots = {
            name: PlotState(_UNFINISHED if name in unfinished else plot.failure)
            for name, plot in self._plots.items()
        }
        write_state(self._publication.staging, self._state)

    def _commit_state(self, unfinished: Mapping[str, object]) -> None:
        self._stage_state(unfinished)
        self._publication.commit(keep_others=True)


def _news(name: str, failure: Notice | None, number: int, count: int, seconds: float) -> Notice:
    return notice(
        "{news}; {number} of {count}, about {time} left",
        news=notice("Plot {name} failed", name=name)
        if failure
        else notice("Plot {name}", name=name),
        number=number,
        count=count,
        time=f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s",
    )
