"""`silvakey inspect`."""

from __future__ import annotations

from ..jobs.job import Result
from ..jobs.plot_jobs import Inspect
from ..jobs.progress import Progress
from ..runs.inspection import inspect_cloud


def run(job: Inspect, progress: Progress) -> Result:
    records, lines, refused = [], [], []
    for path in job.clouds:
        record, readable = inspect_cloud(path, job.crs)
        records.append(record)
        if not readable:
            refused += record["problems"]
            continue
        lines += [
            f"{path}: {record['points']:,} points, {record['density']:,.0f} per m²",
            f"  coordinates: {record['crs'] or 'no system'}, unit {record['xy_unit'] or 'not declared'}",
            f"  method: {record['method']}",
            *(f"  problem: {problem}" for problem in record["problems"]),
        ]
    return Result("\n".join(lines), records=records, refused=refused)
