"""Where `classify` spends its time and memory on a real plot."""

from __future__ import annotations

from collections.abc import Iterator

from ..contract.stored import read_json
from .figure import Figure, Setting
from .memory import watch

_TEXTS = {
    "model": "Loading",
    "reading": "Reading",
    "ground": "Finding the ground",
    "segmentation": "Finding the trees",
    "naming": "Naming",
    "matching": "Matching",
    "writing": "Writing",
}


def measure(setting: Setting) -> Iterator[Figure]:
    cloud, out = setting.data("pnw/plots/plot_8.laz"), setting.scratch / "stages"
    watched = watch(
        "classify",
        cloud,
        "--model",
        "pnw-drone",
        "--field",
        cloud.with_suffix(".csv"),
        "--out",
        out,
        "--device",
        setting.device,
    )
    for stage, seconds in read_json(out / "run.json")["seconds"].items():
        yield Figure(f"classify plot 8: {stage}", seconds, "s")
        begins = _TEXTS.get(stage, ())  # the rasters are made within another stage
        if peaks := [peak for text, peak in watched.peaks.items() if text.startswith(begins)]:
            yield Figure(f"classify plot 8: {stage}", max(peaks), "MiB at most")
    yield Figure("classify plot 8: in all, with start-up", watched.seconds, "s")
