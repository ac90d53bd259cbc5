"""Tables that a spreadsheet opens without running anything in them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

Row = Mapping[str, Any]
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def as_text(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets the apostrophe that marks text."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_text, columns))
        writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)


def write_workbook(path: Path, sheets: Mapping[str, Iterable[Sequence[Any]]]) -> None:
    """Each sheet's first row is its header."""
    from xlsxwriter import Workbook

    content = io.BytesIO()  # so that a full disk raises the system's own error
    with Workbook(content, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        for title, rows in sheets.items():
            sheet = workbook.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for row, values in enumerate(rows):
                for column, value in enumerate(values):
                    if isinstance(value, str):  # `write` would make formulas and links of some
                        sheet.write_string(row, column, _UNPRINTABLE.sub("", value))
                    elif value is not None:
                        sheet.write(row, column, value)
    path.write_bytes(content.getbuffer())
