"""A plot's scan, as a job's options describe it."""

from __future__ import annotations

from pathlib import Path

from ...contract.jobs.segment_options import SegmentOptions
from ...io.clouds.scan import Scan, open_scan


def open_plot_scan(path: Path, options: SegmentOptions) -> Scan:
    return open_scan(path, options.crs, options.xy_unit, options.z_unit)
