"""`silvakey demo`."""

from __future__ import annotations

from dataclasses import replace

from ..clouds.scan import open_scan
from ..clouds.writing import write_cloud
from ..jobs.job import Result
from ..jobs.plot_jobs import Classify, Demo
from ..jobs.progress import Progress
from ..runs.making import fill_run
from ..runs.outputs import RUN
from ..runs.publishing import publishing
from ..simulation.stand import simulate_stand
from ..tables.writing import write_csv

MODEL = "simulated-demo"
_CLOUD, _SHEET = "simulated_plot.laz", "simulated_field_sheet.csv"


def run(job: Demo, progress: Progress) -> Result:
    with publishing(job.out, RUN) as publication:
        cloud, sheet = publication.staging / _CLOUD, publication.staging / _SHEET
        with progress.stage("simulation", "Simulating a mixed stand", 0.03):
            stand = simulate_stand(job.seed)
            write_cloud(stand.cloud, cloud, simulated=True)
            rows = stand.field_sheet(job.seed)
            write_csv(sheet, list(rows[0]), rows)
        classify = Classify.from_job(job, cloud=cloud, field=sheet, model=MODEL)
        # The record names the inputs where they will be, and not where they are staged.
        shown = replace(classify, cloud=job.out / _CLOUD, field=job.out / _SHEET)
        return fill_run(classify, open_scan(cloud), publication, progress, shown)
