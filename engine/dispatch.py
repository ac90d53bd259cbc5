"""From a job to the workflow that does it, which is imported only then."""

from __future__ import annotations

from dataclasses import replace
from pkgutil import resolve_name

from .contract.jobs.job import Job
from .contract.outcome import Outcome
from .contract.progress import Progress
from .core.last_error import remembering_errors
from .core.process import collecting_less_often, tune_libraries
from .core.remarks import collecting_remarks
from .core.system_errors import explaining_system_errors

_WORKFLOWS = {
    "segment": "workflows.plot.pipeline:make_run",
    "classify": "workflows.plot.pipeline:make_run",
    "demo": "workflows.plot.demo:run",
    "score": "workflows.review.score:run",
    "label": "workflows.review.label:run",
    "refresh": "workflows.review.refresh:run",
    "view": "workflows.review.view:run",
    "preview": "workflows.review.sheet_preview:run",
    "resolve": "workflows.review.label:resolve",
    "review": "workflows.review.queue:run",
    "merge": "workflows.review.repairs:merge_trees",
    "split": "workflows.review.repairs:split_tree",
    "move": "workflows.review.repairs:move_points",
    "learn": "workflows.review.learn:run",
    "crowns": "workflows.review.crown_preview:run",
    "points": "workflows.review.point_copy:run",
    "similar": "workflows.review.looks:similar_trees",
    "batch": "workflows.survey.running:run_survey",
    "export": "workflows.tools.export:run",
    "predict": "workflows.train.predict:run",
    "train": "workflows.train.train:run",
    "calibrate": "workflows.train.calibrate:run",
    "evaluate": "workflows.train.evaluate:run",
    "compare": "workflows.train.compare:run",
    "tune": "workflows.train.tune:run",
    "simulate": "workflows.train.simulate:run",
    "models_import": "workflows.train.models_import:run",
    "inspect": "workflows.tools.inspect:run",
    "models": "workflows.tools.models:run",
    "doctor": "workflows.tools.doctor:run",
    "bench": "benchmarks.bench:run",
}


@collecting_less_often()
def execute(job: Job, progress: Progress) -> Outcome:
    from .workflows.image_model import (
        choose_image_model,  # QGIS imports this module, but no workflow
    )

    tune_libraries()
    folder = getattr(job, "out", None) or getattr(job, "run", "")
    with collecting_remarks() as remarks, remembering_errors(job), explaining_system_errors(folder):
        choose_image_model(job, progress)
        outcome: Outcome = resolve_name(f"{__package__}.{_WORKFLOWS[job.command()]}")(job, progress)
    return replace(outcome, warnings=outcome.warnings + remarks)
