"""Every job by its command."""

from __future__ import annotations

from .job import Job
from .model_jobs import Calibrate, Compare, Evaluate, Import, Models, Predict, Simulate, Train, Tune
from .plot_jobs import Batch, Classify, Demo, Inspect, Label, Score, Segment, View
from .review_jobs import Learn, Merge, Move, Preview, Refresh, Resolve, Review, Split
from .tool_jobs import Bench, Doctor


def _by_command(*jobs: type[Job]) -> dict[str, type[Job]]:
    return {job.command(): job for job in jobs}


JOBS = _by_command(
    *(Demo, Inspect, Segment, Classify, Score, Label, Refresh, View, Batch),
    *(Predict, Train, Calibrate, Evaluate, Compare, Tune, Simulate, Models, Import),
    *(Doctor, Bench),
)
# The dock's requests. They are no commands of their own.
DOCK_JOBS = _by_command(Preview, Resolve, Review, Merge, Split, Move, Learn)
