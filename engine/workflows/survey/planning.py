"""Which plots a survey has, and what can be told of each before the long work."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...contract.errors import InputError
from ...contract.jobs.plots import Batch
from ...contract.manifest import MANIFEST
from ...contract.notices import Notice, joined, notice
from ...core.files import checksum
from ...field.placing import place_sheet
from ...field.plots import plot_key
from ...field.sheet import Sheet
from ...io.boundaries import read_boundaries
from ...io.clouds.scan import cloud_files
from ..plot.opening import open_plot_scan
from ..tools.inspection import CloudFacts

# Names of the survey's own files, which no plot's folder may take.
RESERVED = (
    "trees.gpkg",
    "trees.csv",
    "plots.csv",
    "report.html",
    "report.json",
    "report.xlsx",
    "survey.json",
    "calibration.json",
    "clips",
)
CHECK_COLUMNS = ("plot", "points", "crs", "method", "field_trees", "problems")


@dataclass
class Plot:
    name: str
    cloud: Path
    boundary: Path | None = None
    outline: str = ""  # of that boundary, as WKT in the local metres of the uncut cloud
    facts: CloudFacts | None = None
    field_trees: int | None = None  # None where the sheet has nothing for it
    truth: Any = None  # all that its score depends on
    problems: list[Notice] = field(default_factory=list)
    failure: Notice | None = None

    @cached_property
    def checksum(self) -> str:
        try:
            return checksum(self.cloud)
        except OSError:  # its check will name the cause
            return ""

    @property
    def most_points(self) -> int:
        """An upper bound, without opening it: LAZ takes at least two bytes for each."""
        return self.cloud.stat().st_size // 2 if self.cloud.exists() else 0

    @property
    def points(self) -> int:
        return (self.facts and self.facts.points) or 0

    def check_row(self, method: str) -> dict[str, Any]:
        facts = self.facts or CloudFacts("")
        return {
            "plot": self.name,
            "points": facts.points,
            "crs": f"EPSG:{facts.epsg}" if facts.epsg else facts.crs,
            "method": facts.method if method == "auto" else method,
            "field_trees": self.field_trees,
            "problems": self.failure or joined(self.problems, " "),
        }


def plots_in_folder(job: Batch) -> list[Plot]:
    if not job.folder.is_dir():
        raise InputError(
            "{folder} is not a folder. Give a folder of clouds, or a cloud with {--boundaries}.",
            folder=job.folder,
        )
    inputs = {path.resolve() for path in (job.field, job.plots, job.species_codes) if path}
    folders = [job.folder, *sorted(path for path in job.folder.rglob("*") if path.is_dir())]
    results = [
        f
        for f in folders
        if f != job.folder and ((f / MANIFEST).exists() or f.resolve() == job.out.resolve())
    ]
    files = [
        file
        for folder in folders
        if not any(part.startswith((".", "__")) for part in folder.relative_to(job.folder).parts)
        and not any(folder.is_relative_to(result) for result in results)
        for file in cloud_files(folder)
        if file.resolve() not in inputs
    ]
    if not files:
        raise InputError(
            "{folder} holds no point clouds. (.csv and .txt are taken for sheets; rename such "
            "clouds to .xyz.)",
            folder=job.folder,
        )
    plots = [Plot(file.stem.removesuffix(".copc"), file) for file in files]
    require_distinct([(plot.name, str(plot.cloud)) for plot in plots])
    return plots


def require_distinct(named: list[tuple[str, str]]) -> None:
    """Pairs of a plot's name and where it comes from. Some file systems ignore letter case."""
    counts = Counter(name.casefold() for name, _ in named)
    if clashing := [
        source
        for name, source in named
        if counts[name.casefold()] > 1 or name.casefold() in RESERVED
    ]:
        raise InputError(
            "Two plots would have one name, or a result's: {clashing}. Rename one.",
            clashing=clashing,
        )


def pair_with_sheet(plot: Plot, sheet: Sheet, job: Batch) -> None:
    """A plot that the sheet does not know is classified all the same; one that it misplaces fails."""
    assert plot.facts and plot.facts.bounds
    frame = open_plot_scan(plot.cloud, job).frame
    area = shapely.box(*frame.to_local(np.reshape(plot.facts.bounds, (2, 2))).ravel())
    if plot.boundary:
        area = read_boundaries(plot.boundary, frame)[0].shape
    try:
        truth = place_sheet(sheet, job, frame, area, plot.name)
    except InputError as error:
        if plot_key(plot.name) in map(plot_key, sheet.plot_ids):
            plot.failure = error.notice
        else:
            plot.problems.append(notice("No field trees: {cause}", cause=error))
        return
    plot.field_trees, plot.truth = len(truth.trees), (truth.trees, truth.circles)
