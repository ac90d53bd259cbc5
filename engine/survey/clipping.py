"""Cutting one large cloud into its plots, in a single pass."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from ..clouds.scan import Scan
from ..clouds.writing import PointWriter
from ..segment.boundary import Boundary

BUFFER = 12.0  # metres around a plot, so that its edge trees are whole
_OPEN_FILES = 200


def folder_name(plot: str) -> str:
    """A plot's id as every file system takes it."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", plot).strip(". ")[:100] or "unnamed"
    return f"{name}_" if re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", name) else name


def write_clips(
    scan: Scan, boundaries: Sequence[Boundary], folder: Path, report: Callable[[float], None]
) -> None:
    """For each plot, `<name>.laz` and `<name>.gpkg`."""
    folder.mkdir(exist_ok=True)
    groups = [boundaries[at : at + _OPEN_FILES] for at in range(0, len(boundaries), _OPEN_FILES)]
    for number, group in enumerate(groups):
        boxes = np.array([each.shape.bounds for each in group]) + BUFFER * np.array([-1, -1, 1, 1])
        with ExitStack() as files:
            writers = [
                files.enter_context(PointWriter(scan, folder / f"{b.name}.laz", {})) for b in group
            ]
            done = 0
            for record in scan.records():
                x, y = scan.frame.to_local(np.column_stack([record.x, record.y])).T
                extent = shapely.box(x.min(), y.min(), x.max(), y.max())
                for at in np.flatnonzero(shapely.intersects(shapely.box(*boxes.T), extent)):
                    west, south, east, north = boxes[at]
                    writers[at].write(
                        record[(x >= west) & (x <= east) & (y >= south) & (y <= north)], {}
                    )
                done += len(record)
                report((number + done / len(scan)) / len(groups))
    crs = scan.frame.as_json()["crs"]
    for boundary in boundaries:
        shape = shapely.transform(boundary.shape, scan.frame.to_file)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            pyogrio.raw.write(
                folder / f"{boundary.name}.gpkg",
                shapely.to_wkb([shape]),
                [],
                [],
                geometry_type="Unknown",
                crs=crs,
            )
