"""The dock's split, by a count or by a line."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Split
from ..runs.reshaping import split_by_count, split_off
from ..runs.reviewing import current_namer
from ..runs.run import Run


def run(job: Split, progress: Progress) -> Result:
    stored = Run(job.run)
    if job.points:
        ids = split_off(stored, job.tree, list(job.points), current_namer(stored))
    else:
        ids = split_by_count(stored, job.tree, job.count, current_namer(stored))
    return Result("", records=[{"trees": ids}])
