"""The GeoPackage: layers that carry their own styles."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..contract.styles import layer_style
from .vectors import pyogrio

_DTYPES: dict[type, Any] = {int: np.int32, float: np.float64, str: object, bool: bool}
_STYLE_COLUMNS: dict[str, type] = {
    **dict.fromkeys(
        ("f_table_catalog", "f_table_schema", "f_table_name", "f_geometry_column"), str
    ),
    **dict.fromkeys(("styleName", "styleQML", "styleSLD", "description", "update_time"), str),
    "useAsDefault": bool,
}


@dataclass(frozen=True)
class Layer:
    name: str
    geometry: str  # Point, Polygon or LineString
    columns: Mapping[str, type]
    rows: Sequence[Mapping[str, Any]]
    shapes: Sequence[shapely.Geometry | None]
    styled_by: str = "species"


def write_layers(
    path: Path,
    layers: Sequence[Layer],
    crs: str | None,
    colours: Mapping[str, str],
    simulated: bool,
) -> None:
    description = "Simulated data" if simulated else "Written by SilvaKey"
    styles = []
    for layer in layers:
        _write(
            path,
            layer.name,
            layer.columns,
            layer.rows,
            geometry=shapely.to_wkb(np.array(layer.shapes, object)),
            geometry_type=layer.geometry,
            crs=crs,
            layer_options={"DESCRIPTION": description},
        )
        present = {row[layer.styled_by] for row in layer.rows}
        shown = {name: colour for name, colour in colours.items() if name in present}
        # QGIS looks in this table for a layer's default style.
        styles.append(
            dict.fromkeys(_STYLE_COLUMNS, "")
            | {"f_table_name": layer.name, "f_geometry_column": "geom", "styleName": layer.name}
            | {
                "styleQML": layer_style(
                    layer.geometry.removeprefix("Multi"), layer.styled_by, shown
                ),
                "useAsDefault": True,
            }
        )
    _write(path, "layer_styles", _STYLE_COLUMNS, styles, geometry=None)


@contextmanager
def _without_waiting_for_the_disk() -> Iterator[None]:
    """The file is a draft, which is flushed once when it is published, and not after each table."""
    options = {"OGR_SQLITE_SYNCHRONOUS": "OFF", "OGR_SQLITE_JOURNAL": "MEMORY"}
    before = {name: pyogrio.get_gdal_config_option(name) for name in options}
    pyogrio.set_gdal_config_options(options)
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options(before)


def _write(
    path: Path,
    name: str,
    columns: Mapping[str, type],
    rows: Sequence[Mapping[str, Any]],
    **how: Any,
) -> None:
    values = [
        np.array([kind() if row[column] is None else row[column] for row in rows], _DTYPES[kind])
        for column, kind in columns.items()
    ]
    missing = [np.array([row[column] is None for row in rows], bool) for column in columns]
    try:
        with _without_waiting_for_the_disk(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")  # the run says so itself
            pyogrio.raw.write(
                path,
                field_data=values,
                fields=list(columns),
                field_mask=missing,
                layer=name,
                driver="GPKG",
                dataset_options={"VERSION": "1.3"},  # older QGIS builds warn of 1.4
                **how,
            )
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError):
        # GDAL hides the system's error. If the disk is full, growing the spoilt file raises it.
        with path.open("ab") as spoilt:
            spoilt.write(bytes(2**24))
        raise
