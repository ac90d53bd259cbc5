"""Plot boundaries, which say what trees are in a plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from ..contract.errors import InputError, require_file
from ..contract.notices import notice
from ..core.species import name_key
from .clouds.frame import Frame
from .vectors import pyogrio

_ID_COLUMNS = ("plot", "plotid", "probeflache", "placette", "name", "id")
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


@dataclass(frozen=True)
class Boundary:
    name: str
    shape: shapely.Geometry  # in local metres


def read_boundaries(
    path: Path, frame: Frame, id_columns: Sequence[str] = _ID_COLUMNS
) -> list[Boundary]:
    require_file(path, notice("boundary layer"))
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind and "Point" not in kind]
        if len(layers) > 1:
            raise InputError(
                "{path} has the layers {layers:99}. Save the boundary alone.",
                path=path,
                layers=layers,
            )
        meta, _, shapes, columns = pyogrio.raw.read(path, *layers, force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(
            "{path} is not a vector layer. Give a layer of polygons.", path=path
        ) from error
    polygons = shapely.from_wkb([] if shapes is None else shapes)
    if len(polygons) == 0 or not np.isin(shapely.get_type_id(polygons), _POLYGONS).all():
        raise InputError(
            "{path} is not a layer of polygons. Give one polygon for each plot.", path=path
        )
    fields = {
        name_key(field): values for field, values in zip(meta["fields"], columns, strict=True)
    }
    names = next((fields[key] for key in id_columns if key in fields), range(1, len(polygons) + 1))
    local = shapely.make_valid(
        shapely.transform(polygons, lambda xy: frame.from_crs(xy, meta["crs"]))
    )
    return [
        Boundary(str(name).removesuffix(".0"), shape)
        for name, shape in zip(names, local, strict=True)
    ]
