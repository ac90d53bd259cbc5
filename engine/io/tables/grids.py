"""A CSV, a workbook or a vector layer as rows of cells."""

from __future__ import annotations

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from ...contract.errors import InputError, require_file
from ...contract.notices import Notice, notice
from .limits import MAX_BYTES, MAX_CELLS, MAX_COLUMNS, MAX_ROWS, too_large, too_many_cells
from .workbooks import worksheets

Cell = str | float
TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", "")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PLAIN_SUFFIXES = TEXT_SUFFIXES + _WORKBOOK_SUFFIXES  # any other file is taken for a vector layer
# The columns under which a vector layer's geometry appears.
GEOMETRY_X, GEOMETRY_Y = "geometry x", "geometry y"


@dataclass(frozen=True)
class Grid:
    name: str  # of the worksheet or layer; empty for text
    rows: list[list[Cell]]  # the first is row 1
    crs: str | None = None
    separator: str = ""


def read_grids(path: Path, kind: Notice) -> list[Grid]:
    """Every worksheet or layer. Text comes once for each separator that it might use."""
    require_file(path, kind)
    suffix = path.suffix.lower()
    if suffix in PLAIN_SUFFIXES and path.stat().st_size > MAX_BYTES:
        raise too_large(path, notice("{limit} MiB", limit=MAX_BYTES // 2**20))
    if suffix in TEXT_SUFFIXES:
        return _text_grids(path)
    if suffix in _WORKBOOK_SUFFIXES:
        return [Grid(name, _limited(path, rows)) for name, rows in worksheets(path)]
    return _layers(path)


def _text_grids(path: Path) -> list[Grid]:
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise InputError(
            "{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.", path=path
        )
    text = str(decoded)

    def rows(separator: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    try:
        return [
            Grid("", _limited(path, rows(separator)), separator=separator)
            for separator in [each for each in ",;\t|" if each in text[:100_000]] or ","
        ]
    except csv.Error as error:
        raise InputError(
            "{path} is not a table ({error}). Look for an unclosed quote.", path=path, error=error
        ) from error


def _layers(path: Path) -> list[Grid]:
    import shapely

    from ..vectors import pyogrio

    grids = []
    try:
        for name, geometry_type in pyogrio.list_layers(path):
            meta, _, shapes, columns = pyogrio.raw.read(path, name, max_features=MAX_ROWS + 1)
            header, columns = list(meta["fields"]), [column.tolist() for column in columns]
            if geometry_type:
                centres = shapely.centroid(shapely.from_wkb(shapes))
                centres[shapely.is_empty(centres)] = None
                header += [GEOMETRY_X, GEOMETRY_Y]
                columns += [shapely.get_x(centres).tolist(), shapely.get_y(centres).tolist()]
            rows = _limited(path, [header, *zip(*columns, strict=True)])
            grids.append(Grid(name, rows, meta["crs"]))
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(
            "{path} is not a CSV, a workbook or a vector layer. Give one.", path=path
        ) from error
    return grids


def _limited(path: Path, rows: Iterable[Iterable[Any]]) -> list[list[Cell]]:
    kept: list[list[Cell]] = []
    cells = filled = 0
    for row in rows:
        kept.append(list(_cells(islice(row, MAX_COLUMNS))))
        cells, filled = cells + len(kept[-1]), filled + any(cell != "" for cell in kept[-1])
        if filled > MAX_ROWS or cells > MAX_CELLS or len(kept) > 2**20 + 1:
            raise too_many_cells(path)
    return kept


def _cells(row: Iterable[Any]) -> Iterator[Cell]:
    for value in row:
        if isinstance(value, int | float) and not isinstance(value, bool):
            yield float(value) if math.isfinite(value) else ""
        else:
            text = "" if value is None else unicodedata.normalize("NFC", str(value))
            yield text.strip().strip("\ufeff\u200b\x1a\x00")
