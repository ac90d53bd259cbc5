"""What a worker does for one plot. Between its two tasks, the survey sees all plots together."""

from __future__ import annotations

import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from ...contract.errors import InputError
from ...contract.jobs.plots import Classify
from ...contract.model_choices import LEARN
from ...contract.moving import move_file
from ...contract.notices import Notice
from ...contract.progress import Progress
from ...contract.records import Provenance
from ...field.truth import Truth
from ...inventory.settings import InventorySettings
from ...io.publishing import is_whole, publishing
from ..image_model import choose_image_model
from ..plot.earlier import EarlierWork
from ..plot.edge import settle_edge
from ..plot.found import PlotFinder, copy_of_found
from ..plot.inventorying import write_settings
from ..plot.opening import open_plot_scan
from ..plot.pipeline import chosen_model, finish_run, inputs_of
from ..plot.run import Run
from ..plot.surfaces import keep_same_rasters
from ..plot.truth import store_truth
from ..plot.writing import FILES, RUN, write_layout, write_record

_WAIT_FOR_A_DEAD_WORKER = 20.0  # seconds, for its lock on a plot's folder


def find_plot(job: Classify, folder: Path, provenance: Provenance) -> None:
    """Leaves the plot's matched trees in `folder`, which appears whole or not at all."""
    progress, scan = Progress(), open_plot_scan(job.cloud, job)
    earlier = EarlierWork(job.out, job.replace)
    finder = PlotFinder(job, scan, earlier, progress)
    draft = folder.with_name(f".draft-{uuid.uuid4().hex[:8]}")
    draft.mkdir(parents=True)
    try:
        if source := _with_same_trees(folder, job.out, provenance):
            run = finder.find_as_in(source, draft)
        else:
            run = finder.find(draft, draft)
        if job.model == LEARN:
            earlier.carry_to(run, None, lessons=False)
        run.record.provenance = provenance
        run.record.seconds = run.record.seconds | progress.seconds
        write_layout(run, draft)
        write_record(run, draft)
        shutil.rmtree(folder, ignore_errors=True)
        move_file(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def finish_plot(
    job: Classify, source: Path, truth: Truth | None, made_from: str, settings: InventorySettings
) -> list[Notice]:
    """Names and publishes the trees of `source`. Returns what the user must hear about files."""
    progress, scan = Progress(), open_plot_scan(job.cloud, job)
    with publishing(job.out, RUN, inputs_of(job, scan), _WAIT_FOR_A_DEAD_WORKER) as publication:
        publication.require_free(FILES.values())
        earlier = EarlierWork(job.out, job.replace)
        run = copy_of_found(Run(source), publication.staging)
        keep_same_rasters(publication)
        write_settings(settings, publication.staging)
        earlier.require_same_plot(run)
        if truth:
            store_truth(run, truth, publication.staging)
        settle_edge(run)
        run.record.made_from = made_from
        choose_image_model(job, progress)
        model = chosen_model(job, progress)
        return finish_run(job, run, scan, model, publication, earlier, progress).about_files


def _with_same_trees(found: Path, published: Path, provenance: Provenance) -> Run | None:
    for folder in (found, published):
        with suppress(InputError):
            run = Run(folder)
            if run.record.provenance.trees == provenance.trees and (
                folder == found or is_whole(folder)
            ):
                return run
    return None
