"""`silvakey evaluate`."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.model_jobs import Evaluate
from ..jobs.progress import Progress
from ..report.summaries import decline_warnings, left_out_warnings
from ..report.tree_page import score_trees, write_tree_report, write_tree_tables
from ..runs.publishing import publishing
from ..tables.writing import write_csv
from ..training.predicting import COLUMNS, name_tree_set, prediction_row

_FILES = {"report": "report.html", "scores": "report.json", "table": "predictions.csv"}


def run(job: Evaluate, progress: Progress) -> Result:
    with publishing(job.out, "evaluation", [job.trees, job.species_codes]) as publication:
        publication.require_free(_FILES.values())
        named, staging = name_tree_set(job, progress, labelled=True), publication.staging
        known = named.model["species"]
        scores = score_trees([entry.species for entry in named.entries], named.namings, known)
        scores["simulated"] = named.simulated
        warnings = named.warnings + decline_warnings(named.namings) + left_out_warnings(scores)
        write_tree_report(
            staging / _FILES["report"],
            scores,
            known,
            kind="Evaluation",
            title=f"{named.model['name']} on {job.trees.name}",
            what="trees",
            model=named.model,
            warnings=warnings,
            simulated=named.simulated,
        )
        write_tree_tables(staging, scores)
        rows = [
            prediction_row(entry, naming) | {"true_species": entry.species}
            for entry, naming in zip(named.entries, named.namings, strict=True)
        ]
        write_csv(staging / _FILES["table"], [*COLUMNS, "true_species"], rows)
        publication.commit()
    files = {"out": str(job.out)} | {key: str(job.out / name) for key, name in _FILES.items()}
    summary = "No tree is left to score."
    if scores["scored_trees"]:
        summary = (
            f"Of {scores['scored_trees']} trees, {scores['found_and_named']:.1%} were rightly named, "
            f"and the best guess is right for {scores['best_guess']['overall_accuracy']:.1%}."
        )
    return Result(
        f"{summary}\nThe report is {files['report']}",
        files,
        [scores],
        warnings,
        simulated=named.simulated,
    )
