"""The dock's merge."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Merge
from ..runs.reshaping import merge
from ..runs.reviewing import current_namer
from ..runs.run import Run


def run(job: Merge, progress: Progress) -> Result:
    stored = Run(job.run)
    return Result("", records=[{"trees": merge(stored, list(job.trees), current_namer(stored))}])
