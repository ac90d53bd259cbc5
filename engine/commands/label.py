"""`silvakey label`."""

from __future__ import annotations

from dataclasses import replace

from ..field.species import label_name
from ..jobs.errors import listing
from ..jobs.job import Result
from ..jobs.plot_jobs import Label
from ..jobs.progress import Progress
from ..runs.outputs import refresh
from ..runs.run import Run
from ..survey.merging import refresh_survey_of


def run(job: Label, progress: Progress) -> Result:
    stored = Run(job.run)
    species = job.species if job.species in stored.species() else label_name(job.species)
    stored.label(list(job.tree), species)
    with progress.stage("", "Updating the layers and the report", 1):
        result = refresh(job.run)
        refresh_survey_of(job.run)
    return replace(result, summary=f"Tree {listing(job.tree)}: {species}.", warnings=[])
