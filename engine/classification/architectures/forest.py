"""The classical method: a random forest on crown and stem metrics."""

from __future__ import annotations

from torch import Tensor

from ..descriptors import METRICS, describe
from ..layers.votes import DEEPEST, LogVotes
from ..network import Architecture, DirectNetwork


class Forest(DirectNetwork):
    def __init__(self, classes: int, channels: int, trees: int = 300, leaf: int = 1) -> None:
        super().__init__()
        self.classes, self.trees, self.leaf = classes, trees, leaf
        self.head: LogVotes = LogVotes()

    def features(self, points: Tensor) -> Tensor:
        return describe(points)[:, :METRICS]

    def fit_head(self, features: Tensor, labels: Tensor, seed: int) -> None:
        from sklearn.ensemble import RandomForestClassifier  # naming does without its import

        forest = RandomForestClassifier(
            self.trees,
            max_depth=DEEPEST,
            min_samples_leaf=self.leaf,
            class_weight="balanced",
            random_state=seed,
        ).fit(features.numpy(), labels.numpy())
        self.head.take(self.classes, forest)


ARCHITECTURE = Architecture(
    "A random forest on crown and stem metrics: the classical baseline",
    Forest,
    preset="silvakey",
    recipe="metrics",
    search_space={"trees": [100, 300, 600], "leaf": (1, 8)},
)
