"""The truth about a run: the model's results, and a person's edits on top of them."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .answers import NOT_A_TREE, Naming
from .errors import InputError
from .journal import Edit, append_edit, in_force, read_journal

FORMAT = 1
RECORD, SURVEY = "run.json", "survey.json"
MANIFEST = ".silvakey-files.json"
TREES, POINTS = "store/trees.json", "store/points.bin"
GROUND, FIELD = "store/ground.npy", "store/field.json"
EDITS, JOURNAL = "edits", "edits/journal.jsonl"

# One record of POINTS. x, y and z count STEP metres from the run's origin; `index` is the
# point's place in the input.
POINT = [("xyz", "<i4", (3,)), ("index", "<u4"), ("intensity", "<u2"), ("class", "u1")]
STEP = 0.0001


@dataclass(frozen=True)
class TreeRecord:
    id: int
    start: int  # its first record in POINTS,
    points: int
    shape: str  # or, once a person has reshaped it, the file in EDITS that lists its records
    position: list[float]  # x and y in local metres: the stem, else the top
    top: list[float]  # x, y and z in local metres
    xy: list[float]  # these three are in the input's coordinates
    top_xy: list[float]
    outline: list[list[float]]
    height: float
    dbh_cm: float | None
    crown_area: float
    crown_base: float
    flags: list[str]
    naming: Naming | None = None
    label: str | None = None  # a person's

    @property
    def species(self) -> str:
        return self.label or (self.naming.species if self.naming else "")

    @property
    def source(self) -> str:
        return "person" if self.label else "model" if self.naming else ""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> TreeRecord:
        return cls(**{**stored, "naming": stored["naming"] and Naming.from_json(stored["naming"])})


class RunStore:
    def __init__(self, folder: Path) -> None:
        if not (folder / RECORD).is_file():
            raise InputError(f"{folder} holds no finished run. Give the output folder of one.")
        self.folder = folder
        try:
            self.record: dict[str, Any] = _read(folder / RECORD)
            if self.record["format"] > FORMAT:
                raise InputError(f"{folder} was written by a later SilvaKey. Update SilvaKey.")
            self.stored: dict[str, Any] = _read(folder / TREES)
            self.as_run = {t["id"]: TreeRecord.from_json(t) for t in self.stored.pop("trees")}
            self.reload()
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is not a whole run ({error}). Copy all of it.") from error

    def reload(self) -> None:
        """Replay the journal."""
        self.journal = read_journal(self.folder / JOURNAL)
        self.done, self.undone = in_force(self.journal)
        self.trees = dict(self.as_run)
        self.hand_matches: dict[str, int | None] = {}
        self.learnt: dict[str, Any] | None = None  # the model that was last adapted here
        self.own_species: list[str] = []
        for edit in self.done:
            self._apply(edit)

    def edit(self, edit: Edit) -> None:
        append_edit(self.folder / JOURNAL, self.record["id"], edit)
        self.reload()

    def label(self, ids: list[int], species: str | None) -> None:
        """`None` takes a label away again."""
        self.edit({"do": "label", "trees": [self.tree(id).id for id in ids], "species": species})

    def tree(self, id: int) -> TreeRecord:
        if id not in self.trees:
            raise InputError(f"{self.folder} has no tree {id}. Its trees.csv lists the ids.")
        return self.trees[id]

    @property
    def standing(self) -> list[TreeRecord]:
        """The trees as they are now, without what a person said is no tree."""
        return [tree for _, tree in sorted(self.trees.items()) if tree.label != NOT_A_TREE]

    def species(self, declined: bool = True) -> list[str]:
        """Every name that occurs, in an order that later edits only add to.

        Without `declined`, those are left out that only a declining model used.
        """
        names = list((self.record["model"] or {}).get("species", []))
        names += sorted({tree.species for tree in self.as_run.values()}) if declined else []
        names += self.record["field_species"]
        for edit in self.journal:
            names += [edit.get("species"), *(label for _, label in edit.get("labels", ()))]
            names += edit.get("model", {}).get("species", [])
        names += sorted({tree.species for tree in self.trees.values()}) if declined else []
        return [name for name in dict.fromkeys(names) if name]

    @property
    def next_id(self) -> int:
        added = (tree["id"] for edit in self.journal for tree in edit.get("add", ()))
        return max((*self.as_run, *added), default=0) + 1

    @property
    def is_stale(self) -> bool:
        """Whether there are edits that the layers, tables and report do not show yet."""
        path = self.folder / RECORD
        return path.is_file() and bool(_read(path)["edits"] != len(self.journal))

    def _apply(self, edit: Edit) -> None:
        trees = self.trees
        if edit["do"] == "label":
            for id in filter(trees.__contains__, edit["trees"]):
                trees[id] = replace(trees[id], label=edit["species"])
        elif edit["do"] == "accept":
            trees.update(
                {id: replace(trees[id], label=name) for id, name in edit["labels"] if id in trees}
            )
        elif edit["do"] == "reshape":
            # A tree that keeps its id keeps its label, one given while it was reshaped too.
            labels = {id: trees.pop(id).label for id in edit["remove"] if id in trees}
            for tree in map(TreeRecord.from_json, edit["add"]):
                trees[tree.id] = replace(tree, label=labels.get(tree.id) or tree.label)
        elif edit["do"] == "match":
            self.hand_matches.pop(edit["field_id"], None)  # so that the latest comes last
            self.hand_matches[edit["field_id"]] = edit["tree"]
        elif edit["do"] == "species":
            self.own_species.append(edit["species"])
        elif edit["do"] == "learn":
            self.learnt = edit["model"]
            for id, naming in edit["namings"]:
                if id in trees:
                    trees[id] = replace(trees[id], naming=Naming.from_json(naming))


def runs_in(folder: Path) -> list[Path]:
    """The run in a folder, or the finished plots of a survey, or nothing."""
    if (folder / RECORD).is_file():
        return [folder]
    plots = _read(folder / SURVEY)["plots"] if (folder / SURVEY).is_file() else {}
    return [folder / plot for plot in plots if (folder / plot / RECORD).is_file()]


def published_files(folder: Path) -> list[Path]:
    """What SilvaKey wrote there. A manifest from elsewhere cannot reach outside its folder."""
    names = _read(folder / MANIFEST)["files"] if (folder / MANIFEST).is_file() else []
    return [
        folder / name for name in names if folder.resolve() in (folder / name).resolve().parents
    ]


def survey_of(run: Path) -> Path | None:
    parent = run.resolve().parent
    return parent if (parent / SURVEY).is_file() and run.resolve() in runs_in(parent) else None


def _read(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
