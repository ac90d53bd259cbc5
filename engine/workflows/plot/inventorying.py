"""What a job says about the inventory, and a run's inventory from its store."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from ...contract.errors import InputError
from ...contract.jobs.inventory_options import GridOptions, InventoryOptions
from ...contract.jobs.sheet_options import SheetOptions
from ...contract.run_store import CANOPY
from ...contract.stored import from_json, read_json, to_json
from ...core.arrays import Floats
from ...core.files import replacing, write_json
from ...field.form_factors import read_form_factors
from ...field.matching import Match, match_trees
from ...field.plots import PlotRow, plot_key, read_plots
from ...field.truth import Circle
from ...inventory.calibration import FEWEST_PLOTS
from ...inventory.plot import Inventory, cell_size_like
from ...inventory.settings import InventorySettings, SurveyCalibration
from ...io.boundaries import read_boundaries
from ...io.clouds.frame import Frame
from .run import Run

SETTINGS = "store/inventory.json"
CALIBRATION = "calibration.json"  # in a survey
_STAND_COLUMNS = ("stand", "standid", "stratum", "bestand", "peuplement", "parcelle", "name", "id")
_DEGREE = 111_320  # metres


class InventorySource:
    """Making one reads the user's files, so that bad ones are refused before the long work."""

    def __init__(self, job: InventoryOptions, plots: Sequence[PlotRow] = ()) -> None:
        self._job, self._plots = job, plots
        sheet = job if isinstance(job, SheetOptions) else SheetOptions()
        if sheet.plots and not plots:
            self._plots = read_plots(sheet.plots, sheet.field_crs)
        self._common = InventorySettings()
        if job.form_factors:
            factors = read_form_factors(job.form_factors, sheet.species_codes)
            self._common = InventorySettings(factors)
        if job.calibration:
            borrowed = _borrowed(job.calibration)
            self._common = replace(
                self._common,
                calibration=borrowed.calibration,
                borrowed_from=job.calibration.resolve().name,
                errors=borrowed.validation.errors,
            )
        self._stands: dict[str | None, tuple[Frame, dict[str, shapely.Geometry]]] = {}

    def stands_in(self, frame: Frame) -> tuple[Frame, dict[str, shapely.Geometry]]:
        """The stands by name, and the frame that they are in. They are read once for each system."""
        crs = frame.as_json()["crs"] if self._job.stands else None
        if self._job.stands and crs not in self._stands:
            parts: dict[str, list[shapely.Geometry]] = {}
            for each in read_boundaries(self._job.stands, frame, _STAND_COLUMNS):
                parts.setdefault(each.name, []).append(each.shape)
            self._stands[crs] = frame, {name: shapely.union_all(own) for name, own in parts.items()}
        return self._stands.get(crs, (frame, {}))

    def of_run(self, run: Run, name: str) -> InventorySettings:
        """For a scan on its own, which may hold many stands."""
        settings, stands = self._placed(run, name), self.stands_in(run.frame)[1]
        size = self._job.cell_size if isinstance(self._job, GridOptions) else None
        if settings.calibration and settings.calibration.stands:
            size = size or cell_size_like(settings.calibration.stands.hectares)
        shapes = {name: shape.wkt for name, shape in stands.items()}
        return replace(settings, stands=shapes, cell_size=size)

    def of_survey_plot(self, run: Run, name: str) -> InventorySettings:
        """A plot belongs to the stand that holds its centre."""
        settings = self._placed(run, name)
        frame, stands = self.stands_in(run.frame)
        area = run.boundary or shapely.from_wkt(settings.outline or None) or run.footprint
        centre = frame.to_local(run.frame.to_file(shapely.get_coordinates(area.centroid)))[0]
        for stand, shape in stands.items():
            if shapely.intersects_xy(shape, *centre):
                return replace(settings, stratum=stand, stratum_hectares=round(shape.area / 1e4, 4))
        return replace(settings, outside_stands=bool(stands))

    def _placed(self, run: Run, name: str) -> InventorySettings:
        """With what the table of plots says of the plot of that name, or else of that place."""

        def circle_of(row: PlotRow) -> shapely.Geometry:
            if row.centre is None:
                return shapely.Polygon()
            xy = run.frame.from_crs(np.array([[row.centre.x, row.centre.y]]), row.centre.crs)[0]
            return Circle("", xy.tolist(), row.radius or 0).shape

        names = {tree.plot for tree in run.truth.trees} if run.truth else set()
        keys = {plot_key(each) for each in (name, *(names if len(names) == 1 else ())) if each}
        rows = [row for row in self._plots if plot_key(row.plot) in keys]
        if not rows and not names:
            rows = [row for row in self._plots if run.footprint.intersects(circle_of(row).centroid)]
        if len({row.plot for row in rows}) != 1:
            return self._common
        outline = shapely.union_all([circle_of(row) for row in rows])
        return replace(
            self._common,
            outline=outline.wkt if outline.intersects(run.footprint) else "",
            stratum=rows[0].stratum,
            stratum_hectares=rows[0].stratum_area_ha,
            cluster=rows[0].cluster,
        )


def read_settings(folder: Path) -> InventorySettings:
    path = folder / SETTINGS
    return from_json(InventorySettings, read_json(path)) if path.exists() else InventorySettings()


def write_settings(settings: InventorySettings, folder: Path) -> None:
    with replacing(folder / SETTINGS) as scratch:  # the file may be a link to another run's
        write_json(scratch, to_json(settings), indent=None)


def inventory_of(
    run: Run, settings: InventorySettings | None = None, matches: Sequence[Match] | None = None
) -> Inventory:
    """No edit has a say in a calibration, so that one plot's edits leave the others as they are."""
    if matches is None or run.hand_matches:
        matches = match_trees(run.truth.trees, run.layout.trees) if run.truth else []
    canopy = run.folder / CANOPY
    return Inventory(
        standing=run.standing,
        as_found=sorted(run.layout.trees + run.layout.fringe, key=lambda tree: tree.id),
        canopy=np.load(canopy) if canopy.exists() else None,
        truth=run.truth,
        matches=matches,
        footprint=run.footprint,
        boundary=run.boundary,
        offset=_offset(run.frame),
        density=run.record.segmentation.density,
        settings=settings or read_settings(run.folder),
    )


def _offset(frame: Frame) -> Floats:
    if frame.georeference.xy_unit != "degree":
        return frame.offset[:2]
    east, north = frame.origin
    return _DEGREE * np.array([east * np.cos(np.radians(round(north))), north])


def read_calibration(path: Path) -> SurveyCalibration:
    """An empty one where the file is missing or spoilt."""
    try:
        return from_json(SurveyCalibration, read_json(path))
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return SurveyCalibration()


def _borrowed(survey: Path) -> SurveyCalibration:
    found = read_calibration(survey if survey.is_file() else survey / CALIBRATION)
    if found.calibration.stands is None:
        raise InputError(
            "{folder} holds no calibration. Give the output folder of a survey that had a field "
            "sheet with the DBH of every tree, for at least {count} plots of known area.",
            folder=survey,
            count=FEWEST_PLOTS,
        )
    return found
