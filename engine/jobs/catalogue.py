"""Every job, with its parameters, defaults and help."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .job import Job, Kind, parameter
from .resources import architecture_names

METHODS = ("auto", "stems", "crowns", "dbscan", "existing")
RECIPES = ("paper", "crown-top")


def _out_folder(**details: Any) -> Any:
    return parameter(
        Kind.OUTPUT_FOLDER,
        "Output folder",
        "The folder for the results. An earlier result there is replaced; other files are kept.",
        required="default" not in details,
        **details,
    )


def _model() -> Any:
    return parameter(
        Kind.MODEL,
        "Species model",
        "A model's name or file. It must suit the forest and the scanner; `silvakey models` "
        "describes each.",
        required=True,
    )


def _device() -> Any:
    return parameter(
        Kind.TEXT,
        "Device",
        "auto, cpu, cuda or cuda:N. auto takes an NVIDIA card where one works.",
        default="auto",
        advanced=True,
    )


def _seed() -> Any:
    return parameter(
        Kind.INTEGER,
        "Seed",
        "The same seed gives the same result.",
        default=0,
        minimum=0,
        maximum=2**31 - 1,
        advanced=True,
    )


def _trees() -> Any:
    return parameter(
        Kind.FILE_OR_FOLDER,
        "Trees",
        "A CSV with the columns file, species and optionally plot, or a folder with one "
        "subfolder per species.",
        required=True,
        positional=True,
    )


def _json() -> Any:
    return parameter(Kind.FLAG, "JSON", "Print one JSON object a line.", default=False)


@dataclass(frozen=True)
class Segment(Job):
    """Find and measure the trees of a laser scan."""

    title = "Find trees"

    cloud: Path = parameter(
        Kind.CLOUD, "Point cloud", "A LAS or LAZ file.", required=True, positional=True
    )
    out: Path = _out_folder()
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
    boundary: Path | None = parameter(
        Kind.FILE,
        "Plot boundary",
        "A polygon layer. Only trees that stand inside it are kept.",
        advanced=True,
    )
    centre: tuple[float, ...] = parameter(
        Kind.NUMBER,
        "Plot centre (x y)",
        "The x and y of a circular plot, in the cloud's coordinates. Needs a radius.",
        many=True,
        advanced=True,
    )
    radius: float | None = parameter(
        Kind.NUMBER,
        "Plot radius (m)",
        "The radius of a circular plot, in metres. Needs a centre.",
        minimum=0.1,
        advanced=True,
    )


@dataclass(frozen=True)
class Classify(Segment):
    """Find the trees of a laser scan, name their species and score them against a field sheet."""

    title = "Classify tree species"

    model: str = _model()
    field: Path | None = parameter(
        Kind.FILE,
        "Field sheet",
        "A CSV with x, y and species of each tree, in the cloud's coordinates.",
    )
    device: str = _device()


@dataclass(frozen=True)
class Demo(Job):
    """Simulate a mixed stand and its field sheet, then classify it."""

    title = "Demo on a simulated plot"

    out: Path = _out_folder(default=Path("silvakey-demo"))
    seed: int = _seed()
    device: str = _device()


@dataclass(frozen=True)
class Simulate(Job):
    """Write simulated trees, one file each, for trying out train and predict."""

    title = "Simulate labelled trees"

    out: Path = _out_folder()
    plots: int = parameter(
        Kind.INTEGER,
        "Plots",
        "How many simulated stands to cut the trees from.",
        default=10,
        minimum=1,
        maximum=200,
    )
    seed: int = _seed()


@dataclass(frozen=True)
class Predict(Job):
    """Name trees that are already cut out, one file each."""

    title = "Name single trees"

    trees: Path = _trees()
    model: str = _model()
    out: Path = parameter(
        Kind.OUTPUT_FILE, "Predictions", "The CSV to write.", required=True, extension="csv"
    )
    device: str = _device()


@dataclass(frozen=True)
class Train(Job):
    """Train a species model on labelled trees."""

    title = "Train a model"

    trees: Path = _trees()
    arch: str = parameter(
        Kind.TEXT, "Architecture", "The network.", required=True, choices=architecture_names()
    )
    out: Path = parameter(
        Kind.OUTPUT_FILE, "Model", "The model to write.", required=True, extension="safetensors"
    )
    recipe: str = parameter(
        Kind.TEXT,
        "Input recipe",
        "paper is the whole tree, scaled to a unit sphere. crown-top is the top 4 m in metres, "
        "with intensity, and suits scans from above.",
        default="paper",
        choices=RECIPES,
    )
    epochs: int = parameter(
        Kind.INTEGER, "Epochs", "Passes over the training trees.", default=60, minimum=1
    )
    exclude_plots: tuple[str, ...] = parameter(
        Kind.TEXT,
        "Plots to leave out",
        "Plots that take no part, so that the model can be scored on them.",
        many=True,
    )
    sensor: str = parameter(Kind.TEXT, "Sensor", "For the model's card.", default="", advanced=True)
    region: str = parameter(Kind.TEXT, "Region", "For the model's card.", default="", advanced=True)
    credit: str = parameter(
        Kind.TEXT, "Data credit", "For the model's card.", default="", advanced=True
    )
    licence: str = parameter(
        Kind.TEXT, "Licence", "For the model's card.", default="", advanced=True
    )
    seed: int = _seed()
    device: str = _device()


@dataclass(frozen=True)
class Inspect(Job):
    """Say what point clouds hold and what would be done with them."""

    title = "Inspect point clouds"

    clouds: tuple[Path, ...] = parameter(
        Kind.CLOUD, "Point clouds", "LAS or LAZ files.", required=True, positional=True, many=True
    )
    json: bool = _json()


@dataclass(frozen=True)
class Models(Job):
    """List the bundled models and the architectures."""

    title = "List models"

    json: bool = _json()


@dataclass(frozen=True)
class Bench(Job):
    """Measure the figures in the documentation again."""

    title = "Benchmark"

    parts: tuple[str, ...] = parameter(
        Kind.TEXT,
        "Parts",
        "What to measure; by default all. Only networks runs without the data.",
        many=True,
        choices=("networks", "segmentation", "species"),
    )
    data: Path | None = parameter(
        Kind.FILE_OR_FOLDER,
        "Data folder",
        "The benchmark data. By default SILVAKEY_DATA, or else ../shared/data.",
    )
    device: str = _device()
    json: bool = _json()


JOBS: dict[str, type[Job]] = {
    job.command(): job
    for job in (Demo, Inspect, Segment, Classify, Predict, Train, Simulate, Models, Bench)
}
