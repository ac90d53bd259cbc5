"""The jobs that work on plots."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from . import shared
from .job import Job, Kind, parameter

METHODS = ("auto", "stems", "crowns", "dbscan", "existing")


@dataclass(frozen=True)
class SegmentOptions(Job):
    method: str = parameter(
        Kind.TEXT,
        "Segmentation method",
        "stems suits scans from below and crowns scans from above; auto chooses between them. "
        "dbscan clusters the raw points. existing takes the ids that another tool wrote.",
        default="auto",
        choices=METHODS,
    )
    min_height: float = parameter(
        Kind.NUMBER,
        "Least tree height (m)",
        "Anything lower, in metres, is not a tree.",
        default=2.0,
        minimum=0,
        advanced=True,
    )
    eps: float | None = parameter(
        Kind.NUMBER,
        "DBSCAN radius (m)",
        "For the method dbscan, in metres. Estimated from the cloud if not given.",
        minimum=0.01,
        maximum=20,
        advanced=True,
    )
    id_dimension: str | None = parameter(
        Kind.TEXT,
        "Dimension with tree ids",
        "For the method existing. By default tree_id, treeID or PredInstance.",
        advanced=True,
    )
    crs: str | None = shared.crs()
    tile_points: int = parameter(
        Kind.INTEGER,
        "Points per tile",
        "A larger cloud is worked through in tiles of at most this many points.",
        default=4_000_000,
        minimum=10_000,
        advanced=True,
    )


@dataclass(frozen=True)
class SheetOptions(Job):
    field: Path | None = parameter(
        Kind.LAYER,
        "Field sheet",
        "A CSV, workbook or vector layer with each tree's position and species.",
    )
    columns: tuple[str, ...] = parameter(
        Kind.TEXT,
        "Columns of the sheet",
        "Pairs like species=Essence, for columns that are not recognised.",
        many=True,
        advanced=True,
    )
    field_crs: str | None = parameter(
        Kind.CRS,
        "Coordinate system of the sheet",
        "Where the sheet's x and y are in another system than the cloud.",
        advanced=True,
    )
    plots: Path | None = parameter(
        Kind.LAYER,
        "Table of plots",
        "A table with each plot's centre and radius, and optionally its least DBH.",
        advanced=True,
    )
    species_codes: Path | None = shared.species_codes()
    declination: float = parameter(
        Kind.NUMBER,
        "Declination (degrees)",
        "Degrees to add to the sheet's azimuths to reach grid north.",
        default=0.0,
        minimum=-180,
        maximum=180,
        advanced=True,
    )
    min_dbh: float | None = parameter(
        Kind.NUMBER,
        "Least DBH surveyed (cm)",
        "Thinner trees were not recorded. By default the thinnest on the sheet.",
        minimum=0,
        advanced=True,
    )
    survey: str = parameter(
        Kind.TEXT,
        "The sheet lists",
        "complete: every tree of the plot. sample: only some. auto decides from the trees found.",
        default="auto",
        choices=("auto", "complete", "sample"),
        advanced=True,
    )
    align: str = parameter(
        Kind.TEXT,
        "Alignment",
        "auto corrects a clear shift and turn of the sheet. off takes its positions as they are.",
        default="auto",
        choices=("auto", "off"),
        advanced=True,
    )
    truth_id: str | None = parameter(
        Kind.TEXT,
        "Dimension with true tree ids",
        "Scores against labelled points, in place of a sheet. Needs truth_species too.",
        advanced=True,
    )
    truth_species: str | None = parameter(
        Kind.TEXT,
        "Dimension with true species",
        "Its numbers are looked up in your own species codes.",
        advanced=True,
    )


@dataclass(frozen=True)
class OnePlotSheet(SheetOptions):
    plot: str | None = parameter(
        Kind.TEXT,
        "Plot id",
        "Which of the sheet's plots this is. By default those that lie in the scan.",
        advanced=True,
    )


@dataclass(frozen=True)
class NamingOptions(Job):
    model: str = shared.model()
    species: tuple[str, ...] = shared.site_species()
    device: str = shared.device()


@dataclass(frozen=True)
class Segment(SegmentOptions):
    """Find and measure the trees of a laser scan."""

    title = "Find trees"

    cloud: Path = parameter(
        Kind.CLOUD,
        "Point cloud",
        "A point cloud, or a folder with the adjacent tiles of one flight.",
        required=True,
        positional=True,
    )
    out: Path = shared.out_folder()
    boundary: Path | None = parameter(
        Kind.LAYER,
        "Plot boundary",
        "A polygon layer. Only trees that stand inside it are kept.",
        advanced=True,
    )
    centre: tuple[float, ...] = parameter(
        Kind.NUMBER,
        "Plot centre (x y)",
        "The x and y of a circular plot, in the cloud's coordinates.",
        many=True,
        advanced=True,
    )
    radius: float | None = parameter(
        Kind.NUMBER,
        "Plot radius (m)",
        "Only trees that stand within this many metres of the centre are kept.",
        minimum=0.1,
        advanced=True,
    )


@dataclass(frozen=True)
class Classify(OnePlotSheet, NamingOptions, Segment):
    """Find the trees of a laser scan, name their species and score them against a field sheet."""

    title = "Classify tree species"


@dataclass(frozen=True)
class Batch(SheetOptions, NamingOptions, SegmentOptions):
    """Classify every plot of a survey. Run again, it does only what is left."""

    title = "Classify a survey"

    folder: Path = parameter(
        Kind.FILE_OR_FOLDER,
        "Point clouds",
        "A folder with one cloud per plot; or with boundaries, one large cloud or its tiles.",
        required=True,
        positional=True,
    )
    out: Path = shared.out_folder()
    boundaries: Path | None = parameter(
        Kind.LAYER, "Plot boundaries", "A polygon layer with one feature and id per plot."
    )
    workers: int | None = parameter(
        Kind.INTEGER,
        "Workers",
        "Plots to work on at once. By default as many as cores and memory allow.",
        minimum=1,
        maximum=256,
        advanced=True,
    )
    scheduler: str | None = parameter(
        Kind.TEXT,
        "Dask scheduler",
        "The address of a cluster whose workers have SilvaKey and see the same files.",
        advanced=True,
    )
    dry_run: bool = parameter(
        Kind.FLAG, "Only check", "Show the table of plots, and stop.", default=False
    )


@dataclass(frozen=True)
class Score(OnePlotSheet):
    """Score a finished run against a new or corrected field sheet."""

    title = "Score a run against a field sheet"
    writes = True

    run: Path = shared.run_folder()


@dataclass(frozen=True)
class Label(Job):
    """Record a person's label for trees of a run."""

    title = "Label trees"
    writes = True

    run: Path = shared.run_folder()
    tree: tuple[int, ...] = parameter(
        Kind.INTEGER, "Trees", "The tree_id of each tree.", required=True, many=True
    )
    species: str = parameter(
        Kind.TEXT, "Species", "A species, 'dead' or 'not a tree'.", required=True
    )


@dataclass(frozen=True)
class View(Job):
    """Open a plot or one of its trees in Open3D's viewer."""

    title = "View in 3D"

    run: Path = shared.run_folder()
    tree: int | None = parameter(Kind.INTEGER, "Tree", "A tree_id. By default the whole plot.")


@dataclass(frozen=True)
class Demo(Job):
    """Simulate a mixed stand and its field sheet, then classify it."""

    title = "Demo on a simulated plot"

    out: Path = shared.out_folder(default=Path("silvakey-demo"))
    seed: int = shared.seed()
    device: str = shared.device()


@dataclass(frozen=True)
class Inspect(Job):
    """Say what point clouds hold and what would be done with them."""

    title = "Inspect point clouds"

    clouds: tuple[Path, ...] = parameter(
        Kind.CLOUD, "Point clouds", "The files.", required=True, positional=True, many=True
    )
    crs: str | None = shared.crs()
    json: bool = shared.as_json()
