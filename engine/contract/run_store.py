"""The truth about a run: the model's results, and a person's edits on top of them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .edits import Edit, EditedRun, LabelTrees, Reshape, in_force
from .errors import InputError
from .journal import append_edit, read_journal
from .manifest import read_manifest
from .predictions import NOT_A_TREE
from .records import FORMAT, RunRecord, StoreLayout, TreeWork
from .stored import from_json, read_json, require_known_format
from .trees import TreeRecord
from .upgrades import upgraded_layout, upgraded_record

RECORD, SURVEY = "run.json", "survey.json"
SPARE_RECORD = "store/record.json"  # by which a person's work is saved if the record is lost
TREES, POINTS = "store/trees.json", "store/points.bin"
GROUND, FIELD = "store/ground.npy", "store/field.json"
CANOPY = "store/canopy.npy"
RASTERS = {"chm": "chm.tif", "dtm": "dtm.tif"}


class RunStore:
    def __init__(
        self, folder: Path, record: str = RECORD, layout: StoreLayout | None = None
    ) -> None:
        """`layout` is for a run that is being made, and has not stored its own yet."""
        self.folder = folder
        self.record = read_record(folder, record)
        try:
            self.use(layout or from_json(StoreLayout, upgraded_layout(read_json(folder / TREES))))
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise _not_whole(folder, error) from error

    def use(self, layout: StoreLayout) -> None:
        self.layout = layout
        self.as_run = {tree.id: tree for tree in layout.trees}
        self.reload()

    @contextmanager
    def fringe_included(self) -> Iterator[None]:
        """A sheet is aligned with all the trees near it, before it is known who is in the plot."""
        layout = self.layout
        self.use(replace(layout, trees=layout.trees + layout.fringe, fringe=[]))
        try:
            yield
        finally:
            self.use(layout)

    def reload(self) -> None:
        """Replay the journal."""
        self.journal = read_journal(self.folder, self.record.id)
        self.done, self.undone = in_force(self.journal)
        self._edited = edited = EditedRun(dict(self.as_run))
        for edit in self.done:
            edit.apply(edited)
        self.trees = edited.trees
        self.hand_matches = edited.hand_matches
        self.own_species = edited.own_species
        self.learnt = edited.lesson.model if edited.lesson else None

    def edit(self, edit: Edit) -> None:
        append_edit(self.folder, self.record.id, edit)
        self.reload()

    def label(self, ids: list[int], species: str | None) -> None:
        """`None` takes a label away again."""
        self.edit(LabelTrees([self.tree(id).id for id in ids], species))

    def tree(self, id: int) -> TreeRecord:
        if id not in self.trees:
            raise InputError(
                "{folder} has no tree {id}. Its trees.csv lists the ids.", folder=self.folder, id=id
            )
        return self.trees[id]

    @property
    def standing(self) -> list[TreeRecord]:
        """The trees as they are now, without what a person said is no tree."""
        return [tree for _, tree in sorted(self.trees.items()) if tree.label != NOT_A_TREE]

    @property
    def scored_trees(self) -> list[TreeRecord]:
        """As they were found, with the answers of the model that the layers show."""
        lesson = self._edited.lesson
        if lesson is None:
            return self.layout.trees
        answers = {each.tree: each.prediction for each in (*lesson.predictions, *lesson.as_found)}
        return [replace(tree, prediction=answers.get(tree.id)) for tree in self.layout.trees]

    @property
    def known_species(self) -> list[str]:
        """Those of the model that the layers show."""
        model = self.learnt or self.record.model
        return model.species if model else []

    @property
    def unplaced_labels(self) -> list[TreeWork]:
        """Those of earlier runs that fit no tree, and those of trees that were merged away."""
        orphans = [
            TreeWork(
                tree.label,
                tree.xy[0],
                tree.xy[1],
                tree.id,
                tree.height,
                self.layout.crs,
                merged_away=True,
            )
            for tree in self._edited.gone.values()
            if tree.label
        ]
        return [*(work for work in self.record.unplaced_labels if not work.merged_away), *orphans]

    def species(self, declined: bool = True) -> list[str]:
        """Every name that occurs, in an order that later edits only add to.

        Without `declined`, those are left out that only a declining model used.
        """
        names = list(self.record.model.species if self.record.model else [])
        names += sorted({tree.species for tree in self.as_run.values()}) if declined else []
        names += self.record.field_species
        names += [name for edit in self.journal for name in edit.names]
        names += sorted({tree.species for tree in self.trees.values()}) if declined else []
        return [name for name in dict.fromkeys(names) if name]

    @property
    def next_id(self) -> int:
        added = (tree.id for edit in self.journal if isinstance(edit, Reshape) for tree in edit.add)
        return max((*self.as_run, *(tree.id for tree in self.layout.fringe), *added), default=0) + 1

    @property
    def is_stale(self) -> bool:
        """Whether the layers, tables or report lack an edit, or were held at the last update."""
        if not (self.folder / RECORD).is_file():
            return False
        manifest = read_manifest(self.folder)
        behind = bool(manifest and manifest.behind)
        return behind or read_record(self.folder).edits != len(self.journal)


def read_record(folder: Path, name: str = RECORD) -> RunRecord:
    if not (folder / name).is_file():
        raise InputError(
            "{folder} holds no finished run. Give the output folder of one.", folder=folder
        )
    try:
        content = read_json(folder / name)
        require_known_format(content["format"], FORMAT, folder)
        return from_json(RunRecord, upgraded_record(content))
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise _not_whole(folder, error) from error


def runs_in(folder: Path) -> list[Path]:
    """The run in a folder, or the finished plots of a survey, or nothing."""
    if (folder / RECORD).is_file():
        return [folder]
    plots = read_json(folder / SURVEY)["plots"] if (folder / SURVEY).is_file() else {}
    return [folder / plot for plot in plots if (folder / plot / RECORD).is_file()]


def survey_of(run: Path) -> Path | None:
    parent = run.resolve().parent
    return parent if (parent / SURVEY).is_file() and run.resolve() in runs_in(parent) else None


def _not_whole(folder: Path, error: Exception) -> InputError:
    return InputError(
        "{folder} is not a whole run ({cause}). Copy all of it.", folder=folder, cause=error
    )
