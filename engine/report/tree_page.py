"""The confusion report for single trees, as `evaluate` and `train` write it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..files import write_json
from ..jobs.answers import Naming
from ..jobs.colours import species_colours
from ..tables.writing import write_workbook
from ..training.calibration import calibration_error
from .metrics import Outcomes, score_species
from .pages import write_page
from .workbook import score_sheets


def score_trees(
    truth: Sequence[str], namings: Sequence[Naming], known: Sequence[str]
) -> dict[str, Any]:
    """`shared` scores only the species that the model knows, as a zero-shot test does."""
    pairs = [
        (true, naming) for true, naming in zip(truth, namings, strict=True) if not naming.trained_on
    ]
    shared = [(true, naming) for true, naming in pairs if true in known]
    strangers = [naming.declined for true, naming in pairs if true not in known]
    confidence = np.array([naming.confidence for _, naming in shared])
    right = np.array([naming.best_guess == true for true, naming in shared], float)
    return {
        "trees": len(truth),
        "left_out": {"trained_on": len(truth) - len(pairs)},
        **score_species([Outcomes(pairs)]),
        "shared": {"trees": len(shared), **score_species([Outcomes(shared)])["best_guess"]},
        "calibration_error": calibration_error(confidence, right) if shared else None,
        "unknown_to_model": sorted({true for true, _ in pairs} - set(known)),
        "unknown_species_declined": sum(strangers) / len(strangers) if strangers else None,
    }


def write_tree_report(
    page: Path, scores: dict[str, Any], known: Sequence[str], **values: Any
) -> None:
    colours = species_colours([*known, *scores["confusion"]["labels"]])
    optional = dict.fromkeys(("caveat", "curves", "preview"))
    write_page(page, "trees.html", scores=scores, colours=colours, **(optional | values))


def write_tree_tables(folder: Path, scores: dict[str, Any]) -> None:
    write_json(folder / "report.json", scores)
    write_workbook(folder / "report.xlsx", score_sheets(scores))
