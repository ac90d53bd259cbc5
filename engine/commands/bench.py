"""`silvakey bench`."""

from __future__ import annotations

import os
import platform
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from ..benchmarks.figure import Figure, Setting
from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.tool_jobs import BENCHMARKS, Bench
from ..models.devices import choose_device


def run(job: Bench, progress: Progress) -> Result:
    data = job.data or Path(os.environ.get("SILVAKEY_DATA", "../shared/data"))
    without_data = not job.parts and not data.is_dir()
    parts = job.parts or BENCHMARKS[: 1 if without_data else 4]
    figures: list[Figure] = []
    for number, part in enumerate(parts, start=1):
        with (
            TemporaryDirectory() as scratch,
            progress.stage(part, f"Measuring {part}", number / len(parts)),
        ):
            module = import_module(f"..benchmarks.{part}", __package__)
            figures += module.measure(Setting(data, job.device, Path(scratch)))
    machine = f"{platform.machine()}, {os.cpu_count()} cores, {choose_device(job.device)}"
    warnings = [f"{data} does not exist, so only the networks were measured."] * without_data
    records = [asdict(figure) | {"value": float(figure.value)} for figure in figures]
    return Result("\n".join([machine, *map(str, figures)]), records=records, warnings=warnings)
