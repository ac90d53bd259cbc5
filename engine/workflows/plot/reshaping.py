"""Merging, splitting and moving points: all are new groups of a run's stored points."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...contract.edits import Reshape
from ...contract.errors import InputError
from ...contract.predictions import DEAD, NOT_A_TREE
from ...contract.trees import TreeRecord
from ...core.arrays import Ints, group_members, voxelise
from ...core.files import replacing
from ...segmentation.measuring import Mensuration
from ...segmentation.method import Vegetation
from ...segmentation.registry import method_type
from ...segmentation.stem_finder import stems_of_trees
from .finding import tree_record
from .run import Run
from .samples import samples_of

if TYPE_CHECKING:
    from ...classification.classifier import Classifier


def reshape(
    run: Run,
    groups: Mapping[int, Ints],
    classifier: Classifier | None,
    labelled_as: TreeRecord | None = None,
) -> list[int]:
    """Give each id these stored points, then measure and name it again. An empty tree goes."""
    kept = {id: np.sort(rows) for id, rows in groups.items() if len(rows)}
    xyz = run.cloud(np.concatenate(list(kept.values()))).xyz
    labels = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept.values()])
    stems = {}
    if method_type(run.record.segmentation.method).sees_stems:
        stems = stems_of_trees(
            Vegetation(xyz, run.terrain.heights(xyz), np.arange(len(xyz))), labels
        )
    mensuration = Mensuration(
        xyz, run.terrain, run.footprint.buffer(-0.2), run.record.segmentation.density
    )
    placed = mensuration.place(group_members(labels), [stems.get(at) for at in range(len(kept))])

    trees = []
    for (id, rows), tree in zip(kept.items(), map(mensuration.measure, placed), strict=True):
        shape = f"{uuid.uuid4().hex[:16]}.npy"
        with replacing(run.edits_file(shape)) as scratch:
            np.save(scratch, rows.astype(np.uint32))
        record = tree_record(tree, run.frame, id, 0, len(rows))
        trees.append(replace(record, shape=shape, flags=[*record.flags, "reshaped"]))
    if labelled_as:
        trees = [replace(t, label=labelled_as.label, accepted=labelled_as.accepted) for t in trees]
    if classifier:
        predictions = classifier.name(samples_of(run, trees))
        trees = [
            replace(tree, prediction=prediction)
            for tree, prediction in zip(trees, predictions, strict=True)
        ]
    else:  # an earlier answer is better than none
        earlier = {id: run.trees[id].prediction for id in kept if id in run.trees}
        trees = [replace(tree, prediction=earlier.get(tree.id)) for tree in trees]
    run.edit(Reshape(list(groups), trees))
    return list(kept)


def merge(run: Run, ids: list[int], classifier: Classifier | None) -> list[int]:
    """The largest part that is a tree keeps its id, and its label if it has one."""
    parts = sorted(map(run.tree, set(ids)), key=lambda t: (t.label == NOT_A_TREE, -t.points))
    if len(parts) < 2:
        raise InputError("Select at least two trees to merge.")
    groups = {tree.id: np.empty(0, np.int64) for tree in parts}
    groups[parts[0].id] = np.concatenate([run.rows(tree) for tree in parts]).astype(np.int64)
    return reshape(run, groups, classifier, _speaking_for(parts))


def _speaking_for(parts: list[TreeRecord]) -> TreeRecord | None:
    """A fragment's species is its tree's. That it is dead, or no tree, is true of it alone."""
    named = [part for part in parts if part.label and part.label not in (NOT_A_TREE, DEAD)]
    if len({part.label for part in named}) != 1:
        return None
    return min(named, key=lambda part: part.accepted)


def split_by_count(run: Run, id: int, count: int, classifier: Classifier | None) -> list[int]:
    from sklearn.cluster import KMeans  # slow to import, and only this needs it

    rows = run.rows(run.tree(id))
    voxels, voxel = voxelise(run.cloud(rows).xyz, 0.25)
    if len(voxels) < count:
        raise InputError("Tree {id} is too small to split in {count}.", id=id, count=count)
    # Trees stand side by side, so height counts for little.
    parts = KMeans(count, n_init=5, random_state=0).fit_predict(voxels * [1, 1, 0.05])[voxel]
    return _split(run, id, [rows[part] for part in group_members(parts)], classifier)


def split_off(run: Run, id: int, points: list[int], classifier: Classifier | None) -> list[int]:
    parts = _parted(run, id, points)
    if not all(map(len, parts)):
        raise InputError(
            "The line leaves all of tree {id} on one side. Draw it through the tree.", id=id
        )
    return _split(run, id, list(parts), classifier)


def move(run: Run, id: int, points: list[int], to: int, classifier: Classifier | None) -> list[int]:
    staying, going = _parted(run, id, points)
    if id == to or len(going) == 0:
        raise InputError("Select some points of one tree, and another tree to give them to.")
    return reshape(run, {id: staying, to: np.append(run.rows(run.tree(to)), going)}, classifier)


def _parted(run: Run, id: int, points: list[int]) -> tuple[Ints, Ints]:
    rows = run.rows(run.tree(id)).astype(np.int64)
    chosen = np.isin(np.arange(len(rows)), points)
    return rows[~chosen], rows[chosen]


def _split(run: Run, id: int, parts: list[Ints], classifier: Classifier | None) -> list[int]:
    """The largest part keeps the id, and with it the label."""
    ids = [id, *range(run.next_id, run.next_id + len(parts) - 1)]
    return reshape(
        run, dict(zip(ids, sorted(parts, key=len, reverse=True), strict=True)), classifier
    )
