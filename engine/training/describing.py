"""What a finished training says about its model: the scores, and the card."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

import numpy as np

from ..jobs.model_jobs import Train
from ..models.model import Card, Model
from ..models.naming import Namer
from ..report.tree_page import score_trees
from .datasets import TreeSet
from .fitting import Fitted
from .holdout import counts_text
from .prepared import PreparedTrees

# Of the validation trees, and of the test trees if there are any.
Scores = dict[str, dict[str, Any]]


def held_out_scores(fitted: Fitted, trees: PreparedTrees, test: PreparedTrees | None) -> Scores:
    namer, validated = Namer(fitted.model), trees[fitted.validated]
    unseen = np.full(1, -1)  # each was named by a member that had not seen it
    namings = [
        namer.answer(logits, 0.0, observed, unseen)
        for logits, observed in zip(fitted.logits, validated.observed, strict=True)
    ]
    parts = {"validation": (validated, namings)}
    if test:
        parts["test"] = test, namer.name_prepared(test.views, test.observed, test.marks)
    return {
        part: score_trees([entry.species for entry in own.entries], answers, trees.species)
        for part, (own, answers) in parts.items()
    }


def make_card(
    job: Train, trees: TreeSet, base: Model | None, simulated: bool, scores: Scores, by_plot: bool
) -> Card:
    figures = {part: _figures(each) for part, each in scores.items()}
    figures["validation"]["split"] = "by plot" if by_plot else "by tree"
    data = f"{'simulated: ' * simulated}{counts_text(trees)}"
    origin = f"adapted from {base.name}" if base else ""
    return Card(
        sensor=job.sensor,
        region=job.region,
        data="; ".join(filter(None, [data, origin, job.credit])),
        licence=job.licence or (base.card.licence if base else ""),
        simulated=simulated,
        command=_command(job),
        scores=figures,
    )


def _figures(scores: dict[str, Any]) -> dict[str, Any]:
    figures = {
        "trees": scores["scored_trees"],
        "accuracy": scores["best_guess"]["overall_accuracy"],
        "balanced_accuracy": scores["best_guess"]["balanced_accuracy"],
        "calibration_error": scores["calibration_error"],
    }
    return {name: value and round(value, 4) for name, value in figures.items()}


def _command(job: Train) -> str:
    """Files go by name alone, since a model is passed on and its trainer's folders are private."""
    words = ["silvakey", "train"]
    for name, described in job.parameters().items():
        value = getattr(job, name)
        if not value or value == described.default or name == "device":
            continue
        if not described.positional:
            words.append("--" + name.rstrip("_").replace("_", "-"))
        if isinstance(value, Path) or name == "from_":
            value = Path(value).name
        words += map(str, value if described.many else [value])
    return shlex.join(words)
