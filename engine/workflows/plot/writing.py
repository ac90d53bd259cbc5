"""The files that users open, all derived from a run's store and journal."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...contract.cards import ModelCard, read_summary
from ...contract.errors import InputError
from ...contract.jobs.report_options import ReportOptions
from ...contract.jobs.segment_options import SegmentOptions
from ...contract.notices import Notice, joined, notice
from ...contract.outcome import Outcome
from ...contract.run_store import RASTERS, RECORD, SPARE_RECORD, TREES, RunStore, read_record
from ...contract.stored import to_json
from ...core.files import write_json
from ...inventory.settings import InventorySettings
from ...io.clouds.scan import Scan, open_scan
from ...io.clouds.writing import Dimensions, write_points
from ...io.geopackage import write_layers
from ...io.publishing import Publication, publishing
from ...io.tables.writing import write_csv
from ...outputs.layers import plot_layers
from ...outputs.plot_page import write_plot_report
from ...outputs.plot_result import PlotResult
from ...outputs.rows import MATCH_COLUMNS, TREE_COLUMNS, shown_confidence
from ...outputs.stand_tables import part_layers
from ...outputs.summaries import plot_summary, plot_warnings
from .inventorying import inventory_of, write_settings
from .opening import open_plot_scan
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
    **RASTERS,
    "record": RECORD,
}
_WAIT_FOR_OTHERS = 120.0  # seconds; another update of the same run ends soon


def result_of(run: Run, settings: InventorySettings | None = None) -> PlotResult:
    """With the settings that the run has stored, unless others are given."""
    matches = run.matches(as_run=True)
    return PlotResult(
        run=run,
        frame=run.frame,
        footprint=run.footprint,
        boundary=run.boundary,
        truth=run.truth,
        matches=matches,
        inventory=inventory_of(run, settings, matches),
        card=_card_of(run),
        points_of=lambda tree: run.cloud(run.rows(tree)).xyz,
    )


def _card_of(run: Run) -> ModelCard | None:
    if run.learnt is None:
        return run.record.model.card if run.record.model else None
    with suppress(InputError):
        return read_summary(run.edits_file(run.learnt.file)).card
    return ModelCard()


def write_outputs(
    run: Run, scan: Scan | None, folder: Path, settings: InventorySettings | None = None
) -> PlotResult:
    """Writes all but the record, and the points only with a scan."""
    result = result_of(run, settings)
    write_csv(folder / FILES["table"], list(TREE_COLUMNS), result.tree_rows)
    if run.truth:
        write_csv(folder / FILES["matches"], list(MATCH_COLUMNS), result.match_rows)
    layers = plot_layers(result) + part_layers(result.inventory, run.frame)
    write_layers(
        folder / FILES["layers"], layers, run.layout.crs, result.colours, run.record.simulated
    )
    write_plot_report(result, folder)
    if scan:
        _write_points(run, scan, folder / FILES["points"])
    return result


def write_layout(run: Run, folder: Path) -> None:
    (folder / TREES).parent.mkdir(exist_ok=True)
    write_json(folder / TREES, to_json(run.layout), indent=None)


def write_record(run: Run, folder: Path, current: bool = True) -> None:
    """`current` says that the other files show every edit."""
    run.record.species = {str(id): name for id, name in enumerate(run.species(), start=1)}
    run.record.edits = len(run.journal) if current else -1
    content = to_json(replace(run.record, unplaced_labels=run.unplaced_labels))
    (folder / SPARE_RECORD).parent.mkdir(exist_ok=True)
    for name in (RECORD, SPARE_RECORD):
        write_json(folder / name, content)


def outcome_of(result: PlotResult, publication: Publication) -> Outcome:
    folder = publication.folder
    files = {key: str(folder / name) for key, name in FILES.items() if (folder / name).exists()}
    return Outcome(
        joined([plot_summary(result), notice("The report is {path}", path=files["report"])]),
        {"out": str(folder), **files},
        [result.scores_as_json],
        plot_warnings(result),
        simulated=result.run.record.simulated,
        about_files=publication.notices,
    )


def refresh(folder: Path, report: ReportOptions | None = None, points: bool = True) -> Outcome:
    """Write the outputs again, with the edits as they are now. The points take longest."""
    read_record(folder)  # what is no run gets its own message, and no lock
    with publishing(folder, RUN, wait=_WAIT_FOR_OTHERS) as publication:
        return republish(Run(folder), publication, report, points)


def republish(
    run: Run, publication: Publication, report: ReportOptions | None = None, points: bool = True
) -> Outcome:
    """The report keeps the language, title, client and author that are not given anew."""
    run.record.parameters |= report.given() if report else {}
    run.record.points_behind = not points
    scan = scan_of(run, publication) if points else None
    if points and scan is None:
        publication.notices.append(
            notice(
                "{points} is missing or was changed, and {scan} is no longer as it was, so the "
                "labelled points were not written. Put the scan back, and update the run.",
                points=run.folder / FILES["points"],
                scan=run.record.input.file,
            )
        )
    result = write_outputs(run, scan, publication.staging)
    write_record(run, publication.staging)
    publication.commit(keep_others=True, drop=() if run.truth else [FILES["matches"]])
    return outcome_of(result, publication)


def rewrite_estimates(folder: Path, settings: InventorySettings) -> list[Notice]:
    """The run stays the one it was, so its record and its points are left alone."""
    with publishing(folder, RUN, wait=_WAIT_FOR_OTHERS) as publication:
        write_settings(settings, publication.staging)
        write_outputs(Run(folder), None, publication.staging, settings)
        publication.commit(keep_others=True)
        return publication.notices


def is_behind(folder: Path, points: bool = True) -> bool:
    run = RunStore(folder)
    return run.is_stale or (points and run.record.points_behind)


def scan_of(run: Run, publication: Publication) -> Scan | None:
    """All of the input's points: from the run's own copy, or else from the input."""
    source = run.record.input
    if publication.is_as_written(FILES["points"]):
        with suppress(InputError):
            return replace(open_scan(run.folder / FILES["points"]), frame=run.frame)
    for path in (Path(source.path or source.file), run.folder / Path(source.file).name):
        with suppress(InputError):
            scan = open_plot_scan(path, SegmentOptions.from_json(run.record.parameters))
            if scan.checksum == source.sha256:
                return replace(scan, frame=run.frame)
    return None


def _write_points(run: Run, scan: Scan, path: Path) -> None:
    trees = run.standing
    slots = np.zeros(len(scan), np.min_scalar_type(len(trees)))
    for slot, tree in enumerate(trees, start=1):
        slots[run.input_points(tree)] = slot
    numbers = {name: number for number, name in enumerate(run.species(), start=1)}
    columns = {
        "tree_id": np.array([0, *(tree.id for tree in trees)], np.int32),
        "species_id": np.array([0, *(numbers.get(tree.species, 0) for tree in trees)], np.int32),
        "confidence": np.array([0, *(shown_confidence(tree) or 0 for tree in trees)], np.float32),
    }

    def dimensions(points: slice) -> Dimensions:
        return {name: values.take(slots[points]) for name, values in columns.items()}

    write_points(scan, path, dimensions)
