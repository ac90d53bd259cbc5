"""`silvakey predict`."""

from __future__ import annotations

from pathlib import Path

from ..files import replacing, require_writable
from ..jobs.answers import Naming
from ..jobs.errors import InputError
from ..jobs.job import Result
from ..jobs.model_jobs import Predict
from ..jobs.progress import Progress
from ..report.summaries import decline_warnings
from ..tables.writing import write_csv
from ..training.datasets import TreeEntry
from ..training.predicting import COLUMNS, name_tree_set, prediction_row

_SUBMISSION = ("treeID", "predicted_species")


def run(job: Predict, progress: Progress) -> Result:
    require_writable(job.out.parent)
    _require_replaceable(job.out)
    named = name_tree_set(job, progress, labelled=False)
    row = _submission_row if job.submission else prediction_row
    with replacing(job.out) as scratch:
        write_csv(
            scratch,
            _SUBMISSION if job.submission else COLUMNS,
            map(row, named.entries, named.namings),
        )
    summary = (
        f"{len(named.entries)} trees were named on {named.model['device']}. They are in {job.out}"
    )
    warnings = named.warnings + decline_warnings(named.namings)
    return Result(summary, {"out": str(job.out)}, warnings=warnings, simulated=named.simulated)


def _submission_row(entry: TreeEntry, naming: Naming) -> dict[str, str]:
    """The benchmark wants a species for every tree, written as Picea_abies."""
    number = entry.source_id or entry.path.name.partition(".")[0]
    id = str(int(number)) if number.isdecimal() else number
    return {"treeID": id, "predicted_species": naming.best_guess.replace(" ", "_")}


def _require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    headers = tuple(",".join(columns).encode() for columns in (COLUMNS, _SUBMISSION))
    with path.open("rb") as file:
        if file.readline(200).strip() not in (*headers, b""):
            raise InputError(
                f"{path} exists, and holds no earlier predictions. Choose another name."
            )
