"""`silvakey label`."""

from __future__ import annotations

from dataclasses import replace

from ..field.species import SpeciesNames
from ..jobs.answers import NO_SPECIES
from ..jobs.errors import InputError, listing
from ..jobs.job import Result
from ..jobs.plot_jobs import Label
from ..jobs.progress import Progress
from ..runs.outputs import refresh
from ..runs.run import Run
from ..survey.merging import refresh_survey_of


def run(job: Label, progress: Progress) -> Result:
    stored, written = Run(job.run), " ".join(job.species.split())
    resolved, warnings = SpeciesNames().resolve(written), []
    if written.lower() in NO_SPECIES:
        species = written.lower()
    elif written in stored.species() or resolved.name:
        species = written if written in stored.species() else str(resolved.name)
    elif resolved.suggestions or not written:
        raise InputError(f"{resolved}. Give the scientific name.")
    else:
        species, warnings = written, [f"{resolved}, and is kept as written."]
    stored.label(list(job.tree), species)
    with progress.stage("", "Updating the layers and the report", 1):
        result = refresh(job.run)
        refresh_survey_of(job.run)
    return replace(result, summary=f"Tree {listing(job.tree)}: {species}.", warnings=warnings)
