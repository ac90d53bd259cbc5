"""Confidence that matches how often a model is right, and the point at which it declines."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from ..arrays import Floats, Ints

_ANSWERED = 0.97  # of held-out trees like the training trees


def fit_temperature(logits: Floats, labels: Ints) -> float:
    # Platt's soft targets: a few trees all named rightly do not prove certainty.
    doubt = 1 / (len(labels) + 2)

    def loss(log_temperature: float) -> float:
        shares = log_softmax(logits / np.exp(log_temperature), axis=1)
        return -float(
            (1 - doubt) * shares[np.arange(len(labels)), labels].mean() + doubt * shares.mean()
        )

    return round(float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x)), 4)


def novelty_limit(novelty: Floats) -> float:
    """With few trees, the most novel of them is still too low a limit, so it gets a margin."""
    margin = 1 + 1 / np.sqrt(len(novelty)) if len(novelty) * (1 - _ANSWERED) < 1 else 1
    return round(float(np.quantile(novelty, _ANSWERED, method="higher") * margin), 4)


def calibration_error(confidence: Floats, right: Floats, bins: int = 10) -> float:
    """The expected calibration error, over bins of equal width."""
    which = np.minimum((np.asarray(confidence) * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, np.subtract(confidence, right))).sum() / len(which))
