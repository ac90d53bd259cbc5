"""Right sheets against mirrored ones and other plots', and the matches that each gets."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from ..contract.jobs.segment_options import SegmentOptions
from ..contract.jobs.sheet_options import SheetOptions
from ..contract.progress import Progress
from ..contract.trees import TreeRecord
from ..core.arrays import Floats
from ..field.alignment import align
from ..field.chance import assessed, judge
from ..field.matching import Match, match_trees
from ..field.placing import place_sheet
from ..field.plots import read_plots
from ..field.sheet import read_sheet
from ..field.truth import Truth
from ..workflows.plot.finding import StoreBuilder
from ..workflows.plot.opening import open_plot_scan
from .figure import PNW_TEST_PLOTS, Figure, Setting


@dataclass(frozen=True)
class _Plot:
    sheet: Truth
    trees: list[TreeRecord]

    @property
    def places(self) -> Floats:
        return np.array([tree.xy for tree in self.sheet.trees])

    def laid(self, sheet: Truth, places: Floats) -> _Plot:
        field = [replace(t, xy=xy) for t, xy in zip(sheet.trees, places.tolist(), strict=True)]
        return _Plot(replace(sheet, trees=field), self.trees)

    def mirrored(self) -> _Plot:
        centre = self.places.mean(axis=0)
        return self.laid(self.sheet, (self.places - centre) * [-1, 1] + centre)

    def with_sheet_of(self, other: _Plot) -> _Plot:
        shift = self.places.mean(axis=0) - other.places.mean(axis=0)
        return self.laid(other.sheet, other.places + shift)

    def aligned(self) -> _Plot:
        return replace(self, sheet=assessed(align(self.sheet, self.trees), self.trees))


def measure(setting: Setting) -> Iterator[Figure]:
    names = [row.plot for row in read_plots(setting.data("vercors/plots.csv"))]
    clouds = [setting.data(f"vercors/clouds/{name}.laz") for name in names]
    vercors = _plots(clouds, setting.data("vercors/field.csv"))
    drone = [setting.data(f"pnw/plots/plot_{plot}.laz") for plot in PNW_TEST_PLOTS]
    sites = {
        "vercors": vercors,
        "chablais": _plots([setting.data("chablais/plot.laz")], setting.data("chablais/field.csv")),
        "pnw plots": [
            plot for cloud in drone for plot in _plots([cloud], cloud.with_suffix(".csv"))
        ],
    }
    for site, plots in sites.items():
        yield from _matches_at(site, plots)
    yield from _verdicts(vercors)


def _matches_at(site: str, plots: list[_Plot]) -> Iterator[Figure]:
    began = time.process_time()
    right = [plot.aligned() for plot in plots]
    seconds = (time.process_time() - began) / len(plots)
    matches, mirrored = _matches(right), _matches([plot.mirrored().aligned() for plot in plots])
    yield Figure(site, _found(matches), f"matches, of {len(matches):,} field trees")
    yield Figure(site, sum(match.certain for match in matches), "certain matches")
    yield Figure(f"{site}, mirrored", _found(mirrored), "matches")
    for name, hidden in (("canopy", False), ("overtopped", True)):
        own = [match for match in matches if match.field.overtopped == hidden]
        yield Figure(f"{site}, {len(own):,} {name} trees", _found(own) / max(len(own), 1), "recall")
    sizes = [len(plot.sheet.trees) for plot in right]
    by_chance = np.average([plot.sheet.by_chance or 0 for plot in right], weights=sizes)
    yield Figure(site, float(by_chance), "recall by chance")
    yield Figure(site, 1000 * seconds, "ms to align a sheet and measure chance")


def _verdicts(plots: list[_Plot]) -> Iterator[Figure]:
    right = [plot.aligned().sheet for plot in plots]
    yield Figure("vercors, right sheets alone", _doubted(right), f"doubted, of {len(plots)}")
    yield Figure("vercors, right sheets together", _doubted(judge(right)), "doubted")
    wrong_ways = {
        "mirrored sheets": [plot.mirrored() for plot in plots],
        "a neighbour's sheets": [p.with_sheet_of(plots[at - 1]) for at, p in enumerate(plots)],
    }
    for name, laid in wrong_ways.items():
        wrong = [plot.aligned().sheet for plot in laid]
        among = [judge([one, *right[:at], *right[at + 1 :]])[0] for at, one in enumerate(wrong)]
        yield Figure(f"vercors, {name} alone", _doubted(wrong), "doubted")
        yield Figure(f"vercors, {name}, each among right ones", _doubted(among), "doubted")


def _plots(clouds: Sequence[Path], field: Path) -> list[_Plot]:
    options, plots = SheetOptions(), []
    sheet = read_sheet(field, options)
    for cloud in clouds:
        scan = open_plot_scan(cloud, SegmentOptions())
        builder = StoreBuilder(SegmentOptions(), scan, Progress())
        with TemporaryDirectory() as scratch:
            builder.read(Path(scratch))
            layout = builder.build(Path(scratch), None)[0]
        area = shapely.from_wkt(layout.footprint)
        plots.append(_Plot(place_sheet(sheet, options, scan.frame, area, cloud.stem), layout.trees))
    return plots


def _matches(plots: Sequence[_Plot]) -> list[Match]:
    return [match for plot in plots for match in match_trees(plot.sheet.trees, plot.trees)]


def _found(matches: Sequence[Match]) -> int:
    return sum(match.tree is not None for match in matches)


def _doubted(sheets: Sequence[Truth]) -> int:
    return sum(sheet.no_better_than_chance for sheet in sheets)
