"""The papers' networks on Vercors with clusters left out, from scratch and pretrained."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold

from ..classification import registry
from ..classification.devices import choose_device
from ..classification.model import in_batches
from ..classification.sample import TreeSample
from ..contract.jobs.models import TrainingOptions
from ..core.files import cache_folder, digest
from ..training.loop import Lesson, train_network
from ..training.settings import Plan, make_plan
from ..workflows.plot.samples import samples_of
from .figure import Figure, Setting
from .pretraining import pretrain
from .vercors import Survey

_FOLDS = 3
_SHARED = {
    "recipe": "whole-tree",
    "preset": "silvakey",
    "points": "128",
    "loss": "cross-entropy",
    "batch": "32",
}
_TRAININGS = {
    "stft-kan-lite": {"epochs": "200"},
    "ms-dgcnn-plus-plus": {"epochs": "60", "precision": "bfloat16"},
    "fa-ctnet": {"epochs": "30", "precision": "bfloat16", "learning_rate": "0.001"},
}
_PRETRAINING_EPOCHS = {"stft-kan-lite": 10, "ms-dgcnn-plus-plus": 4, "fa-ctnet": 2}
_TREES_FOR_THE_CURVE = 8


@dataclass(frozen=True)
class FoundTrees:
    samples: list[TreeSample]
    species: NDArray[np.str_]  # of a living close pair, else empty
    clusters: NDArray[np.str_]


def measure(setting: Setting) -> Iterator[Figure]:
    trees = found_trees(Survey.of(setting))
    counts = np.unique(trees.species[trees.species != ""], return_counts=True)[1]
    yield Figure(f"Vercors, {counts.sum()} close pairs", counts.max() / counts.sum(), "commonest")
    device = choose_device(setting.device).torch
    checkpoints = cache_folder("papers")  # this takes hours, so a stopped run must carry on
    for name, changes in _TRAININGS.items():
        plan = plan_of(name, changes)
        for epochs in (0, _PRETRAINING_EPOCHS[name]):
            what = f"{name} on Vercors{', pretrained' if epochs else ''}"
            unseen, learnt = by_cluster(trees, plan, epochs, device, checkpoints)
            yield Figure(what, unseen, "accuracy")
            yield Figure(what, learnt, "accuracy on the last epoch's training trees")
    shutil.rmtree(checkpoints)


def plan_of(name: str, changes: dict[str, str]) -> Plan:
    return make_plan(name, TrainingOptions(trees=Path()), _SHARED | changes)


def found_trees(survey: Survey) -> FoundTrees:
    paired = {(entry.plot, entry.tree_id): entry.species for entry in survey.close_pairs}
    found = [(run.folder.name, tree.id) for run in survey.runs for tree in run.standing]
    return FoundTrees(
        [sample for run in survey.runs for sample in samples_of(run, run.standing)],
        np.array([paired.get(tree, "") for tree in found]),
        np.array([survey.clusters[plot] for plot, _ in found]),
    )


def by_cluster(
    trees: FoundTrees, plan: Plan, pretraining: int, device: torch.device, checkpoints: Path
) -> tuple[float, float]:
    """The last epoch's accuracy on the left-out trees, and on its own.

    A fold's clusters take no part in pretraining either.
    """
    views = torch.from_numpy(np.stack([plan.recipe.prepare(tree) for tree in trees.samples]))
    names, numbers = np.unique(trees.species, return_inverse=True)
    labels = torch.from_numpy(numbers) - 1  # the empty name sorts first
    classes = len(names) - 1
    right, learnt = [], []
    for split in GroupKFold(_FOLDS).split(numbers, groups=trees.clusters):
        others, fold = map(torch.from_numpy, split)
        training = others[labels[others] >= 0]
        scored = fold[labels[fold] >= 0]
        torch.manual_seed(plan.seed)
        network = registry.build(plan.architecture, classes, plan.recipe.channels, plan.options)
        network.to(device)
        lesson = Lesson(views, labels, training, training[:_TREES_FOR_THE_CURVE], classes)
        points = sha256(views[training].numpy().tobytes()).hexdigest()
        key = digest(plan.identity(), pretraining, points, device.type)
        checkpoint = checkpoints / f"{key}.pt"
        if pretraining and not checkpoint.exists():
            pretrain(network, views[others], replace(plan.settings, epochs=pretraining))
        curve = train_network(
            network, lesson, plan.settings, plan.seed, checkpoint, lambda *_: None
        )
        learnt.append(curve[-1]["accuracy"])
        logits = in_batches(network, views[scored].flatten(0, 1), device)
        right.append(logits.unflatten(0, (len(scored), -1)).mean(1).argmax(1) == labels[scored])
    return float(torch.cat(right).float().mean()), float(np.mean(learnt))
