"""Cutting one large cloud into its plots, in a single pass."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from ...contract.jobs.plots import Batch
from ...contract.progress import Progress
from ...core.files import digest
from ...io.boundaries import Boundary, read_boundaries
from ...io.clouds.frame import Frame
from ...io.clouds.scan import Scan
from ...io.clouds.writing import PointWriter
from ...io.publishing import Publication
from ...io.vectors import pyogrio
from ..plot.opening import open_plot_scan
from .planning import Plot, require_distinct
from .state import SurveyState, write_state

_BUFFER = 12.0  # metres around a plot, so that its edge trees are whole
_OPEN_FILES = 200


def clipped_plots(
    job: Batch, layer: Path, publication: Publication, state: SurveyState, progress: Progress
) -> list[Plot]:
    """The clips of an earlier run are kept, if the cloud and the boundaries are the same."""
    scan, staging = open_plot_scan(job.folder, job), publication.staging
    outlines = {each.name: each.shape for each in named_boundaries(layer, scan.frame)}
    made_from = digest(scan.checksum, {name: s.wkt for name, s in outlines.items()}, job.crs)
    folder = job.out / "clips"
    whole = all((folder / f"{name}.laz").exists() for name in outlines)
    if state.clips != made_from or not whole:
        write_clips(scan, outlines, staging / "clips", progress.advance)
        state.clips = made_from
        if job.dry_run:
            folder = staging / "clips"
        else:
            write_state(staging, state)
            publication.commit(keep_others=True)
    return [
        Plot(name, folder / f"{name}.laz", folder / f"{name}.gpkg", shape.wkt)
        for name, shape in outlines.items()
    ]


def named_boundaries(layer: Path, frame: Frame) -> list[Boundary]:
    """Each under a name of its own that every file system takes."""
    read = read_boundaries(layer, frame)
    require_distinct([(_folder_name(each.name), f"'{each.name}' in {layer.name}") for each in read])
    return [replace(each, name=_folder_name(each.name)) for each in read]


def write_clips(
    scan: Scan,
    outlines: Mapping[str, shapely.Geometry],
    folder: Path,
    report: Callable[[float], None],
) -> None:
    """For each plot, its points as `<name>.laz` and its outline as `<name>.gpkg`."""
    folder.mkdir(exist_ok=True)
    names = list(outlines)
    groups = [names[at : at + _OPEN_FILES] for at in range(0, len(names), _OPEN_FILES)]
    for number, group in enumerate(groups):
        boxes = shapely.bounds([outlines[name] for name in group]) + _BUFFER * np.array(
            [-1, -1, 1, 1]
        )
        with ExitStack() as files:
            writers = [
                files.enter_context(PointWriter(scan, folder / f"{name}.laz", {})) for name in group
            ]
            done = 0
            for record in scan.records():
                x, y = scan.frame.to_local(np.column_stack([record.x, record.y])).T
                extent = shapely.box(x.min(), y.min(), x.max(), y.max())
                for at in np.flatnonzero(shapely.intersects(shapely.box(*boxes.T), extent)):
                    west, south, east, north = boxes[at]
                    inside = (x >= west) & (x <= east) & (y >= south) & (y <= north)
                    writers[at].write(record[inside], {})
                done += len(record)
                report((number + done / len(scan)) / len(groups))
    for name, outline in outlines.items():
        _write_outline(folder / f"{name}.gpkg", outline, scan.frame)


def _write_outline(path: Path, outline: shapely.Geometry, frame: Frame) -> None:
    shapes = shapely.to_wkb([shapely.transform(outline, frame.to_file)])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.raw.write(path, shapes, [], [], geometry_type="Unknown", crs=frame.as_json()["crs"])


def _folder_name(plot: str) -> str:
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", plot).strip(". ")[:100] or "unnamed"
    return f"{name}_" if re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", name) else name
