"""Time and memory of `classify` on simulated flights of growing size."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..contract.stored import read_json
from ..io.clouds.scan import open_scan
from ..io.clouds.writing import PointWriter, write_cloud
from ..simulation.stand import simulate_stand
from .figure import Figure, Setting
from .interfaces import Work, dock, versions
from .memory import Watched, watch

_SIDE, _FOLIAGE_DENSITY, _THIN_FOLIAGE_DENSITY = 100.0, 900, 20
_SMALL, _MEDIUM, _LARGE = (2, 1), (4, 2), (8, 4)  # columns and rows of hectares
_FLIGHT = "flight.laz"


def measure(setting: Setting) -> Iterator[Figure]:
    classified = {}
    for hectares in (_SMALL, _MEDIUM, _LARGE):
        what, out = _simulate(setting, hectares, _FOLIAGE_DENSITY)
        own = classified[hectares] = _classify(setting, out)
        yield Figure(what, own.seconds, "s")
        yield Figure(what, own.peak, "MiB at most")
        if hectares == _MEDIUM:
            for stage, spent in read_json(out / "run.json")["seconds"].items():
                yield Figure(f"{what}: {stage}", spent, "s")
            for python in versions()[1:]:
                theirs = _classify(setting, setting.scratch / "baseline", python)
                yield Figure(what, theirs.seconds / own.seconds, "times the baseline's speed")
                yield Figure(what, own.peak / theirs.peak, "of the baseline's memory")
            yield from _after_an_edit(setting, what, out)
    growth = classified[_LARGE].seconds / classified[_SMALL].seconds
    yield Figure("sixteen times the points", growth, "times the seconds")


def _after_an_edit(setting: Setting, what: str, dense: Path) -> Iterator[Figure]:
    """The dock's update of the layers, tables and report, beside the same stand scanned thinly."""
    thinly, thin = _simulate(setting, _MEDIUM, _THIN_FOLIAGE_DENSITY)
    _classify(setting, thin)
    with dock() as seconds:
        for name, run in ((thinly, thin), (what, dense)):
            update = Work("", "refresh", {"run": run, "skip_points": True})
            yield Figure(f"{name}: after an edit", min(seconds(update) for _ in range(3)), "s")


def _simulate(setting: Setting, hectares: tuple[int, int], density: float) -> tuple[str, Path]:
    """Writes the flight. Returns its description, and a folder for its run."""
    hectare = setting.scratch / "hectare.laz"
    write_cloud(simulate_stand(0, _SIDE, density, slope=0).cloud, hectare, simulated=True)
    points = _repeat(hectare, *hectares, setting.scratch / _FLIGHT)
    what = f"{points / 1e6:.1f} million simulated points, {np.prod(hectares)} ha"
    return what, setting.scratch / str(points)


def _classify(setting: Setting, out: Path, python: str = sys.executable) -> Watched:
    options = "--model", "simulated-demo", "--out", out, "--device", setting.device
    return watch("classify", setting.scratch / _FLIGHT, *options, python=python)


def _repeat(hectare: Path, columns: int, rows: int, flight: Path) -> int:
    """Mirrored, so that the ground stays unbroken from one hectare to the next."""
    scan = open_scan(hectare)
    with PointWriter(scan, flight, {}) as writer:
        for record in scan.records():
            x, y = np.array(record.x), np.array(record.y)
            for column, row in np.ndindex(columns, rows):
                record.x = column * _SIDE + x
                record.y = row * _SIDE + (_SIDE - y if row % 2 else y)
                writer.write(record, {})
    return len(scan) * columns * rows
