"""The dock's preview of a field sheet."""

from __future__ import annotations

from dataclasses import asdict

from ..field.sheet import read_sheet
from ..jobs.job import Result
from ..jobs.plot_jobs import SheetOptions
from ..jobs.progress import Progress
from ..jobs.review_jobs import Preview

_ROWS = 5


def run(job: Preview, progress: Progress) -> Result:
    sheet = read_sheet(job.field, SheetOptions(columns=job.columns))
    rows = [asdict(row.tree) for row in sheet.rows[:_ROWS]]
    record = {"trees": len(sheet.rows), "columns": sheet.columns, "rows": rows}
    return Result("", records=[record], warnings=sheet.notes)
