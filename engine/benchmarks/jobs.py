"""Whole jobs with their start-up, through each interface, on a quiet and on a busy machine.

SILVAKEY_BASELINE may name the Python of another SilvaKey, and SILVAKEY_QGIS_PROCESS a qgis_process
in which the plugin is enabled.
"""

from __future__ import annotations

import os
import subprocess  # nosec B404
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

from .figure import Figure, Setting
from .interfaces import (
    Work,
    command_line,
    dock,
    knows,
    python_script,
    seconds_for,
    toolbox,
    versions,
)
from .works import chablais_job, commands, dock_requests

_ROUNDS = 2


def measure(setting: Setting) -> Iterator[Figure]:
    yield from _command_line(setting)
    yield from _busy_machine(setting)
    yield from _other_interfaces(setting)


def _command_line(setting: Setting) -> Iterator[Figure]:
    """The two versions take turns, so that both meet the same machine."""
    rounds = []
    for _ in range(_ROUNDS):
        times: dict[str, list[float]] = {}
        for python in versions():
            for work in commands(setting):
                if knows(python, work.command):
                    times.setdefault(work.what, []).append(seconds_for(command_line(work, python)))
        rounds.append(times)
    for what in rounds[0]:
        own, *baseline = map(median, zip(*(times[what] for times in rounds), strict=True))
        yield Figure(f"{what}, command line", own, "s")
        for theirs in baseline:
            yield Figure(f"{what}, command line", theirs / own, "times the baseline's speed")


def _busy_machine(setting: Setting) -> Iterator[Figure]:
    one, other = (command_line(chablais_job(setting, setting.scratch / name)) for name in "ab")
    quiet = median(seconds_for(one) for _ in range(_ROUNDS))
    with _a_core_kept_busy():
        busy = median(seconds_for(one) for _ in range(_ROUNDS))
    yield Figure("classify Chablais, one core busy", busy / quiet, "times its quiet time")
    both = median(seconds_for(one, other) for _ in range(_ROUNDS))
    yield Figure("classify Chablais, two side by side", both / quiet, "times its quiet time")


def _other_interfaces(setting: Setting) -> Iterator[Figure]:
    with dock() as in_the_dock:
        timers: dict[str, Callable[[Work], float]] = {
            "Python": lambda work: seconds_for(python_script(work)),
            "the dock's engine": in_the_dock,
        }
        if qgis_process := os.environ.get("SILVAKEY_QGIS_PROCESS"):
            timers["toolbox"] = lambda work: seconds_for(toolbox(work, qgis_process))
        for interface, seconds in timers.items():
            for work in commands(setting):
                yield Figure(f"{work.what}, {interface}", seconds(work), "s")
        for work in dock_requests(setting):
            yield Figure(f"{work.what}, the dock's engine", in_the_dock(work), "s")


@contextmanager
def _a_core_kept_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:  # nosec B603
        try:
            yield
        finally:
            spinner.kill()
