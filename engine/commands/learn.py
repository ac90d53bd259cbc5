"""The dock's Learn button."""

from __future__ import annotations

import uuid
from dataclasses import asdict, replace

import numpy as np

from ..field.species import SpeciesNames
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Learn
from ..jobs.run_store import EDITS, survey_of
from ..models.devices import choose_device
from ..models.model import Card
from ..models.naming import Namer
from ..models.store import save_model
from ..runs.reviewing import current_namer
from ..runs.run import Run
from ..training.adaptation import FOLDS, adapt, adapted_recipe
from ..training.datasets import read_tree_set
from ..training.holdout import counts_text
from ..training.prepared import prepare_trees
from ..training.splits import make_folds


def run(job: Learn, progress: Progress) -> Result:
    stored = Run(job.run)
    labelled = read_tree_set(survey_of(job.run) or job.run, SpeciesNames(), labelled=True)
    labelled = labelled.without_lone_trees()
    if len(labelled.counts()) < 2:
        raise InputError(
            "Label at least two trees each of two species, and ten to learn them well."
        )

    namer = current_namer(stored, as_run=True)
    base = namer.model if namer else None
    with progress.stage("", f"Learning from {counts_text(labelled)}", 0.5):
        trees = prepare_trees(labelled, adapted_recipe(base), progress.advance)
        folds = make_folds(trees.labels, trees.plots, FOLDS, 0)
        fitted = adapt(base, trees, folds, base.device if base else choose_device("cpu").torch)
    figures = {
        "trees": len(trees.entries),
        "accuracy": float(np.mean(fitted.logits.argmax(axis=1) == trees.labels)),
    }
    card = Card(
        data=counts_text(labelled) + (f"; adapted from {base.name}" if base else ""),
        licence=base.card.licence if base else "",
        simulated=trees.simulated,
        scores={"validation": figures},
    )
    file = f"learnt-{uuid.uuid4().hex[:8]}.safetensors"
    save_model(replace(fitted.model, card=card), job.run / EDITS / file)

    unreviewed, namings = [tree for tree in stored.trees.values() if not tree.label], []
    with progress.stage("", "Naming the other trees again", 1):
        for tree, naming in zip(
            unreviewed, Namer(fitted.model).name(map(stored.sample, unreviewed)), strict=True
        ):
            namings.append((tree, naming))
            progress.advance(len(namings) / len(unreviewed))
    stored.reload()  # labelling went on meanwhile, and a tree touched since then stays as it is
    fresh = [
        (tree.id, asdict(naming)) for tree, naming in namings if stored.trees.get(tree.id) == tree
    ]
    learnt = {"file": file, "species": trees.species, **figures}
    stored.edit({"do": "learn", "model": learnt, "namings": fresh})
    return Result("", {"model": str(job.run / EDITS / file)}, [learnt], labelled.warnings)
