"""`silvakey compare`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Ints
from ..files import write_json
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.model_jobs import Compare
from ..jobs.progress import Progress
from ..models.devices import choose_device
from ..report import experiment_page
from ..report.figures import learning_curves
from ..report.metrics import z_test
from ..report.pages import write_page
from ..report.tree_page import score_trees
from ..runs.publishing import publishing
from ..tables.writing import write_csv
from ..training.comparing import Contender, contenders, costs, cross_validate
from ..training.datasets import TreeSet
from ..training.holdout import counts_text, training_and_test_trees
from ..training.prepared import prepare_trees
from ..training.splits import keeps_plots_together, make_folds

_FILES = {"report": "report.html", "table": "compare.csv", "scores": "compare.json"}
_SHOWN = (
    *(
        "name",
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "kappa",
        "calibration_error",
        "answered",
    ),
    *("parameters", "size_mb", "gflops", "seconds_per_epoch", "z", "p"),
)


def run(job: Compare, progress: Progress) -> Result:
    field, device = contenders(job), choose_device(job.device)
    tree_set, folds, method = _folds(job)
    truth = [tree_set.entries[at].species for fold in folds for at in fold]
    with publishing(job.out, "comparison", [job.trees]) as publication:
        publication.require_free(_FILES.values())
        for number, contender in enumerate(field, start=1):
            with progress.stage(
                "", f"{contender.name}: preparing {counts_text(tree_set)}", number / len(field)
            ):
                trees = prepare_trees(
                    tree_set, contender.plan.recipe, lambda _: progress.advance(0)
                )

                def report(done: float, text: str, name: str = contender.name) -> None:
                    progress.advance(done, text and f"{name}, {text}")

                cross_validate(contender, trees, folds, job.split, device.torch, report)
        rows = _rows(field, truth, trees.species)
        majority = max(map(truth.count, set(truth))) / len(truth)
        method += (
            f" The commonest species makes up {majority:.1%}. z and p test each accuracy against "
            f"the best. Epochs were timed on {device}."
        )
        table, staging = experiment_page.shown_table(rows, _SHOWN), publication.staging
        write_csv(staging / _FILES["table"], list(rows[0]), rows)
        write_json(
            staging / _FILES["scores"],
            {"majority": majority, "simulated": trees.simulated, "results": rows},
        )
        curves = {each.name: [curve for fit in each.fits for curve in fit.curves] for each in field}
        write_page(
            staging / _FILES["report"],
            "experiment.html",
            kind="Comparison",
            title=job.trees.name,
            method=method,
            table=table,
            pictures={
                "Accuracy": experiment_page.sweep(rows, majority),
                "Learning curves": learning_curves(curves),
            },
            warnings=tree_set.warnings,
            simulated=trees.simulated,
        )
        publication.commit()
    for fitted in (fitted for contender in field for fitted in contender.fits):
        fitted.discard_checkpoints()
    files = {"out": str(job.out)} | {key: str(job.out / name) for key, name in _FILES.items()}
    summary = f"{experiment_page.text_table(table)}\n{method}"
    return Result(summary, files, rows, tree_set.warnings, simulated=trees.simulated)


def _folds(job: Compare) -> tuple[TreeSet, list[Ints], str]:
    trees, test = training_and_test_trees(job)
    if job.split == "given":
        given = [entry for entry in test.entries if entry.plot not in job.exclude_plots]
        if not given:
            raise InputError(f"{job.trees} marks no trees as test. Mark some, or split by plot.")
        fold = np.arange(len(given)) + len(trees.entries)
        return (
            replace(trees, entries=trees.entries + given),
            [fold],
            f"Scored on {len(fold)} given test trees.",
        )
    if rare := [species for species, count in trees.counts().items() if count < 4]:
        raise InputError(
            f"{job.trees} has under four trees of {', '.join(rare)}, too few to cross-validate."
        )
    labels = np.unique([entry.species for entry in trees.entries], return_inverse=True)[1]
    plots = [entry.plot for entry in trees.entries]
    folds = make_folds(labels, None if job.split == "tree" else plots, job.folds, job.seed)
    unit = "plot" if keeps_plots_together(folds, plots) else "tree"
    return trees, folds, f"{len(labels)} trees, cross-validated in {len(folds)} folds by {unit}."


def _rows(field: list[Contender], truth: list[str], species: list[str]) -> list[dict[str, Any]]:
    rows = []
    for contender in field:
        scores = score_trees(truth, contender.namings, species)
        guess, trees = scores["best_guess"], scores["scored_trees"]
        if trees == 0:
            raise InputError("Every test tree is a copy of a training tree. Remove the copies.")
        low, high = guess["intervals"]["overall_accuracy"]
        rows.append(
            {"name": contender.name, "arch": contender.plan.architecture, "trees": trees}
            | {"accuracy": guess["overall_accuracy"], "accuracy_low": low, "accuracy_high": high}
            | {key: guess[key] for key in ("balanced_accuracy", "macro_f1", "kappa")}
            | {
                "calibration_error": scores["calibration_error"],
                "answered": 1 - scores["declined"] / trees,
            }
            | costs(contender)
        )
    best = max(row["accuracy"] for row in rows)
    for row in rows:
        trees = row["trees"]
        row["z"], row["p"] = z_test(round(row["accuracy"] * trees), round(best * trees), trees)
    return rows
