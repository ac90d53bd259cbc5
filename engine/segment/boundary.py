"""Plot boundaries, which say what trees are in a plot."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from ..clouds.frame import Frame
from ..field.species import name_key
from ..jobs.errors import InputError, require_file
from ..jobs.plot_jobs import Segment

_ID_COLUMNS = ("plot", "plotid", "probeflache", "placette", "name", "id")
_POLYGONS = (shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON)


@dataclass(frozen=True)
class Boundary:
    name: str
    shape: shapely.Geometry  # in local metres


def plot_boundary(job: Segment, frame: Frame) -> shapely.Geometry | None:
    if job.centre and len(job.centre) != 2:
        raise InputError("The plot's centre needs two numbers, x and y.")
    if job.boundary and job.radius:
        raise InputError("Give the plot as a boundary or as a centre and radius, not as both.")
    if job.boundary:
        return shapely.union_all([each.shape for each in read_boundaries(job.boundary, frame)])
    if job.radius and not job.centre:
        raise InputError("A plot's radius needs its centre too.")
    if job.radius:
        return shapely.Point(frame.to_local(np.array([job.centre]))[0]).buffer(job.radius, 64)
    return None


def read_boundaries(path: Path, frame: Frame) -> list[Boundary]:
    require_file(path, "boundary layer")
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind and "Point" not in kind]
        if len(layers) > 1:
            raise InputError(f"{path} has the layers {', '.join(layers)}. Save the boundary alone.")
        meta, _, shapes, columns = pyogrio.raw.read(path, *layers, force_2d=True)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path} is not a vector layer. Give a layer of polygons.") from error
    polygons = shapely.from_wkb([] if shapes is None else shapes)
    if len(polygons) == 0 or not np.isin(shapely.get_type_id(polygons), _POLYGONS).all():
        raise InputError(f"{path} is not a layer of polygons. Give one polygon for each plot.")
    fields = {
        name_key(field): values for field, values in zip(meta["fields"], columns, strict=True)
    }
    names = next((fields[key] for key in _ID_COLUMNS if key in fields), range(1, len(polygons) + 1))
    local = shapely.make_valid(
        shapely.transform(polygons, lambda xy: frame.from_crs(xy, meta["crs"]))
    )
    return [
        Boundary(str(name).removesuffix(".0"), shape)
        for name, shape in zip(names, local, strict=True)
    ]
