"""What the benchmark of whole jobs times. `view` is not here, since it lasts until it is closed."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from .figure import Setting
from .interfaces import Work

_SMALL_PLOTS = 24


def commands(setting: Setting) -> Iterator[Work]:
    """In an empty folder, and in an order in which each finds what it needs."""
    folder = setting.scratch / "jobs"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    chablais = chablais_job(setting, folder / "run")
    cloud, sheet, run = (chablais.options[name] for name in ("cloud", "field", "out"))
    hand_held = setting.data("unlabelled/same_site_mls.laz")
    drone = setting.data("pnw/plots/plot_8.laz")
    survey = folder / "clouds"
    survey.mkdir()
    for path in sorted(setting.data("vercors/clouds").glob("*.laz"))[:_SMALL_PLOTS]:
        shutil.copy(path, survey)
    trees, simulated = folder / "trees" / "trees.csv", {"model": "simulated-demo"}
    briefly = {"epochs": 2}

    def writing(what: str, out: str, **options: object) -> Work:
        return Work(what, what.split()[0], options | {"out": folder / out})

    yield Work("inspect Chablais", "inspect", {"clouds": [cloud]})
    yield chablais
    yield Work("label a tree", "label", {"run": run, "tree": [5], "species": "Abies alba"})
    yield Work("refresh", "refresh", {"run": run})
    yield writing("export", "cut", run=run)
    yield Work("score", "score", {"run": run, "field": sheet})
    yield writing("segment the hand-held scan", "stems", cloud=hand_held)
    yield writing("classify a drone plot", "drone", cloud=drone, model="pnw-drone")
    yield writing(
        f"batch of {_SMALL_PLOTS} airborne plots", "all", folder=survey, model="pnw-drone"
    )
    yield writing("demo", "demo")
    yield writing("simulate", "trees", plots=3)
    yield writing("predict", "named.csv", trees=trees, **simulated)
    yield writing("evaluate", "evaluated", trees=trees, **simulated)
    yield writing("train from a model", "own.safetensors", trees=trees, from_="simulated-demo")
    yield writing("simulate other trees", "others", plots=3, seed=99)
    others = folder / "others" / "trees.csv"
    yield writing("calibrate", "calibrated.safetensors", trees=others, **simulated)
    yield writing(
        "train a network", "new.safetensors", trees=trees, **briefly, arch="stft-kan-lite"
    )
    yield writing("compare", "compared", trees=trees, **briefly, arch=["stft-kan-lite"], folds=2)
    yield writing("tune", "tuned", trees=trees, **briefly, arch="stft-kan-lite", trials=2)
    published = {"file": setting.data("reference/stft-kan-lite.t7"), "arch": "stft-kan-lite"}
    yield writing("models_import", "imported.safetensors", **published)
    yield Work("models", "models", {})
    yield Work("doctor", "doctor", {})


def chablais_job(setting: Setting, out: Path) -> Work:
    inputs = {
        "cloud": setting.data("chablais/plot.laz"),
        "field": setting.data("chablais/field.csv"),
    }
    return Work("classify Chablais", "classify", inputs | {"model": "pnw-drone", "out": out})


def dock_requests(setting: Setting) -> Iterator[Work]:
    """On the run that `commands` leaves."""
    chablais = chablais_job(setting, setting.scratch / "jobs" / "run").options
    run = {"run": chablais["out"]}
    for command, options in {
        "preview": {"field": chablais["field"]},
        "crowns": {"cloud": chablais["cloud"], "scratch": setting.scratch / "crowns"},
        "resolve": {"name": "silver fir"},
        "review": run,
        "similar": run | {"tree": 5},
        "points": run,
        "merge": run | {"trees": [5, 6]},
        "move": run | {"tree": 5, "points": [0, 1], "to": 7},
        "split": run | {"tree": 5},
        "learn": run,
    }.items():
        yield Work(command, command, options)
