"""The dock's queue, and each tree's field record."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np

from ..arrays import Floats
from ..jobs.job import Result
from ..jobs.progress import Progress
from ..jobs.review_jobs import Review
from ..jobs.run_store import TreeRecord
from ..models.descriptors import metrics_of
from ..models.recipes import named_recipe
from ..runs.run import Run
from ..training.queue import margin_of, teaching_order

# Of the run that the dock has open, since its engine stays alive between requests.
_metrics: dict[tuple[str, int, str], Floats] = {}


def run(job: Review, progress: Progress) -> Result:
    stored = Run(job.run)
    trees = list(stored.trees.values())
    features = []
    with progress.stage("", "Ordering the trees", 1):
        for tree in trees:
            features.append(_metrics_of(stored, tree))
            progress.advance(len(features) / len(trees))
    namings = [tree.naming for tree in trees if tree.naming]
    # A model that declines most of the plot has no opinion worth following.
    useful = len(namings) == len(trees) and 2 * sum(n.species == "unknown" for n in namings) < len(
        trees
    )
    margins = np.array([margin_of(naming) for naming in namings]) if useful else None
    order = teaching_order(
        np.array(features), margins, np.array([bool(t.label) for t in trees], bool)
    )
    queue = sorted((trees[at] for at in order), key=lambda tree: "few_points" in tree.flags)
    field = [asdict(m.field) | {"tree": m.tree and m.tree.id} for m in stored.matches(as_run=False)]
    return Result("", records=[{"queue": [tree.id for tree in queue], "field": field}])


def _metrics_of(run: Run, tree: TreeRecord) -> Floats:
    key = run.record["id"], tree.id, tree.shape
    if _metrics and next(iter(_metrics))[0] != key[0]:
        _metrics.clear()
    if key not in _metrics:
        _metrics[key] = metrics_of(named_recipe("metrics", 0).prepare(run.sample(tree))[0])
    return _metrics[key]
