"""`silvakey train`."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path

from ..files import replacing
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.model_jobs import Train
from ..jobs.progress import Progress
from ..models.devices import choose_device
from ..models.store import load_model, require_replaceable, save_model
from ..report.figures import learning_curves
from ..report.tree_page import write_tree_report
from ..training.adaptation import FOLDS, adapt, adapted_recipe, known_to_base
from ..training.describing import Scores, held_out_scores, make_card
from ..training.fitting import Fitted, fit_model, validation_folds
from ..training.holdout import counts_text, training_and_test_trees
from ..training.prepared import prepare_trees
from ..training.preview import preview, save_preview
from ..training.settings import make_plan, parse_pairs, settable
from ..training.splits import keeps_plots_together, make_folds

_NOT_BY_PLOT = (
    "The trees could not be split by plot, so neighbours sit on both sides, and the validation "
    "accuracy is likely too high."
)
_NO_TEST = (
    "These trees also served to select or calibrate the model. For an independent score, leave "
    "plots out, or use `silvakey compare`."
)
_UNUSED = "Adapting has no epochs, recipe or settings, so those given were not used."


def run(job: Train, progress: Progress) -> Result:
    if bool(job.arch) == bool(job.from_):
        raise InputError("Give either an architecture to train, or a model to adapt.")
    require_replaceable(job.out, _page_of(job))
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
            progress.advance(0, f"The trees and their augmentation are in {save_preview(picture)}")
            folds = validation_folds(trees, plan, job.split)
            fitted = fit_model(trees, plan, folds, device.torch, progress.advance)
        else:
            plots = None if job.split == "tree" else trees.plots
            folds = make_folds(trees.labels, plots, FOLDS, job.seed)
            fitted = adapt(base, trees, folds, device.torch)

    scores, by_plot = held_out_scores(fitted, trees, test), keeps_plots_together(folds, trees.plots)
    card = make_card(job, tree_set, base, trees.simulated, scores, by_plot)
    fitted = replace(fitted, model=replace(fitted.model, name=job.out.stem, card=card))
    warnings = tree_set.warnings + [_NOT_BY_PLOT] * (job.split == "plot" and not by_plot)
    warnings += [_UNUSED] * bool(base and (job.recipe or job.preset or job.epochs or job.set))
    if known := int(known_to_base(base, trees).sum()):
        warnings.append(
            f"{job.from_} had learnt from {known} of these trees. They were scored without its "
            "network's features, so the cross-validated accuracy may be too low."
        )
    return _publish(job, fitted, scores, picture, warnings)


def _page_of(job: Train) -> Path:
    return job.out.with_name(f"{job.out.stem}.report.html")


def _publish(
    job: Train, fitted: Fitted, scores: Scores, picture: str | None, warnings: list[str]
) -> Result:
    model, card, page = fitted.model, fitted.model.card, _page_of(job)
    names = {"validation": "cross-validated" if job.from_ else "validation", "test": "test"}
    shown = "test" if "test" in scores else "validation"
    with replacing(page) as scratch:
        write_tree_report(
            scratch,
            scores[shown],
            model.species,
            kind="Training report",
            title=model.name,
            what=f"{names[shown]} trees",
            caveat="" if shown == "test" else _NO_TEST,
            curves=learning_curves({job.arch or "": fitted.curves}),
            preview=picture,
            model={"name": model.name, "species": model.species, "card": asdict(card)},
            warnings=warnings,
            simulated=card.simulated,
        )
        save_model(model, job.out)
    fitted.discard_checkpoints()
    lines = [
        f"{names[part].capitalize()} accuracy: {figures['accuracy']:.1%} on {figures['trees']} trees."
        for part, figures in card.scores.items()
        if figures["trees"]
    ]
    summary = "\n".join([*lines, f"The model is {job.out}, and its report {page}"])
    files = {"out": str(job.out), "report": str(page)}
    return Result(summary, files, [card.scores], warnings, simulated=card.simulated)
