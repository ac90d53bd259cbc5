"""The survey's own results, all derived from its plots' folders."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import Transformer

from ..files import write_json
from ..jobs.colours import species_colours
from ..jobs.job import Result
from ..jobs.run_store import survey_of
from ..report.pages import write_page
from ..report.plot_score import Account, account_of, score_accounts
from ..report.summaries import decline_warnings, left_out_warnings, score_lines
from ..report.workbook import as_sheet, score_sheets
from ..runs.layers import Layer, write_layers
from ..runs.outputs import run_layers
from ..runs.publishing import Publication, publishing
from ..runs.run import Run
from ..tables.writing import write_csv, write_workbook
from .state import KIND, read_state

FILES = {
    "layers": "trees.gpkg",
    "table": "trees.csv",
    "plots": "plots.csv",
    "report": "report.html",
    "scores": "report.json",
    "workbook": "report.xlsx",
}
_PLOT_COLUMNS = (
    "plot",
    "status",
    "points",
    "crs",
    "method",
    "trees",
    "declined",
    "field_trees",
    "matched",
    "found_and_named",
    "problem",
)
_WAIT_FOR_OTHERS = 60.0


def refresh_survey_of(run: Path) -> None:
    if survey := survey_of(run):
        refresh_survey(survey)


def refresh_survey(folder: Path) -> Result:
    with publishing(folder, KIND, wait=_WAIT_FOR_OTHERS) as publication:
        return merge_survey(publication, read_state(folder)["plots"])


def merge_survey(publication: Publication, failures: dict[str, str]) -> Result:
    """`failures` has every plot's name, with an empty text for those that are done."""
    folder, staging = publication.folder, publication.staging
    runs = {name: Run(folder / name) for name, failure in failures.items() if not failure}
    matches = {name: run.matches(as_run=True) for name, run in runs.items()}
    accounts = {name: account_of(run, matches[name]) for name, run in runs.items() if run.truth}
    simulated = any(run.record["simulated"] for run in runs.values())
    colours = species_colours(species for run in runs.values() for species in run.species())

    crs, layers, warnings = _merged_layers(runs, matches)
    if layers:
        write_layers(staging / FILES["layers"], layers, crs, colours, simulated)
        write_csv(staging / FILES["table"], list(layers[0].columns), layers[0].rows)
    trees = [tree for run in runs.values() for tree in run.standing]
    scores: dict[str, Any] = {"simulated": simulated, "plots": len(runs), "trees": len(trees)}
    scores["species_counts"] = dict(Counter(tree.species for tree in trees).most_common())
    if accounts:
        scores |= _pooled_scores(runs, accounts)
    plots = [
        _plot_row(
            name,
            failure,
            runs.get(name),
            score_accounts([accounts[name]]) if name in accounts else {},
        )
        for name, failure in failures.items()
    ]
    worst_first = sorted(
        plots,
        key=lambda p: (
            p["status"] == "done",
            p["found_and_named"] is None,
            p["found_and_named"] or 0,
        ),
    )
    warnings += decline_warnings([tree.naming for tree in trees if tree.naming])
    warnings += left_out_warnings(scores)
    warnings += dict.fromkeys(
        note for run in runs.values() if run.truth for note in run.truth.notes
    )

    write_csv(staging / FILES["plots"], _PLOT_COLUMNS, plots)
    write_json(staging / FILES["scores"], scores)
    write_workbook(
        staging / FILES["workbook"], {"Plots": as_sheet(worst_first), **score_sheets(scores)}
    )
    write_page(
        staging / FILES["report"],
        "survey.html",
        title=folder.resolve().name,
        scores=scores,
        plots=worst_first,
        colours=colours,
        warnings=warnings,
        simulated=simulated,
    )
    publication.commit(keep_others=True, drop=() if layers else (FILES["layers"], FILES["table"]))
    files = {"out": str(folder)} | {
        key: str(folder / name) for key, name in FILES.items() if (folder / name).exists()
    }
    lines = [
        f"{len(trees)} trees in {len(runs)} of {len(failures)} plots.",
        *score_lines(scores),
        f"The report is {files['report']}",
    ]
    failed = [f"Plot {name} failed. {failure}" for name, failure in failures.items() if failure]
    return Result("\n".join(lines), files, [scores], warnings, failed=failed, simulated=simulated)


def _pooled_scores(runs: dict[str, Run], accounts: dict[str, Account]) -> dict[str, Any]:
    known = {species for run in runs.values() for species in run.record["model"]["species"]}
    seen = {m.field.species for each in accounts.values() for m in each.living if m.field.known}
    return score_accounts(list(accounts.values()), over_plots=len(accounts) > 1) | {
        "intervals_over": "plots" if len(accounts) > 1 else "trees",
        "unknown_to_model": sorted(seen - known),
    }


def _merged_layers(
    runs: dict[str, Run], matches: dict[str, Any]
) -> tuple[str | None, list[Layer], list[str]]:
    """In the commonest CRS, with ids that count on from plot to plot."""
    systems = Counter(
        run.stored["frame"]["crs"] for run in runs.values() if run.stored["frame"]["crs"]
    )
    target = systems.most_common(1)[0][0] if systems else None
    merged: dict[str, Layer] = {}
    offset, nowhere = 0, []
    for name, run in runs.items():
        crs = run.stored["frame"]["crs"]
        if target and not crs:
            nowhere.append(name)
        for layer in run_layers(run, matches[name]):
            layer = _reprojected(layer, crs, target)
            rows = [
                dict(row)
                | {
                    "plot": name,
                    "plot_tree_id": row["tree_id"],
                    "tree_id": row["tree_id"] and row["tree_id"] + offset,
                }
                for row in layer.rows
            ]
            whole = merged.setdefault(
                layer.name,
                replace(
                    layer,
                    columns={**layer.columns, "plot": str, "plot_tree_id": int},
                    rows=[],
                    shapes=[],
                ),
            )
            merged[layer.name] = replace(
                whole, rows=[*whole.rows, *rows], shapes=[*whole.shapes, *layer.shapes]
            )
        offset += run.next_id - 1
    warning = (
        f"{', '.join(nowhere)}: no coordinate system, so in the merged tables but not on the map."
    )
    return target, list(merged.values()), [warning] * bool(nowhere)


def _reprojected(layer: Layer, crs: str | None, target: str | None) -> Layer:
    if crs == target:
        return layer
    if not (crs and target):
        return replace(layer, shapes=[None] * len(layer.shapes))
    transformer = Transformer.from_crs(crs, target, always_xy=True)
    shapes = shapely.transform(
        np.array(layer.shapes, object), transformer.transform, interleaved=False
    )
    decimals = 9 if transformer.target_crs and transformer.target_crs.is_geographic else 3

    def moved(row: Any, keys: Sequence[str]) -> dict[str, float]:
        xy = transformer.transform(*(row[key] for key in keys)) if keys[0] in row else ()
        return {key: round(value, decimals) for key, value in zip(keys, xy, strict=False)}

    rows = [
        {**row, **moved(row, ("x", "y")), **moved(row, ("top_x", "top_y"))} for row in layer.rows
    ]
    return replace(layer, rows=rows, shapes=list(shapes))


def _plot_row(name: str, failure: str, run: Run | None, scores: dict[str, Any]) -> dict[str, Any]:
    row: dict[str, Any] = {column: scores.get(column) for column in _PLOT_COLUMNS}
    row |= {"plot": name, "status": "failed" if failure else "done", "problem": failure}
    if run:
        source = run.record["input"]
        row |= {
            "points": source["points"],
            "crs": source["crs"],
            "method": run.record["segmentation"]["method"],
        }
        row |= {
            "trees": len(run.standing),
            "declined": sum(bool(t.naming and t.naming.declined) for t in run.as_run.values()),
        }
    return row
