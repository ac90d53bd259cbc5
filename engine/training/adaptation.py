"""Teaching a model from a handful of trees: a ridge classifier on features that stay frozen."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch

from ..arrays import Floats, Ints
from ..models.adapted import Adapted, LinearHead
from ..models.descriptors import METRICS
from ..models.guard import Conditions, Novelty
from ..models.model import ADAPTED, Blueprint, Calibration, Member, Model, in_batches, kept_marks
from ..models.network import DirectNetwork, Network
from ..models.recipes import METRIC_PARTS, Recipe
from .calibration import fit_temperature, novelty_limit
from .fitting import Fitted
from .prepared import PreparedTrees

FOLDS = 10
# How much the base network's features weigh beside the metrics; validation chooses.
_BASE_WEIGHTS = (0.0, 0.5, 1.0, 3.0)
_PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # as shares of a tree's squared length


@dataclass(frozen=True)
class Ridge:
    weight: Floats  # (species, features), on features as they come
    bias: Floats
    base_weight: float

    def logits(self, features: Floats) -> Floats:
        return features @ self.weight.T + self.bias


def fit_ridge(features: Floats, labels: Ints, classes: int) -> Ridge:
    """The mix and penalty with the least leave-one-out error, which ridge gives in closed form."""
    centre, spread = features.mean(axis=0), features.std(axis=0).astype(np.float64)
    varies = spread > 1e-6 * (1 + np.abs(centre))
    is_metric = np.arange(features.shape[1]) < METRICS
    scale = np.zeros(features.shape[1])
    for block in (is_metric & varies, ~is_metric & varies):
        if block.any():
            # A network's rarely active channels must not be blown up to the size of the others.
            floor = 0 if is_metric[block].all() else 0.3 * np.median(spread[block])
            scale[block] = 1 / ((spread[block] + floor) * np.sqrt(block.sum()))
    targets = np.eye(classes)[labels]
    prior = targets.mean(axis=0)

    candidates = []
    for base_weight in _BASE_WEIGHTS[: 1 if is_metric.all() else None]:
        mix = scale * np.where(is_metric, 1, base_weight) / np.hypot(1, base_weight)
        left, singular, right = np.linalg.svd((features - centre) * mix, full_matrices=False)
        projected = left.T @ (targets - prior)
        for penalty in _PENALTIES:
            kept = singular**2 / (singular**2 + penalty)
            leverage = left**2 @ kept + 1 / len(labels)
            misses = (targets - prior - left @ (kept[:, None] * projected)) / (1 - leverage[:, None])
            weight = (right.T @ (projected * (singular / (singular**2 + penalty))[:, None])).T * mix
            candidates.append((float(np.square(misses).sum()), Ridge(weight, prior - weight @ centre, base_weight)))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def adapted_recipe(base: Model | None) -> Recipe:
    network = _base_network(base)
    if base is None or network is None:
        return Recipe("metrics", METRIC_PARTS, channels=4)
    if base.blueprint.architecture == ADAPTED:
        return base.recipe
    return Recipe(f"{base.recipe.name} and metrics", base.recipe.parts + METRIC_PARTS, channels=4)


def frozen_features(base: Model | None, device: torch.device) -> tuple[Adapted, Blueprint | None]:
    """The network that `adapt` puts a head on, and its base's blueprint."""
    network = _base_network(base)
    if base is None or network is None:
        return Adapted(None, 0), None
    blueprint = base.blueprint.base or base.blueprint
    return Adapted(deepcopy(network), blueprint.channels).to(device).eval(), blueprint


def adapt(base: Model | None, trees: PreparedTrees, folds: Sequence[Ints], device: torch.device) -> Fitted:
    """All trees teach the model. Its logits are cross-validated, with the choices made anew per fold."""
    network, base_blueprint = frozen_features(base, device)
    features = in_batches(network.features, trees.views[:, 0], device)
    labels, classes = trees.labels, len(trees.species)
    logits, novelty = np.zeros((len(labels), classes)), np.zeros(len(labels))
    for fold in folds:
        rest = np.setdiff1d(np.arange(len(labels)), fold)
        ridge = fit_ridge(features[rest].numpy(), labels[rest], classes)
        guard = Novelty()
        guard.fit(features[rest])
        logits[fold], novelty[fold] = ridge.logits(features[fold].numpy()), guard(features[fold])

    ridge, head = fit_ridge(features.numpy(), labels, classes), LinearHead()
    head.weight, head.bias = torch.tensor(ridge.weight).float(), torch.tensor(ridge.bias).float()
    network.head = head
    member = Member(network)
    member.novelty.fit(features)
    recipe = adapted_recipe(base)
    conditions = Conditions.of_training(trees.observed, recipe)
    calibration = Calibration(fit_temperature(logits, labels), novelty_limit(novelty), conditions)
    marks = kept_marks(trees.marks)
    if base and base_blueprint:  # its features have seen its own training trees
        marks = np.union1d(marks, base.marks)
    blueprint = Blueprint(ADAPTED, classes, 4, {"base_weight": ridge.base_weight}, base_blueprint)
    model = Model("", trees.species, blueprint, recipe, [member], calibration, marks=marks)
    return Fitted(model.to(device), [], np.arange(len(labels)), logits, [])


def recalibrated(model: Model, trees: PreparedTrees) -> Model:
    """The same weights, with confidence and guard from trees that they were not trained on."""
    model, labels = deepcopy(model), trees.labels
    logits, novelty = model.assess(trees.views)
    if model.members[0].novelty.references.numel() == 0:  # imported: these trees are all it knows
        member = model.members[0]
        features = in_batches(member.network.features, trees.views[:, 0], model.device)
        for fold in np.array_split(np.random.default_rng(0).permutation(len(labels)), 5):
            member.novelty.fit(features[np.setdiff1d(np.arange(len(labels)), fold)])
            novelty[fold] = member.novelty(features[fold])
        member.novelty.fit(features)
    conditions = Conditions.of_training(trees.observed, model.recipe)
    calibration = Calibration(fit_temperature(logits, labels), novelty_limit(novelty), conditions)
    marks = np.union1d(model.marks, kept_marks(trees.marks))
    return replace(model, calibration=calibration, marks=marks).to(model.device)


def _base_network(base: Model | None) -> Network | None:
    network = base.members[0].network if base else None
    if isinstance(network, Adapted):
        return network.base
    return None if isinstance(network, DirectNetwork) else network  # a forest's are the metrics
