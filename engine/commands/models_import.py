"""`silvakey models import`."""

from __future__ import annotations

from ..field.species import SpeciesNames
from ..jobs.cards import STPCTLS_SPECIES
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.model_jobs import Import
from ..jobs.progress import Progress
from ..models import registry
from ..models.checkpoints import import_checkpoint
from ..models.model import Card
from ..models.store import require_replaceable, save_model
from ..training.settings import architecture_options, parse_pairs


def run(job: Import, progress: Progress) -> Result:
    require_replaceable(job.out)
    species = [SpeciesNames().name_or_written(name) for name in job.species] or list(
        STPCTLS_SPECIES
    )
    if len(set(species)) < len(species):
        raise InputError(f"The species {', '.join(species)} are not all different. List each once.")
    options = architecture_options(
        job.arch, parse_pairs(job.set, registry.default_options(job.arch))
    )
    card = Card(sensor="taken to be terrestrial", data=f"imported from {job.file.name}")
    save_model(import_checkpoint(job.file, job.arch, species, options, card), job.out)
    warning = "An imported model is not calibrated. `silvakey calibrate` does that on your trees."
    return Result(f"The model is {job.out}", {"out": str(job.out)}, warnings=[warning])
