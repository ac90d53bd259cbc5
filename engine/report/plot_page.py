"""One plot's report: the page, the JSON and the workbook."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from ..field.coverage import Coverage
from ..field.matching import Match
from ..files import write_json
from ..runs.rows import match_row, tree_row
from ..tables.writing import write_workbook
from .figures import side_view
from .metrics import answer_to, ordered
from .pages import write_page
from .plot_score import Account, account_of
from .summaries import plot_warnings
from .workbook import as_sheet, score_sheets

if TYPE_CHECKING:
    from ..runs.run import Run

_MISTAKES_SHOWN = 6
_MOST_OUTLINES = 5000  # with more trees, the map shows dots


def write_plot_report(
    run: Run, matches: Sequence[Match], scores: dict[str, Any], folder: Path
) -> None:
    account = account_of(run, matches) if run.truth else None
    write_json(folder / "report.json", scores)
    write_page(
        folder / "report.html",
        "plot.html",
        title=Path(run.record["input"]["file"]).name,
        simulated=run.record["simulated"],
        warnings=plot_warnings(run, scores),
        scores=scores,
        record=run.record,
        truth=run.truth,
        colours=run.colours(),
        map=_map(run, account),
        mistakes=_mistakes(run, account),
        labelled=sum(tree.label is not None for tree in run.trees.values()),
        reshaped=sum(bool(tree.shape) for tree in run.trees.values()),
        learnt=run.learnt,
    )
    sheets = score_sheets(scores) | {
        "Stand from the scan": as_sheet(scores["stand"]["scan"]),
        "Stand from the field": as_sheet(scores["stand"]["field"]),
        "Matches": as_sheet([match_row(run, match) for match in matches]),
        "Trees": as_sheet([tree_row(run, tree) for tree in run.standing[:100_000]])
        or [["No trees"]],
    }
    write_workbook(folder / "report.xlsx", {title: rows for title, rows in sheets.items() if rows})


def _is_right(match: Match) -> bool:
    said = match.tree.naming.species if match.tree and match.tree.naming else match.field.species
    return answer_to(match.field.species, said) == match.field.species


def _map(run: Run, account: Account | None) -> dict[str, Any]:
    """In metres, with y turned over as SVG wants it."""
    trees, area = run.standing, run.boundary
    matches = [m for m in account.living + account.dead if m.field.xy] if account else []
    if run.truth and matches:
        area = Coverage(run.truth, run.boundary, trees).area
    west, south, east, north = (area.buffer(6) if area else run.footprint.buffer(1)).bounds
    size = max(east - west, north - south)

    def path(xy: Any) -> str:
        return " ".join(f"{x:.2f},{-y:.2f}" for x, y in xy)

    shown = [
        t
        for t in trees
        if west - 5 < t.position[0] < east + 5 and south - 5 < t.position[1] < north + 5
    ]
    outlined = len(shown) <= _MOST_OUTLINES
    return {
        "box": [round(float(v), 2) for v in (west, -north, east - west, north - south)],
        "unit": round(size / 100, 3),
        "bar": float(10 ** np.floor(np.log10(size / 2))),
        "crowns": [
            (tree, path(run.frame.to_local(np.array(tree.outline))) if outlined else "")
            for tree in shown
        ],
        "area": [path(shapely.get_coordinates(part)) for part in shapely.get_parts(area)]
        if area
        else [],
        "matches": [(match, _is_right(match)) for match in matches],
        "extra": account.extra if account else [],
        "species": ordered({tree.species for tree in shown} | {m.field.species for m in matches}),
    }


def _mistakes(run: Run, account: Account | None) -> list[dict[str, Any]]:
    wrong = [
        (match, match.tree, match.tree.naming)
        for match in (account.living if account else ())
        if match.tree and match.tree.naming and match.field.known and not _is_right(match)
    ]
    wrong = [each for each in wrong if not each[2].declined and not each[2].trained_on]
    colours = run.colours()
    return [
        {
            "match": match,
            "picture": side_view(run.cloud(run.rows(tree)).xyz, colours[match.field.species]),
        }
        for match, tree, _ in sorted(wrong, key=lambda each: -each[2].confidence)[:_MISTAKES_SHOWN]
    ]
