"""The classical method: a random forest on crown and stem metrics."""

from __future__ import annotations

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from torch import Tensor

from ..descriptors import describe
from ..network import Architecture, DirectNetwork, FittedModule

_DEEPEST = 24


class Votes(FittedModule):
    """A fitted forest as tensors, so that its file holds no pickle. A leaf is its own child."""

    roots: Tensor
    feature: Tensor
    threshold: Tensor
    children_of: Tensor
    shares: Tensor

    def __init__(self) -> None:
        super().__init__("roots", "feature", "threshold", "children_of", "shares")

    def forward(self, features: Tensor) -> Tensor:
        nodes = self.roots.expand(len(features), -1)
        for _ in range(_DEEPEST):
            right = features.gather(1, self.feature[nodes]) > self.threshold[nodes]
            nodes = self.children_of[nodes, right.long()]
        return (self.shares[nodes].mean(1) + 1e-3).log()


class Forest(DirectNetwork):
    def __init__(self, classes: int, channels: int, trees: int = 300, leaf: int = 1) -> None:
        super().__init__()
        self.classes, self.trees, self.leaf = classes, trees, leaf
        self.head: Votes = Votes()

    def features(self, points: Tensor) -> Tensor:
        return describe(points)

    def fit_head(self, features: Tensor, labels: Tensor, seed: int) -> None:
        forest = RandomForestClassifier(
            self.trees,
            max_depth=_DEEPEST,
            min_samples_leaf=self.leaf,
            class_weight="balanced",
            random_state=seed,
        ).fit(features.numpy(), labels.numpy())
        grown = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0] + [tree.node_count for tree in grown])
        children = np.concatenate(
            [np.column_stack([tree.children_left, tree.children_right]) for tree in grown]
        )
        own, root = np.arange(roots[-1]), np.repeat(roots[:-1], np.diff(roots))
        shares = np.zeros((roots[-1], self.classes), np.float32)
        shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in grown])
        votes = self.head
        votes.roots, votes.shares = torch.from_numpy(roots[:-1]), torch.from_numpy(shares)
        votes.feature = torch.from_numpy(np.concatenate([t.feature for t in grown]).clip(min=0))
        votes.threshold = torch.from_numpy(np.concatenate([tree.threshold for tree in grown]))
        votes.children_of = torch.from_numpy(
            np.where(children < 0, own[:, None], children + root[:, None])
        )


ARCHITECTURE = Architecture(
    "A random forest on crown and stem metrics: the classical baseline",
    Forest,
    preset="silvakey",
    recipe="metrics",
    search_space={"trees": [100, 300, 600], "leaf": (1, 8)},
)
