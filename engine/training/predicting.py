"""Naming a set of single trees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..field.own_codes import species_names
from ..jobs.answers import Naming
from ..jobs.model_jobs import Evaluate, Predict
from ..jobs.progress import Progress
from ..models.loading import load_for_naming
from .datasets import TreeEntry, read_tree_set
from .prepared import TreeReader

COLUMNS = ("file", "species", "confidence", "best_guess", "second_guess", "flags")


@dataclass(frozen=True)
class NamedTrees:
    entries: list[TreeEntry]
    namings: list[Naming]
    model: dict[str, Any]
    warnings: list[str]
    simulated: bool


def name_tree_set(job: Predict | Evaluate, progress: Progress, labelled: bool) -> NamedTrees:
    names = species_names(job.species_codes)
    trees, reader = read_tree_set(job.trees, names, labelled), TreeReader()
    with progress.stage("model", "Loading the model", 0.05):
        model = load_for_naming(job.model, job.device, job.species, names)
    namings: list[Naming] = []
    with progress.stage("naming", f"Naming {len(trees.entries)} trees", 0.95):
        for naming in model.namer.name(map(reader.read, trees.entries)):
            namings.append(naming)
            progress.advance(len(namings) / len(trees.entries))
    return NamedTrees(
        trees.entries, namings, model.description, trees.warnings + model.warnings, reader.simulated
    )


def prediction_row(entry: TreeEntry, naming: Naming) -> dict[str, Any]:
    flags = " ".join([*naming.doubts, *["trained_on"] * naming.trained_on])
    values = (
        entry.name,
        naming.species,
        naming.confidence,
        naming.best_guess,
        naming.second_guess,
        flags,
    )
    return dict(zip(COLUMNS, values, strict=True))
