"""`silvakey train`."""

from __future__ import annotations

import base64
import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..files import cache_folder, fingerprint, replacing
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.model_jobs import Train
from ..jobs.progress import Progress
from ..models.devices import choose_device
from ..models.model import Card, Model
from ..models.naming import Namer
from ..models.store import load_model, require_replaceable, save_model
from ..report.figures import learning_curves
from ..report.tree_page import score_trees, write_tree_report
from ..training.adaptation import FOLDS, adapt, adapted_recipe
from ..training.datasets import TreeSet
from ..training.fitting import Fitted, fit_model, validation_folds
from ..training.holdout import counts_text, training_and_test_trees
from ..training.prepared import PreparedTrees, prepare_trees
from ..training.preview import preview
from ..training.settings import make_plan, parse_pairs, settable
from ..training.splits import keeps_plots_together, make_folds

_NO_TEST = (
    "These trees also served to select or calibrate the model. For an independent score, leave "
    "plots out, or use `silvakey compare`."
)


def run(job: Train, progress: Progress) -> Result:
    if bool(job.arch) == bool(job.from_):
        raise InputError("Give either an architecture to train, or a model to adapt.")
    if job.from_ and (job.recipe or job.preset or job.epochs or job.set):
        progress.advance(0, "Adapting has no epochs, recipe or settings; those given are not used")
    page = job.out.with_name(f"{job.out.stem}.report.html")
    require_replaceable(job.out, page)
    device = choose_device(job.device)
    base = load_model(job.from_, job.device) if job.from_ else None
    plan = make_plan(job.arch, job, parse_pairs(job.set, settable(job.arch))) if job.arch else None
    recipe = plan.recipe if plan else adapted_recipe(base)
    tree_set, test_set = training_and_test_trees(job)
    with progress.stage("preparing", f"Preparing {counts_text(tree_set)}", 0.1):
        trees = prepare_trees(tree_set, recipe, progress.advance)
        test = prepare_trees(test_set, recipe, progress.advance) if test_set.entries else None

    picture = None
    with progress.stage("training", f"Training on {device}", 0.95):
        if plan:
            picture = preview(trees, plan.settings.augmentation)
            progress.advance(0, f"The trees and their augmentation are shown in {_save(picture)}")
            folds = validation_folds(trees, plan, job.split)
            fitted = fit_model(trees, plan, folds, device.torch, progress.advance)
        else:
            plots = None if job.split == "tree" else trees.plots
            folds = make_folds(trees.labels, plots, FOLDS, job.seed)
            fitted = adapt(base, trees, folds, device.torch)

    by_plot = keeps_plots_together(folds, trees.plots)
    model, scores = fitted.model, _scores(fitted, trees, test)
    figures = {part: _figures(each) for part, each in scores.items()}
    figures["validation"]["split"] = "by plot" if by_plot else "by tree"
    card = _card(job, tree_set, base, trees.simulated, figures)
    model = replace(model, name=job.out.stem, card=card)
    warnings = tree_set.warnings + [
        "The trees could not be split by plot, so neighbours sit on both sides, and the "
        "validation accuracy is likely too high."
    ] * (job.split == "plot" and not by_plot)

    job.out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(page) as scratch:
        write_tree_report(
            scratch,
            scores.get("test", scores["validation"]),
            model.species,
            kind="Training report",
            title=model.name,
            what="test trees" if test else "validation trees" if plan else "cross-validated trees",
            caveat="" if test else _NO_TEST,
            curves=learning_curves({job.arch or "": fitted.curves}),
            preview=picture,
            model={"name": model.name, "species": model.species, "card": asdict(card)},
            warnings=warnings,
            simulated=trees.simulated,
        )
        save_model(model, job.out)
    fitted.discard_checkpoints()
    names = {"validation": "Validation" if plan else "Cross-validated", "test": "Test"}
    lines = [
        f"{names[part]} accuracy: {f['accuracy']:.1%} on {f['trees']} trees."
        for part, f in figures.items()
        if f["trees"]
    ]
    summary = "\n".join([*lines, f"The model is {job.out}, and its report {page}"])
    return Result(
        summary,
        {"out": str(job.out), "report": str(page)},
        [figures],
        warnings,
        simulated=trees.simulated,
    )


def _scores(
    fitted: Fitted, trees: PreparedTrees, test: PreparedTrees | None
) -> dict[str, dict[str, Any]]:
    namer, held_out = Namer(fitted.model), trees[fitted.validated]
    unseen = np.full(1, -1)  # each was named by a member that had not seen it
    namings = [
        namer.answer(logits, 0.0, observed, unseen)
        for logits, observed in zip(fitted.logits, held_out.observed, strict=True)
    ]
    scores = {
        "validation": score_trees([e.species for e in held_out.entries], namings, trees.species)
    }
    if test:
        namings = namer.name_prepared(test.views, test.observed, test.marks)
        scores["test"] = score_trees(
            [entry.species for entry in test.entries], namings, trees.species
        )
    return scores


def _figures(scores: dict[str, Any]) -> dict[str, Any]:
    guess = scores["best_guess"]
    figures = {
        "accuracy": guess["overall_accuracy"],
        "balanced_accuracy": guess["balanced_accuracy"],
        "calibration_error": scores["calibration_error"],
    }
    return {"trees": scores["scored_trees"]} | {
        name: value and round(value, 4) for name, value in figures.items()
    }


def _card(
    job: Train, trees: TreeSet, base: Model | None, simulated: bool, figures: dict[str, Any]
) -> Card:
    data = f"{'simulated: ' * simulated}{counts_text(trees)}"
    data += f"; adapted from {base.name}" if base else ""
    licence = job.licence or (base.card.licence if base else "")
    return Card(
        job.sensor,
        job.region,
        f"{data}; {job.credit}" if job.credit else data,
        licence,
        simulated,
        _command(job),
        figures,
    )


def _command(job: Train) -> str:
    """Files go by name alone, since a model is passed on and its trainer's folders are private."""
    words = ["silvakey", "train"]
    for name, described in job.parameters().items():
        value = getattr(job, name)
        if value and value != described.default and name != "device":
            words += [] if described.positional else ["--" + name.rstrip("_").replace("_", "-")]
            is_file = isinstance(value, Path) or name == "from_"
            words += (
                [Path(value).name] if is_file else map(str, value if described.many else [value])
            )
    return shlex.join(words)


def _save(picture: str) -> Path:
    path = cache_folder("previews") / f"{fingerprint(picture)}.png"
    path.write_bytes(base64.b64decode(picture.partition(",")[2]))
    return path
