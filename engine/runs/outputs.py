"""The files that users open, all derived from a run's store and journal."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..clouds.scan import Scan, open_scan
from ..clouds.writing import Dimensions, write_points
from ..field.matching import Match
from ..files import write_json
from ..jobs.answers import NOT_A_TREE
from ..jobs.job import Result
from ..jobs.run_store import RECORD
from ..report.plot_page import write_plot_report
from ..report.plot_score import score_plot
from ..report.summaries import plot_summary, plot_warnings
from ..tables.writing import write_csv
from .layers import Layer, write_layers
from .publishing import Publication, publishing
from .rows import MATCH_COLUMNS, TREE_COLUMNS, match_row, tree_row
from .run import Run

RUN = "run"
FILES = {
    "layers": "trees.gpkg",
    "table": "trees.csv",
    "points": "points.laz",
    "report": "report.html",
    "scores": "report.json",
    "workbook": "report.xlsx",
    "matches": "matches.csv",
    "record": RECORD,
}
_WAIT_FOR_OTHERS = 120.0  # seconds; another update of the same run ends soon


def write_outputs(run: Run, scan: Scan | None, folder: Path) -> dict[str, Any]:
    """Writes all but the record, and the points only with a scan. Returns the scores."""
    matches = run.matches(as_run=True)
    scores = score_plot(run, matches)
    write_csv(folder / FILES["table"], list(TREE_COLUMNS), [tree_row(run, t) for t in run.standing])
    if run.truth:
        write_csv(
            folder / FILES["matches"], list(MATCH_COLUMNS), [match_row(run, m) for m in matches]
        )
    layers = run_layers(run, matches)
    crs = run.stored["frame"]["crs"]
    write_layers(folder / FILES["layers"], layers, crs, run.colours(), run.record["simulated"])
    write_plot_report(run, matches, scores, folder)
    if scan:
        _write_points(run, scan, folder / FILES["points"])
    return scores


def write_record(run: Run, folder: Path) -> None:
    species = dict(enumerate(run.species(), start=1))
    write_json(folder / RECORD, {**run.record, "species": species, "edits": len(run.journal)})


def run_layers(run: Run, matches: list[Match]) -> list[Layer]:
    trees = run.standing
    rows = [tree_row(run, tree) for tree in trees]
    layers = [
        Layer("trees", "Point", TREE_COLUMNS, rows, [shapely.Point(t.xy) for t in trees]),
        Layer("crowns", "Polygon", TREE_COLUMNS, rows, [shapely.Polygon(t.outline) for t in trees]),
    ]
    if run.truth:
        lines = [_line(run, match) for match in matches]
        rows = [match_row(run, match) for match in matches]
        layers.append(Layer("matches", "LineString", MATCH_COLUMNS, rows, lines, "field_species"))
    return layers


def result_of(run: Run, scores: dict[str, Any], folder: Path) -> Result:
    files = {key: str(folder / name) for key, name in FILES.items() if (folder / name).exists()}
    summary = f"{plot_summary(run, scores)}\nThe report is {files['report']}"
    warnings = plot_warnings(run, scores)
    return Result(
        summary,
        {"out": str(folder), **files},
        [scores],
        warnings,
        simulated=run.record["simulated"],
    )


def refresh(folder: Path) -> Result:
    """Write the outputs again, with the edits as they are now."""
    Run(folder)  # what is no run gets its own message, and no lock
    with publishing(folder, RUN, wait=_WAIT_FOR_OTHERS) as publication:
        run = Run(folder)
        return republish(run, publication)


def republish(run: Run, publication: Publication) -> Result:
    scores = write_outputs(run, open_scan(run.folder / FILES["points"]), publication.staging)
    write_record(run, publication.staging)
    publication.commit(keep_others=True)
    return result_of(run, scores, run.folder)


def _line(run: Run, match: Match) -> shapely.LineString | None:
    """From the field tree to the found one. A missed tree gets a short tick, so that it shows."""
    start = match.field.xy or (match.tree and match.tree.position)
    if not start:
        return None
    end = match.tree.position if match.tree else np.add(start, [0, 0.3])
    return shapely.LineString(run.frame.to_file(np.array([start, end])))


def _write_points(run: Run, scan: Scan, path: Path) -> None:
    trees = [tree for tree in run.trees.values() if tree.label != NOT_A_TREE]
    slots = np.zeros(len(scan), np.min_scalar_type(len(trees)))
    for slot, tree in enumerate(trees, start=1):
        slots[run.records(run.rows(tree))["index"]] = slot
    numbers = {name: number for number, name in enumerate(run.species(), start=1)}
    columns = {
        "tree_id": np.array([0, *(tree.id for tree in trees)], np.int32),
        "species_id": np.array([0, *(numbers.get(tree.species, 0) for tree in trees)], np.int32),
        "confidence": np.array(
            [0, *(tree_row(run, t)["confidence"] or 0 for t in trees)], np.float32
        ),
    }

    def dimensions(points: slice) -> Dimensions:
        return {name: values[slots[points]] for name, values in columns.items()}

    write_points(scan, path, dimensions)
