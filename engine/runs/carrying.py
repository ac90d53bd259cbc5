"""Taking a person's work along when a folder is run again."""

from __future__ import annotations

import shutil
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Ints
from ..jobs.run_store import EDITS, JOURNAL, TreeRecord
from .reshaping import reshape
from .run import Run

if TYPE_CHECKING:
    from ..models.naming import Namer

_SAME_PLACE = 1.0  # metres, for a label on another scan of the plot
_SAME_HEIGHT = 0.2


def carry_edits(old: Run, new: Run, namer: Namer | None) -> list[dict[str, Any]]:
    """Repeat the old run's edits on the new one. Returns the labels that found no tree."""
    if old.journal:
        shutil.copy(old.folder / JOURNAL, new.folder / EDITS / f"earlier-{old.record['id']}.jsonl")
    same_points = old.record["input"]["sha256"] == new.record["input"]["sha256"]
    if same_points:
        _carry_shapes(old, new, namer)
    labelled = [tree for tree in old.trees.values() if tree.label]
    wanted = labelled + [old.trees[id] for id in old.hand_matches.values() if id in old.trees]
    follow = _by_points(old, new, wanted) if same_points else _by_place(old, new, wanted)

    for species in old.own_species:
        new.edit({"do": "species", "species": species})
    by_species = defaultdict(list)
    for tree in labelled:
        if tree.id in follow:
            by_species[tree.label].append(follow[tree.id])
    for label, ids in by_species.items():
        new.label(ids, label)
    for field_id, id in old.hand_matches.items():
        if id is None or id in follow:
            new.edit({"do": "match", "field_id": field_id, "tree": id and follow[id]})
    return old.record["unplaced_labels"] + [
        {"species": tree.label, "x": tree.xy[0], "y": tree.xy[1], "earlier_tree_id": tree.id}
        for tree in labelled
        if tree.id not in follow
    ]


def _owners(run: Run) -> Ints:
    """For each point of the input, the id of its tree."""
    owners = np.zeros(run.record["input"]["points"], np.int32)
    for tree in run.trees.values():
        owners[run.records(run.rows(tree))["index"]] = tree.id
    return owners


def _carry_shapes(old: Run, new: Run, namer: Namer | None) -> None:
    """Cut each tree that a person shaped out of the new segmentation."""
    for tree in [tree for tree in old.trees.values() if tree.shape]:
        index = old.records(old.rows(tree))["index"]
        counts = np.unique(_owners(new)[index], return_counts=True)
        donors = [new.trees[id] for id in counts[0][np.argsort(-counts[1])].tolist() if id]
        if not donors:
            continue
        groups, taken = {}, []
        for donor in donors:
            rows = new.rows(donor).astype(np.int64)
            inside = np.isin(new.records(rows)["index"], index)
            groups[donor.id] = rows[~inside]
            taken.append(rows[inside])
        emptied = next((id for id, rows in groups.items() if len(rows) == 0), new.next_id)
        reshape(new, groups | {emptied: np.concatenate(taken)}, namer)


def _by_points(old: Run, new: Run, trees: list[TreeRecord]) -> dict[int, int]:
    """A tree is followed where it shares over half of its union with a new one, which is unique."""
    owners, follow = _owners(new) if trees else np.empty(0, np.int32), {}
    for tree in trees:
        ids, counts = np.unique(owners[old.records(old.rows(tree))["index"]], return_counts=True)
        id, shared = int(ids[counts.argmax()]), counts.max()
        if id and 2 * shared > tree.points + new.trees[id].points - shared:
            follow[tree.id] = id
    return follow


def _by_place(old: Run, new: Run, trees: list[TreeRecord]) -> dict[int, int]:
    candidates = list(new.trees.values())
    if not trees or not candidates:
        return {}
    places = new.frame.from_crs(np.array([tree.xy for tree in trees]), old.stored["frame"]["crs"])
    heights = np.divide.outer([t.height for t in trees], [max(t.height, 0.1) for t in candidates])
    near = cdist(places, [tree.position for tree in candidates]) < _SAME_PLACE
    near &= np.abs(heights - 1) < _SAME_HEIGHT
    return {
        tree.id: candidates[int(row.argmax())].id
        for tree, row in zip(trees, near, strict=True)
        if row.sum() == 1
        and len({trees[at].id for at in np.flatnonzero(near[:, row.argmax()])}) == 1
    }
