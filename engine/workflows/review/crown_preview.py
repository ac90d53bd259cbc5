"""The crowns that a run would find, for choosing its options before the long work."""

from __future__ import annotations

from contextlib import closing, suppress
from dataclasses import replace

from ...contract.jobs.review import Crowns
from ...contract.notices import notice
from ...contract.outcome import Outcome
from ...contract.progress import Progress
from ...contract.run_store import RASTERS
from ...contract.stored import to_json
from ...contract.trees import TreeRecord
from ..plot.finding import FoundTile, StoreBuilder, tree_record
from ..plot.opening import open_plot_scan
from ..plot.surfaces import SurfaceWriter

_TILE_POINTS = 1_000_000
_ENOUGH_TREES = 100


class _Enough(Exception):
    """Ends the work on a large scan after its first tiles."""


def run(job: Crowns, progress: Progress) -> Outcome:
    scan = open_plot_scan(job.cloud, job)
    options = replace(job, tile_points=min(job.tile_points, _TILE_POINTS))
    builder = StoreBuilder(options, scan, progress)
    trees: list[TreeRecord] = []

    def keep(tile: FoundTile) -> None:
        surfaces.add(tile)
        for tree in tile.segmentation.trees:
            trees.append(tree_record(tree, scan.frame, len(trees) + 1, 0, len(tree.members)))
        if len(trees) >= _ENOUGH_TREES:
            raise _Enough

    builder.on_tile = keep
    job.scratch.mkdir(parents=True, exist_ok=True)
    with progress.stage("", notice("Reading {name}", name=job.cloud.name), 0.3):
        tiling = builder.read(job.scratch)
    with (
        closing(tiling),
        SurfaceWriter(job.scratch, scan.frame, tiling.extent) as surfaces,
        progress.stage("", notice("Finding the trees"), 1),
        suppress(_Enough),
    ):
        builder.build(job.scratch, None)
    record = {"trees": to_json(trees), "crs": scan.frame.as_json()["crs"]}
    return Outcome(
        notice("The map shows {count:,} crowns, as these options find them.", count=len(trees)),
        files={"chm": str(job.scratch / RASTERS["chm"])},
        records=[record],
        warnings=builder.notices,
    )
