"""`silvakey score`."""

from __future__ import annotations

from pathlib import Path

import shapely

from ..clouds.scan import Scan, open_scan
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.plot_jobs import OnePlotSheet, Score
from ..jobs.progress import Progress
from ..runs.outputs import FILES, RUN, republish
from ..runs.publishing import publishing
from ..runs.run import Run
from ..runs.scoring import TruthSource
from ..survey.merging import refresh_survey_of


def run(job: Score, progress: Progress) -> Result:
    Run(job.run)  # what is no run gets its own message, and no lock
    with publishing(job.run, RUN, [job.field, job.plots, job.species_codes]) as publication:
        stored = Run(job.run)
        points = open_scan(job.run / FILES["points"])
        truth = TruthSource(job, Scan(points.path, points.files, stored.frame))
        if not truth:
            raise InputError("Give a field sheet, or the dimensions that hold the truth.")
        parameters = stored.record["parameters"]
        with progress.stage("", "Matching the field trees", 0.5):
            area = stored.boundary or shapely.envelope(stored.footprint)
            truth.place(area, Path(stored.record["input"]["file"]).stem, parameters["centre"])
            truth.attach(stored, publication.staging, stored.record["segmentation"]["id"])
        parameters |= OnePlotSheet.from_job(job).as_json()
        with progress.stage("", "Writing the results", 1):
            result = republish(stored, publication)
    refresh_survey_of(job.run)
    return result
