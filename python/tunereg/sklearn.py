"""The loss and the features of scikit-learn's linear models.

With n rows, or weights that sum to n, and an `alpha` that `l1_ratio` splits into l1 + l2:

    model                minimises
    LogisticRegression   mean log loss + l1·‖w‖₁/n + l2·‖w‖²/(2n)
    Ridge                MSE + l2·‖w‖²/n
    Lasso, ElasticNet    MSE + l1·2‖w‖₁ + l2·‖w‖²
"""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_class_weight

from tunereg._observation import Observation, Penalty, build_observation

__all__ = ["loss", "observe"]

_UNSET = "deprecated"
"""The default value of scikit-learn's deprecated parameters."""


def loss(model: Any, x: Any, y: Any, sample_weight: Any = None) -> float:
    """Return the mean log loss of a classifier, or the mean squared error of a regressor.

    Only `sample_weight` weights the rows. The model's `class_weight` does not, so that the
    metric is the same in every trial. The model may be a pipeline.
    """
    if is_classifier(model):
        probabilities = model.predict_proba(x)
        return float(log_loss(y, probabilities, sample_weight=sample_weight, labels=model.classes_))
    return float(mean_squared_error(y, model.predict(x), sample_weight=sample_weight))


def observe(
    model: Any,
    x: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    strength: str | None = None,
    l1: str | None = None,
    l2: str | None = None,
) -> Observation:
    """Measure a fitted model on its training data, with the row weights of its training.

    Args:
        model: A LogisticRegression, Ridge, Lasso or ElasticNet, or a pipeline that ends in one.
        x: The training rows.
        y: Their labels.
        sample_weight: As it was passed to `fit`.
        strength: The name of the parameter whose value is `alpha`.
        l1: Instead of `strength`, the name of the one whose value is `alpha`·`l1_ratio`.
        l2: The name of the one whose value is `alpha`·(1 - `l1_ratio`).

    """
    if bool(strength) == bool(l1 or l2):
        message = 'pass either strength, as in strength="alpha", or l1 and l2'
        raise TypeError(message)
    if "C" in (strength, l1, l2):
        message = "C multiplies no penalty: tune alpha, which is 1/C"
        raise ValueError(message)

    estimator = _get_linear_estimator(model)
    row_weights = _compute_row_weights(estimator, y, sample_weight)
    alpha = _get_alpha(estimator)
    l1_ratio = getattr(estimator, "l1_ratio", 0.0)
    l1_term, l2_term = _compute_penalty_terms(estimator, float(row_weights.sum()))
    if strength:
        penalties = [Penalty(strength, alpha, l1_ratio * l1_term + (1 - l1_ratio) * l2_term)]
    else:
        penalties = [
            Penalty(l1, alpha * l1_ratio, l1_term),
            Penalty(l2, alpha * (1 - l1_ratio), l2_term),
        ]
    return build_observation(loss(model, x, y, row_weights), penalties)


def _get_linear_estimator(model: Any) -> Any:
    while isinstance(model, Pipeline):
        model = model[-1]
    # Their subclasses, such as MultiTaskLasso, have other objectives.
    if type(model) not in (LogisticRegression, Ridge, Lasso, ElasticNet):
        message = (
            f"unsupported model {type(model).__name__}: "
            "use LogisticRegression, Ridge, Lasso or ElasticNet, or compute the features yourself"
        )
        raise TypeError(message)
    return model


def _compute_row_weights(estimator: Any, y: Any, sample_weight: Any) -> Any:
    weights = np.ones(len(y)) * np.asarray(1 if sample_weight is None else sample_weight)
    class_weight = getattr(estimator, "class_weight", None)
    if class_weight is None:
        return weights
    labels = np.ravel(y)
    classes, indices = np.unique(labels, return_inverse=True)
    by_class = compute_class_weight(class_weight, classes=classes, y=labels, sample_weight=weights)
    return weights * by_class[indices]


def _get_alpha(estimator: Any) -> float:
    # LogisticRegression ignores alpha if C is set.
    inverse = getattr(estimator, "C", _UNSET)
    return float(estimator.alpha) if inverse == _UNSET else 1 / float(inverse)


def _compute_penalty_terms(estimator: Any, total_weight: float) -> tuple[float, float]:
    """Return the terms that l1 and l2 multiply."""
    coefficients = np.asarray(estimator.coef_, dtype=float)
    if isinstance(estimator, LogisticRegression) and estimator.solver == "liblinear":
        # This is the only solver that penalises the intercept.
        scaling = 1 if estimator.intercept_scaling == _UNSET else estimator.intercept_scaling
        coefficients = np.append(coefficients, estimator.intercept_ / scaling)
    l1_norm = float(np.abs(coefficients).sum())
    squared_norm = float(np.square(coefficients).sum())
    if isinstance(estimator, LogisticRegression):
        return l1_norm / total_weight, squared_norm / (2 * total_weight)

    # Each target has its own objective, and the MSE is their mean.
    target_count = len(np.atleast_2d(coefficients))
    if isinstance(estimator, Ridge):
        return 0.0, squared_norm / target_count / total_weight
    return 2 * l1_norm / target_count, squared_norm / target_count
