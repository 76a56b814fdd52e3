"""What every family of trainers takes and gives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, xlogy

lazy from race.data import Array, Label

# A task's fixed choices, and the values of a trial's parameters.
Settings = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """A trained model, which minimises its mean training loss + Σ strength·feature."""

    # The model's outputs on each part of the split, before any link function.
    scores: list[Array]
    # The term that each strength multiplies, by the strength's name.
    features: dict[str, float]


def mean_loss(label: Label, scores: Array, labels: Array) -> float:
    """Give the log loss, half the squared error, or half the Poisson deviance."""
    if label == "number":
        losses = (scores.ravel() - labels) ** 2 / 2
    elif label == "count":
        losses = np.exp(scores) - labels * scores + xlogy(labels, labels) - labels
    elif scores.ndim == 1:
        losses = np.logaddexp(0, scores) - labels * scores
    else:
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(labels)), labels.astype(int)]
    return float(losses.mean())
