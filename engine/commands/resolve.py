"""The dock's "Add a species"."""

from __future__ import annotations

from ..field.species import label_name
from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Resolve


def run(job: Resolve, progress: Progress) -> Result:
    return Result(label_name(job.name))
