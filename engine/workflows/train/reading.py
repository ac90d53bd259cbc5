"""Trees read, checked and prepared by a recipe, with a cache so that it is done once."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .... import __version__
from ...classification.guard import Observed, observe
from ...classification.inputs import View
from ...classification.recipes import Recipe, stacked
from ...classification.sample import TreeSample
from ...contract.cards import FORMAT
from ...contract.errors import InputError
from ...contract.notices import joined
from ...core.cloud import NOISE_CLASSES
from ...core.files import cache_folder, checksum, digest, replacing
from ...io.clouds.scan import open_scan
from ...segmentation.strays import floating
from ...training.prepared import PreparedTrees, Source
from ..plot.colours import point_colours
from ..plot.samples import degrees_in, samples_of
from .tree_sets import TreeEntry, TreeSet

_FEWEST_POINTS = 3
_PROBLEMS_SHOWN = 5
_INPUT = "input."  # begins the name of each input in the cache


class TreeReader:
    """Reads entries, and notes whether any was simulated."""

    def __init__(self) -> None:
        self.simulated = False

    def read(self, entry: TreeEntry) -> TreeSample:
        if (run := entry.run) and entry.tree_id is not None:
            self.simulated |= run.record.simulated
            tree = run.trees.get(entry.tree_id) or run.as_run[entry.tree_id]
            return next(samples_of(run, [tree]))
        if entry.path.is_dir():
            raise InputError("{path} is a folder. List one file for each tree.", path=entry.path)
        scan = open_scan(entry.path)
        self.simulated |= scan.simulated
        cloud = scan.read()
        cloud = cloud[~cloud.of_classes(NOISE_CLASSES)]
        if len(cloud) < _FEWEST_POINTS:
            raise InputError(
                "{path} has only {count} points. Remove it from the set.",
                path=entry.path,
                count=len(cloud),
            )
        if entry.path.suffix.lower() != ".off":  # a mesh has no echoes, and no unit
            cloud = cloud[~floating(cloud.xyz)]
        return TreeSample(
            cloud, scan.frame.offset, point_colours(cloud), to_degrees=degrees_in(scan.frame)
        )


def prepare_trees(
    trees: TreeSet,
    recipe: Recipe,
    report: Callable[[float], None],
    condense: Callable[[View], View] = dict,
) -> PreparedTrees:
    """Every bad file is named at once, and before any training."""
    reader, problems, rest = TreeReader(), [], []
    inputs: View = {}
    for at, entry in enumerate(trees.entries):
        report(at / len(trees.entries))
        try:
            prepared = _prepared(entry, recipe, reader)
        except InputError as error:
            problems.append(error.notice)
            continue
        drawn = {
            key.removeprefix(_INPUT): prepared.pop(key)
            for key in list(prepared)
            if key.startswith(_INPUT)
        }
        for name, views in condense(drawn).items():
            if name not in inputs:
                inputs[name] = np.empty((len(trees.entries), *views.shape), np.float32)
            inputs[name][at] = views
        rest.append(prepared)
    if problems:
        raise InputError(
            "{count} of the {trees} trees of {path} cannot be read. {problems}",
            count=len(problems),
            trees=len(trees.entries),
            path=trees.path,
            problems=joined(problems[:_PROBLEMS_SHOWN], " "),
        )
    return PreparedTrees(
        trees.entries,
        sorted(set(trees.counts()) - {""}),
        inputs,
        [Observed(**json.loads(str(each["observed"]))) for each in rest],
        [each["fingerprints"] for each in rest],
        [Source(**json.loads(str(each["source"]))) for each in rest],
        any(each["simulated"] for each in rest),
    )


def _prepared(entry: TreeEntry, recipe: Recipe, reader: TreeReader) -> dict[str, Any]:
    cached = _cache_file(entry, recipe)
    if cached and cached.exists():
        with np.load(cached) as stored:
            return dict(stored)
    reader.simulated = False
    tree = reader.read(entry)
    drawn = stacked(recipe.draw(tree, 1 if recipe.sure else None))  # its further views are costly
    prepared: dict[str, Any] = {
        **{_INPUT + name: views for name, views in drawn.items()},
        "observed": json.dumps(asdict(observe(tree, recipe))),
        "source": json.dumps(asdict(Source.of(tree))),
        "fingerprints": tree.fingerprints,
        "simulated": reader.simulated,
    }
    if cached:
        with replacing(cached) as scratch:
            np.savez(scratch, **prepared)
    return prepared


def _cache_file(entry: TreeEntry, recipe: Recipe) -> Path | None:
    if entry.tree_id is not None or not entry.path.is_file():  # a run's trees are quick to read
        return None
    key = digest(__version__, FORMAT, checksum(entry.path), asdict(recipe))
    return cache_folder("prepared") / f"{key}.npz"
