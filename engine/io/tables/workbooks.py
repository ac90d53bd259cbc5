"""The worksheets of an XLSX, XLS or ODS file."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import iterparse

from ...contract.errors import InputError
from ...contract.notices import notice
from .limits import MAX_CELLS, MAX_UNPACKED_BYTES, too_large, too_many_cells

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def worksheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    """The name and rows of each visible one. A cell merged downwards counts in each of its rows."""
    import python_calamine as calamine

    content = io.BytesIO(path.read_bytes())
    try:
        packed = zipfile.is_zipfile(content)
        is_ods = packed and _require_within_limits(path, zipfile.ZipFile(content))
        content.seek(0)
        workbook = calamine.load_workbook(content)
        for about in workbook.sheets_metadata:
            shown = about.visible == calamine.SheetVisibleEnum.Visible
            if shown and about.typ == calamine.SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
                for (top, left), (bottom, _) in [] if is_ods else sheet.merged_cell_ranges or []:
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                yield about.name, rows
    except calamine.PasswordError as error:
        raise InputError("{path} has a password. Save it without one.", path=path) from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # zip, zlib, XML and calamine each have their own
        raise InputError(
            "{path} is damaged, or no workbook. Save it again as XLSX.", path=path
        ) from error


def _require_within_limits(path: Path, archive: zipfile.ZipFile) -> bool:
    """Calamine makes room for every cell up to the farthest, so look first. True for an ODS."""
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise too_large(path, notice("{limit} MiB unpacked", limit=MAX_UNPACKED_BYTES // 2**20))
    names = archive.namelist()
    is_ods = "content.xml" in names
    sheets = (archive.read(name) for name in names if "worksheets/" in name)
    cells = _ods_cells(archive) if is_ods else sum(map(_xlsx_cells, sheets))
    if cells > MAX_CELLS:
        raise too_many_cells(path)
    return is_ods


def _xlsx_cells(sheet: bytes) -> int:
    from xlsxwriter.utility import xl_cell_to_rowcol

    places = _FILLED_CELL.findall(sheet)
    columns = {letters.decode() for letters, _ in places}
    width = max((xl_cell_to_rowcol(f"{letters}1")[1] + 1 for letters in columns), default=0)
    return width * max((int(row) for _, row in places), default=0)


def _ods_cells(archive: zipfile.ZipFile) -> int:
    cells = rows = width = height = 0
    for _, element in iterparse(archive.open("content.xml")):
        if element.tag == f"{_ODS}table-row":
            rows += int(element.get(f"{_ODS}number-rows-repeated", 1))
            columns = 0
            for cell in element:
                columns += int(cell.get(f"{_ODS}number-columns-repeated", 1))
                if len(cell) or any(name.endswith("value-type") for name in cell.attrib):
                    width, height = max(width, columns), rows
            element.clear()
        elif element.tag == f"{_ODS}table":
            cells += width * height
            rows = width = height = 0
    return cells
