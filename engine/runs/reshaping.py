"""Merging, splitting and moving points: all are new groups of a run's stored points."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import KMeans

from ..arrays import Ints, group_members, voxelise
from ..files import replacing
from ..jobs.errors import InputError
from ..jobs.run_store import EDITS
from ..segment.method import Vegetation
from ..segment.stem_finder import stems_of_trees
from ..segment.tree import Surveyor
from .building import tree_record
from .run import Run

if TYPE_CHECKING:
    from ..models.naming import Namer


def reshape(
    run: Run, groups: Mapping[int, Ints], namer: Namer | None, label: str | None = None
) -> list[int]:
    """Give each id these stored points, then measure and name it again. An empty tree goes."""
    kept = {id: np.sort(rows) for id, rows in groups.items() if len(rows)}
    xyz = run.cloud(np.concatenate(list(kept.values()))).xyz
    labels = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept.values()])
    stems = {}
    if run.record["segmentation"]["method"] != "crowns":
        stems = stems_of_trees(
            Vegetation(xyz, run.terrain.heights(xyz), np.arange(len(xyz))), labels
        )
    surveyor = Surveyor(xyz, run.terrain, run.footprint.buffer(-0.2))
    measured = surveyor.measure(group_members(labels), [stems.get(at) for at in range(len(kept))])

    trees = []
    for (id, rows), tree in zip(kept.items(), measured, strict=True):
        shape = f"{uuid.uuid4().hex[:16]}.npy"
        with replacing(run.folder / EDITS / shape) as scratch:
            np.save(scratch, rows.astype(np.uint32))
        record = tree_record(tree, run.frame, id, 0, len(rows))
        trees.append(replace(record, shape=shape, flags=[*record.flags, "reshaped"], label=label))
    if namer:
        namings = namer.name(map(run.sample, trees))
        trees = [replace(tree, naming=naming) for tree, naming in zip(trees, namings, strict=True)]
    run.edit({"do": "reshape", "remove": list(groups), "add": [asdict(tree) for tree in trees]})
    return list(kept)


def merge(run: Run, ids: list[int], namer: Namer | None) -> list[int]:
    trees = sorted(map(run.tree, set(ids)), key=lambda tree: -tree.points)
    labels = {tree.label for tree in trees if tree.label}
    if len(trees) < 2:
        raise InputError("Select at least two trees to merge.")
    groups = {tree.id: np.empty(0, np.int64) for tree in trees}
    groups[trees[0].id] = np.concatenate([run.rows(tree) for tree in trees]).astype(np.int64)
    return reshape(run, groups, namer, labels.pop() if len(labels) == 1 else None)


def split_by_count(run: Run, id: int, count: int, namer: Namer | None) -> list[int]:
    rows = run.rows(run.tree(id))
    voxels, voxel = voxelise(run.cloud(rows).xyz, 0.25)
    if len(voxels) < count:
        raise InputError(f"Tree {id} is too small to split in {count}.")
    # Trees stand side by side, so height counts for little.
    parts = KMeans(count, n_init=5, random_state=0).fit_predict(voxels * [1, 1, 0.05])[voxel]
    return _split(run, id, [rows[part] for part in group_members(parts)], namer)


def split_off(run: Run, id: int, points: list[int], namer: Namer | None) -> list[int]:
    parts = _parted(run, id, points)
    if not all(map(len, parts)):
        raise InputError(f"The line leaves all of tree {id} on one side. Draw it through the tree.")
    return _split(run, id, list(parts), namer)


def move(run: Run, id: int, points: list[int], to: int, namer: Namer | None) -> list[int]:
    staying, going = _parted(run, id, points)
    if id == to or len(going) == 0:
        raise InputError("Select some points of one tree, and another tree to give them to.")
    return reshape(run, {id: staying, to: np.append(run.rows(run.tree(to)), going)}, namer)


def _parted(run: Run, id: int, points: list[int]) -> tuple[Ints, Ints]:
    rows = run.rows(run.tree(id)).astype(np.int64)
    chosen = np.isin(np.arange(len(rows)), points)
    return rows[~chosen], rows[chosen]


def _split(run: Run, id: int, parts: list[Ints], namer: Namer | None) -> list[int]:
    """The largest part keeps the id, and with it the label."""
    ids = [id, *range(run.next_id, run.next_id + len(parts) - 1)]
    return reshape(run, dict(zip(ids, sorted(parts, key=len, reverse=True), strict=True)), namer)
