"""`silvakey calibrate`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..field.own_codes import species_names
from ..jobs.errors import InputError, listing
from ..jobs.job import Result
from ..jobs.model_jobs import Calibrate
from ..jobs.progress import Progress
from ..models.store import load_model, require_replaceable, save_model
from ..training.adaptation import recalibrated
from ..training.datasets import read_tree_set
from ..training.prepared import prepare_trees

_FEWEST_TREES = 10


def run(job: Calibrate, progress: Progress) -> Result:
    require_replaceable(job.out)
    model = load_model(job.model, job.device)
    tree_set = read_tree_set(job.trees, species_names(job.species_codes), labelled=True)
    with progress.stage("preparing", "Preparing the trees", 0.7):
        trees = replace(
            prepare_trees(tree_set, model.recipe, progress.advance), species=model.species
        )
    fresh = np.array([not model.learnt_from(marks) for marks in trees.marks])
    usable = np.flatnonzero(fresh & (trees.labels >= 0))
    if len(usable) < _FEWEST_TREES:
        raise InputError(
            f"{job.trees} has {len(usable)} trees of {listing(model.species)} that are new to the "
            f"model, and calibrating needs {_FEWEST_TREES}. For other species, use `train --from`."
        )
    with progress.stage("calibrating", "Calibrating", 1):
        model = recalibrated(model, trees[usable])
    note = f"calibrated on {len(usable)} other trees"
    save_model(replace(model, card=replace(model.card, data=f"{model.card.data}; {note}")), job.out)
    return Result(
        f"{model.name} was {note}, and is {job.out}",
        {"out": str(job.out)},
        warnings=tree_set.warnings,
    )
