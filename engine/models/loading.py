"""A model made ready for a job, and kept for the next one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from ..field.species import SpeciesNames
from ..files import checksum
from ..jobs.cards import read_header
from ..jobs.errors import InputError, listing
from .devices import choose_device
from .model import Model
from .naming import Namer
from .store import locate, read_model


@dataclass(frozen=True)
class LoadedModel:
    namer: Namer
    description: dict[str, Any]  # for a run's record
    warnings: list[str]


def load_for_naming(
    model: str, device: str, site_species: Sequence[str] = (), names: SpeciesNames | None = None
) -> LoadedModel:
    chosen, path = choose_device(device), locate(model).absolute()
    read_header(path)  # what is no model is refused before all of it is read
    digest = checksum(path)
    loaded = _read_once(path, digest, chosen.torch)
    site = _site_species(site_species, loaded, names or SpeciesNames())
    description = {
        "name": loaded.name,
        "source": model if model == loaded.name else str(path),
        "sha256": digest,
        "architecture": loaded.blueprint.architecture,
        "recipe": loaded.recipe.name,
        "species": loaded.species,
        "site_species": site,
        "card": asdict(loaded.card),
        "device": str(chosen),
    }
    lacking = [species for species in site if species not in loaded.species]
    warning = (
        f"{loaded.name} does not know {listing(lacking)}, and will miss or misname those trees."
    )
    return LoadedModel(Namer(loaded, site), description, [warning] * bool(lacking))


@lru_cache(maxsize=2)
def _read_once(path: Path, digest: str, device: torch.device) -> Model:
    """A batch's worker and the dock's engine then load a model once, until its file changes."""
    return read_model(path).to(device)


def _site_species(written: Sequence[str], model: Model, names: SpeciesNames) -> list[str]:
    species = []
    for name in (part.strip() for each in written for part in each.split(",") if part.strip()):
        resolved = names.resolve(name)
        if name not in model.species and resolved.name is None:
            raise InputError(
                f"Among the site's species, {resolved}. Give its scientific name, in quotes."
            )
        species.append(name if name in model.species else resolved.name or name)
    return species
