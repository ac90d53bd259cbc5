"""Running a command in a process of its own, to see its time and memory stage by stage."""

from __future__ import annotations

import subprocess  # nosec B404
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

_SAMPLE_SECONDS = 0.02


@dataclass
class Watched:
    seconds: float = 0.0
    peaks: dict[str, float] = field(default_factory=dict)  # MiB, by the progress text of the time

    @property
    def peak(self) -> float:
        return max(self.peaks.values())


def watch(
    *arguments: object, cores: list[int] | None = None, python: str = sys.executable
) -> Watched:
    """`cores` confines the command and all that it starts."""
    watched, lines, began = Watched(), ["Starting"], time.perf_counter()
    command = [python, "-m", "silvakey.engine", *map(str, arguments)]
    with psutil.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        if cores:
            process.cpu_affinity(cores)
        reader = threading.Thread(target=lines.extend, args=[map(str.strip, process.stderr)])
        reader.start()
        while process.poll() is None:
            stage = lines[-1].partition("% ")[2].partition(",")[0]
            with suppress(psutil.Error):
                watched.peaks[stage] = max(
                    watched.peaks.get(stage, 0), process.memory_info().rss / 2**20
                )
            time.sleep(_SAMPLE_SECONDS)
        reader.join()
    if process.returncode:
        raise RuntimeError("\n".join(lines[-20:]))
    watched.seconds = time.perf_counter() - began
    return watched
