"""Trees read, checked and prepared by a recipe, with a cache so that it is done once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__
from ..arrays import Floats, Ints
from ..clouds.cloud import NOISE_CLASSES
from ..clouds.scan import open_scan
from ..files import cache_folder, checksum, fingerprint, replacing
from ..jobs.errors import InputError
from ..models.guard import observe
from ..models.recipes import Recipe
from ..models.sample import TreeSample
from ..runs.run import Run
from ..segment.strays import floating
from .datasets import TreeEntry, TreeSet

_FEWEST_POINTS = 3
_PROBLEMS_SHOWN = 5


@dataclass(frozen=True)
class PreparedTrees:
    entries: list[TreeEntry]
    species: list[str]
    views: Floats  # (trees, views, points, channels)
    observed: Floats  # rows of `guard.observe`
    marks: list[Ints]
    simulated: bool

    @property
    def labels(self) -> Ints:
        """-1 for a tree of none of the species."""
        number = {name: at for at, name in enumerate(self.species)}
        return np.array([number.get(entry.species, -1) for entry in self.entries], np.int64)

    @property
    def plots(self) -> list[str]:
        return [entry.plot for entry in self.entries]

    @property
    def fingerprint(self) -> str:
        sums = self.views.sum(axis=(1, 2), dtype=np.float64).tolist()
        return fingerprint(__version__, sums, self.species, self.labels.tolist())

    def __getitem__(self, index: Ints) -> PreparedTrees:
        entries, marks = [self.entries[at] for at in index], [self.marks[at] for at in index]
        views, observed = self.views[index], self.observed[index]
        return PreparedTrees(entries, self.species, views, observed, marks, self.simulated)


class TreeReader:
    """Reads entries, opening each run once."""

    def __init__(self) -> None:
        self._run = cache(Run)
        self.simulated = False

    def read(self, entry: TreeEntry) -> TreeSample:
        if entry.tree_id is not None:
            run = self._run(entry.path)
            self.simulated |= run.record["simulated"]
            return run.sample(run.trees[entry.tree_id])
        if entry.path.is_dir():
            raise InputError(f"{entry.path} is a folder. List one file for each tree.")
        scan = open_scan(entry.path)
        self.simulated |= scan.simulated
        cloud = scan.read()
        cloud = cloud[~np.isin(cloud.classification, NOISE_CLASSES)]
        if len(cloud) < _FEWEST_POINTS:
            raise InputError(f"{entry.path} has only {len(cloud)} points. Remove it from the set.")
        if entry.path.suffix.lower() != ".off":  # a mesh has no echoes, and no unit
            cloud = cloud[~floating(cloud.xyz)]
        return TreeSample.of(cloud.xyz, cloud.intensity, scan.frame.offset)


def prepare_trees(trees: TreeSet, recipe: Recipe, report: Callable[[float], None]) -> PreparedTrees:
    """Every bad file is named at once, and before any training."""
    reader, problems, rest = TreeReader(), [], []
    views = np.empty((len(trees.entries), recipe.views, recipe.points, recipe.channels), np.float32)
    for at, entry in enumerate(trees.entries):
        report(at / len(trees.entries))
        try:
            prepared = _prepared(entry, recipe, reader)
        except InputError as error:
            problems.append(str(error))
            continue
        views[at] = prepared.pop("views")
        rest.append(prepared)
    if problems:
        raise InputError(
            f"{len(problems)} of the {len(views)} trees of {trees.path} cannot be read. "
            + " ".join(problems[:_PROBLEMS_SHOWN])
        )
    return PreparedTrees(
        trees.entries,
        sorted(trees.counts()),
        views,
        np.array([each["observed"] for each in rest]),
        [each["marks"] for each in rest],
        any(each["simulated"] for each in rest),
    )


def _prepared(entry: TreeEntry, recipe: Recipe, reader: TreeReader) -> dict[str, Any]:
    cached = _cache_file(entry, recipe)
    if cached and cached.exists():
        with np.load(cached) as stored:
            return dict(stored)
    reader.simulated = False
    tree = reader.read(entry)
    prepared: dict[str, Any] = {
        "views": recipe.prepare(tree),
        "observed": observe(tree, recipe),
        "marks": tree.marks,
        "simulated": reader.simulated,
    }
    if cached:
        with replacing(cached) as scratch:
            np.savez(scratch, **prepared)
    return prepared


def _cache_file(entry: TreeEntry, recipe: Recipe) -> Path | None:
    if entry.tree_id is not None or not entry.path.is_file():  # a run's trees are quick to read
        return None
    key = fingerprint(__version__, checksum(entry.path), asdict(recipe))
    return cache_folder("prepared") / f"{key}.npz"
