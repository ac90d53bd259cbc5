"""A whole run: from a cloud to a published folder."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...contract.errors import InputError
from ...contract.jobs.plots import Classify, Segment
from ...contract.model_choices import LEARN, LEARNT_FILE, NO_MODEL
from ...contract.notices import notice
from ...contract.outcome import Outcome
from ...contract.progress import Progress
from ...contract.run_store import FIELD
from ...io.clouds.scan import Scan
from ...io.publishing import Publication, publishing
from .colours import IMAGE, check_colours, require_colour_source
from .earlier import EarlierWork
from .found import PlotFinder
from .inventorying import InventorySource, write_settings
from .models import job_model
from .naming import named_trees
from .opening import open_plot_scan
from .run import Run
from .teaching import learn_model, nothing_to_learn_from
from .writing import FILES, RUN, outcome_of, republish, write_layout, write_outputs, write_record

if TYPE_CHECKING:
    from ...classification.loading import LoadedModel


def make_run(job: Segment, progress: Progress) -> Outcome:
    scan = open_plot_scan(job.cloud, job)
    with publishing(job.out, RUN, inputs_of(job, scan)) as publication:
        return fill_run(job, scan, publication, progress)


def inputs_of(job: Segment, scan: Scan) -> list[Path]:
    given = [value for name, value in vars(job).items() if name != "out"]
    return [value for value in given if isinstance(value, Path)] + [f.path for f in scan.files]


def fill_run(
    job: Segment,
    scan: Scan,
    publication: Publication,
    progress: Progress,
    shown: Segment | None = None,
) -> Outcome:
    """Stage the run and commit it. `shown` is the job to record, if that differs."""
    learns = isinstance(job, Classify) and job.model == LEARN
    publication.require_free([*FILES.values(), *([LEARNT_FILE] if learns else [])])
    earlier = EarlierWork(publication.folder, job.replace)
    finder = PlotFinder(job, scan, earlier, progress)
    inventory = InventorySource(job)
    inventory.stands_in(scan.frame)
    if learns and not finder.truth and not earlier.has_work:
        raise InputError(nothing_to_learn_from())
    model = None if learns else chosen_model(job, progress)
    require_colour_source(model, job.image, scan)
    run = finder.find(publication.staging, publication.scratch)
    write_settings(inventory.of_run(run, job.cloud.stem), publication.staging)
    if learns and isinstance(job, Classify):
        earlier.carry_to(run, None, lessons=False)
        write_layout(run, publication.staging)
        model = _learnt_model(job, run, publication, progress)
    return finish_run(shown or job, run, scan, model, publication, earlier, progress)


def chosen_model(job: Segment, progress: Progress) -> LoadedModel | None:
    if not isinstance(job, Classify) or job.model == NO_MODEL:
        return None
    with progress.stage("model", notice("Loading the model"), 0.05):
        return job_model(job, report=progress.advance)


def finish_run(
    job: Segment,
    run: Run,
    scan: Scan,
    model: LoadedModel | None,
    publication: Publication,
    earlier: EarlierWork,
    progress: Progress,
) -> Outcome:
    """The second half: name the staged run's trees, take a person's work along, and commit."""
    staging, classifier = publication.staging, model.classifier if model else None
    _describe(run, job, model)
    check_colours(run, model, job.image, scan)
    doing = notice("Naming the species") if model else notice("Measuring the trees")
    with progress.stage("naming", doing, 0.9):
        trees = named_trees(run, run.layout.trees, classifier, progress)
        run.use(replace(run.layout, trees=trees))
        write_layout(run, staging)
    earlier.carry_to(run, classifier)
    with progress.stage("writing", notice("Writing the results"), 0.99):
        result = write_outputs(run, scan, staging)
    run.record.seconds = run.record.seconds | progress.seconds
    write_record(run, staging)

    def take_last_edits() -> None:
        if earlier.has_changed():
            earlier.carry_to(run, classifier)
            write_record(run, staging, current=False)

    drop = () if run.truth else (FILES["matches"], FIELD)
    publication.commit(keep_others=True, drop=[*drop, IMAGE], last_step=take_last_edits)
    if run.record.edits != len(run.journal):
        return republish(Run(publication.folder), publication)
    return outcome_of(result, publication)


def _learnt_model(
    job: Classify, run: Run, publication: Publication, progress: Progress
) -> LoadedModel | None:
    staged = publication.staging / LEARNT_FILE
    learnt, warnings = learn_model([run], staged, progress, until=0.8)
    run.record.warnings += warnings
    if not learnt:
        return None
    model = job_model(replace(job, model=str(staged)))
    source = str(publication.folder.absolute() / LEARNT_FILE)
    return replace(model, record=replace(model.record, source=source))


def _describe(run: Run, job: Segment, model: LoadedModel | None) -> None:
    record = run.record
    record.command = job.command()
    record.input = replace(record.input, file=str(job.cloud), path=str(job.cloud.resolve()))
    record.parameters = job.as_json() | {"method": record.segmentation.method}
    if model:
        record.model = model.record
        record.device = model.record.device.partition(" ")[0]
        record.warnings += model.warnings
