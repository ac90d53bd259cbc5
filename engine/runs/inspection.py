"""What a cloud holds, and what `segment` would do with it."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import Any

from ..clouds.scan import Scan, open_scan
from ..clouds.tiling import Tiling
from ..files import cache_folder
from ..jobs.errors import InputError
from ..segment.auto import Auto
from ..segment.pipeline import ground_cloud

_SAMPLE_POINTS = 1_000_000  # of the fullest tile, which stands for a larger cloud
_LEAST_DENSITY = 2.0
_KEYS = ("points", "epsg", "crs", "xy_unit", "density", "method", "ground", "bounds")


def inspect_cloud(path: Path, crs: str | None) -> tuple[dict[str, Any], bool]:
    """The facts, and whether the file could be read. If not, its one problem says why."""
    try:
        return {"file": str(path), **_facts(open_scan(path, crs))}, True
    except InputError as error:
        return {"file": str(path), **dict.fromkeys(_KEYS), "problems": [str(error)]}, False


def _facts(scan: Scan) -> dict[str, Any]:
    with closing(Tiling(scan, _SAMPLE_POINTS, cache_folder())) as tiling:
        cloud = next(iter(tiling)).thinned()[0]
    grounded, georeference = ground_cloud(cloud), scan.frame.georeference
    problems = {
        "No coordinate system: the results will have none, unless you give one.": not georeference.crs,
        "No unit: it is taken to be the metre.": not georeference.xy_unit,
        f"Under {_LEAST_DENSITY:g} points per m²: too few to tell trees apart.": grounded.density
        < _LEAST_DENSITY,
        "No ground was scanned: heights will be uncertain.": not grounded.terrain.scanned,
        "No intensity: a model that uses it will decline.": not cloud.has_intensity,
    }
    facts = (
        len(scan),
        georeference.epsg,
        georeference.crs and georeference.crs.name,
        georeference.xy_unit,
        round(grounded.density, 2),
        Auto().choose(grounded.points[grounded.points.heights > Auto.floor]),
        grounded.terrain.source,
        scan.frame.to_file(tiling.extent).round(scan.frame.decimals).ravel().tolist(),
    )
    return dict(zip(_KEYS, facts, strict=True)) | {
        "problems": [p for p, has in problems.items() if has]
    }
