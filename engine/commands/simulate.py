"""`silvakey simulate`."""

from __future__ import annotations

from ..arrays import group_members
from ..clouds.writing import write_cloud
from ..jobs.job import Result
from ..jobs.model_jobs import Simulate
from ..jobs.progress import Progress
from ..runs.publishing import publishing
from ..simulation.stand import simulate_stand
from ..tables.writing import write_csv


def run(job: Simulate, progress: Progress) -> Result:
    rows = []
    with publishing(job.out, "simulated trees") as publication:
        (publication.staging / "trees").mkdir()
        with progress.stage("simulation", "Simulating stands", 1):
            for plot in range(1, job.plots + 1):
                # Beyond the seeds that the demo takes, so that its model never saw its stand.
                stand = simulate_stand(2**31 + 1000 * job.seed + plot, side=32)
                members = group_members(stand.true_ids - 1)
                for number, (tree, own) in enumerate(zip(stand.trees, members, strict=True), 1):
                    file = f"trees/plot_{plot}_tree_{number}.laz"
                    write_cloud(stand.cloud[own], publication.staging / file, simulated=True)
                    rows.append({"file": file, "species": tree.species, "plot": plot})
                progress.advance(plot / job.plots)
        write_csv(publication.staging / "trees.csv", list(rows[0]), rows)
        publication.commit()
    files = {"out": str(job.out), "list": str(job.out / "trees.csv")}
    return Result(
        f"{len(rows)} simulated trees are listed in {files['list']}", files, simulated=True
    )
