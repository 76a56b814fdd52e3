"""Penalised least-squares, logistic and Poisson regressions, on groups of columns."""

import warnings
lazy from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet

from race.data import Array, Label, Split
from race.fit import Fit, Settings, mean_loss

# Groups of columns for all the rows of a split, by the name of their L2 strength.
Groups = dict[str, Array]

NEWTON_STEPS = 50
NEWTON_TOLERANCE = 1e-10
KERNELS: dict[str, Callable[[Array], Array]] = {
    "gaussian": lambda distance: np.exp(-(distance**2) / 2),
    "laplace": lambda distance: np.exp(-distance),
    "cauchy": lambda distance: 1 / (1 + distance**2),
}


def blocks(columns: Array, _training: Array, settings: Settings) -> Groups:
    """Cut the table's columns into `blocks` runs of neighbours."""
    runs = np.array_split(columns, settings["blocks"], axis=1)
    return {f"l2_{number}": run for number, run in enumerate(runs, start=1)}


def additive(columns: Array, training: Array, settings: Settings) -> Groups:
    """Give the columns, hinges at `knots` quantiles of each, and products of the first `paired`."""
    levels = np.linspace(0, 1, settings["knots"] + 2)[1:-1]
    hinges = []
    for column, seen in zip(columns.T, training.T, strict=True):
        knots = np.unique(np.quantile(seen, levels, method="nearest"))
        inside = knots[(seen.min() < knots) & (knots < seen.max())]
        hinges.append(np.maximum(0, column[:, None] - inside))
    first, second = np.triu_indices(settings["paired"], k=1)
    return {
        "l2_linear": columns,
        "l2_hinges": np.hstack(hinges),
        "l2_pairs": columns[:, first] * columns[:, second],
    }


def radial(columns: Array, training: Array, settings: Settings) -> Groups:
    """Give the columns, and a `kernel` of some `width` around each of the first `centres` rows."""
    distances = cdist(columns, training[: settings["centres"]]) / np.sqrt(columns.shape[1])
    bumps = KERNELS[settings["kernel"]](distances / settings["width"])
    return {"l2_linear": columns, "l2_kernel": bumps}


BASES = {"blocks": blocks, "additive": additive, "radial": radial}


def mean_and_variance(label: Label, scores: Array) -> tuple[Array, Array]:
    """Give what a generalised linear model expects of the labels."""
    if label == "number":
        return scores, np.ones_like(scores)
    if label == "count":
        return np.exp(scores), np.exp(scores)
    return expit(scores), expit(scores) * expit(-scores)


def newton(design: Array, data: Split, strengths: Array) -> Array:
    """Minimise the mean loss + Σ strength·weight²/2."""
    labels = data.labels[0]

    def objective(weights: Array) -> float:
        return mean_loss(data.label, design @ weights, labels) + float(strengths @ weights**2) / 2

    weights = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        mean, variance = mean_and_variance(data.label, design @ weights)
        gradient = design.T @ (mean - labels) / data.rows + strengths * weights
        scaled = design * np.sqrt(variance / data.rows)[:, None]
        step = cho_solve(cho_factor(scaled.T @ scaled + np.diag(strengths)), gradient)
        if gradient @ step < NEWTON_TOLERANCE:
            break
        before = objective(weights)
        while not objective(weights - step) <= before:
            step /= 2
        weights -= step
    return weights


def ridge(data: Split, groups: Groups, settings: Settings) -> tuple[Array, dict[str, float]]:
    """Give each group an L2 strength of its own. The intercept has none."""
    design = np.hstack(list(groups.values()))
    design = np.column_stack([design, np.ones(len(design))])
    sizes = [group.shape[1] for group in groups.values()]
    strengths = np.repeat([*(settings[name] for name in groups), 0], [*sizes, 1])
    weights = newton(design[: data.rows], data, strengths)
    by_group = np.split(weights[:-1], np.cumsum(sizes)[:-1])
    features = {name: float(part @ part) / 2 for name, part in zip(groups, by_group, strict=True)}
    return design @ weights, features


def elastic_net(data: Split, groups: Groups, settings: Settings) -> tuple[Array, dict[str, float]]:
    """Penalise all groups alike, by scikit-learn's least squares with l1·‖w‖₁ + l2·‖w‖²/2."""
    design = np.hstack(list(groups.values()))
    total = settings["l1"] + settings["l2"]
    model = ElasticNet(alpha=total, l1_ratio=settings["l1"] / total)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights = model.fit(design[: data.rows], data.labels[0]).coef_
    features = {"l1": float(np.abs(weights).sum()), "l2": float(weights @ weights) / 2}
    return model.predict(design), features


def train(data: Split, settings: Settings, _seed: int) -> Fit:
    """Fit the groups of a `basis`: by the elastic net if there is an `l1`, or else by ridge."""
    groups = BASES[settings["basis"]](np.vstack(data.features), data.features[0], settings)
    solve = elastic_net if "l1" in settings else ridge
    scores, features = solve(data, groups, settings)
    ends = np.cumsum([len(part) for part in data.labels])
    return Fit(scores=np.split(scores, ends[:-1]), features=features)
