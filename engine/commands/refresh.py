"""`silvakey refresh`."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Refresh
from ..jobs.run_store import SURVEY
from ..runs.outputs import refresh
from ..survey.merging import refresh_survey, refresh_survey_of


def run(job: Refresh, progress: Progress) -> Result:
    with progress.stage("", "Updating the layers and the report", 1):
        if (job.run / SURVEY).is_file():
            return refresh_survey(job.run)
        result = refresh(job.run)
        refresh_survey_of(job.run)
    return result
