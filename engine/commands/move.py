"""The dock's lasso."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Move
from ..runs.reshaping import move
from ..runs.reviewing import current_namer
from ..runs.run import Run


def run(job: Move, progress: Progress) -> Result:
    stored = Run(job.run)
    ids = move(stored, job.tree, list(job.points), job.to, current_namer(stored))
    return Result("", records=[{"trees": ids}])
