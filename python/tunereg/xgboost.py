"""The loss and the features of an XGBoost model.

The linear booster minimises mean loss + reg_lambda·‖w‖²/2 + reg_alpha·‖w‖₁.

A tree's weights w minimise the total loss + reg_lambda·‖w‖²/2 + reg_alpha·‖w‖₁ + gamma/2
for each split, and it is added to the model with the values v = eta·w. So each round trades
its decrease in the total loss against reg_lambda·‖v‖²/(2·eta) + reg_alpha·‖v‖₁ + gamma·eta/2
for each split. Boosting never revisits a tree, so the whole model minimises the sum of those
terms only approximately.
"""

import json
from typing import Any

import numpy as np
import xgboost

from tunereg._observation import Observation, Penalty, build_observation
from tunereg._xgboost_tree import Tree
lazy from tunereg._json import JsonObject

__all__ = ["loss", "observe"]

_SOFTMAX = ("multi:softprob", "multi:softmax")
_LOGISTIC = ("binary:logistic", "binary:logitraw", "reg:logistic")
_SQUARED = "reg:squarederror"


def loss(model: Any, x: Any, y: Any = None, sample_weight: Any = None) -> float:
    """Return the mean log loss of a classifier, or the mean squared error of a regressor.

    Args:
        model: A Booster, XGBClassifier or XGBRegressor. All its trees are used, except that
            an estimator that stopped early predicts with those up to its best round.
        x: The rows, or a DMatrix that also has their labels and weights.
        y: Their labels.
        sample_weight: Their weights. The model's `scale_pos_weight` is not applied, so that
            the metric is the same in every trial.

    """
    matrix = _build_matrix(model, x, y, sample_weight)
    losses = _compute_row_losses(_get_booster(model), matrix)
    return float(np.average(losses, weights=_get_row_weights(matrix)))


def observe(
    model: Any,
    x: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    reg_lambda: str | None = None,
    reg_alpha: str | None = None,
    gamma: str | None = None,
) -> Observation:
    """Measure a model on its training data, with the row weights of its training.

    Args:
        model: As for `loss`.
        x: As for `loss`.
        y: As for `loss`.
        sample_weight: As it was passed to `fit`.
        reg_lambda: The name of the parameter whose value is this setting, if it is tuned.
        reg_alpha: Likewise.
        gamma: Likewise.

    Raises:
        ValueError: The model's objective is not the sum that this module describes, or its
            settings were lost in a file.

    """
    if not (reg_lambda or reg_alpha or gamma):
        message = 'pass at least one of reg_lambda, reg_alpha and gamma, as in reg_lambda="l2"'
        raise TypeError(message)
    if callable(getattr(model, "objective", None)):
        message = "a model with a custom objective has no known features"
        raise ValueError(message)  # noqa: TRY004
    booster = _get_booster(model)
    matrix = _build_matrix(model, x, y, sample_weight)
    losses = _compute_row_losses(booster, matrix)
    config = _read_config(booster)
    serialized = booster.save_raw("json")
    _check_not_loaded(config, serialized)

    objective = config["objective"]
    positive_weight = float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1))
    sample_weights = _get_row_weights(matrix)
    row_weights = sample_weights * np.where(matrix.get_label() == 1, positive_weight, 1)
    fitted = json.loads(serialized)["learner"]["gradient_booster"]["model"]
    if config["gradient_booster"]["name"] == "gblinear":
        settings = config["gradient_booster"]["updater"]["linear_train_param"]
        terms = _compute_linear_terms(fitted, booster.num_features())
        scale = sample_weights.sum() / row_weights.sum()  # its total omits scale_pos_weight
    else:
        settings = config["gradient_booster"]["tree_train_param"]
        terms = _compute_tree_terms(fitted, settings)
        scale = 1 / (row_weights.sum() * float(settings["subsample"]))
    if objective["name"] == _SQUARED:
        scale *= 2  # XGBoost's loss is half the squared error

    names = {"reg_lambda": reg_lambda, "reg_alpha": reg_alpha, "gamma": gamma}
    penalties = [
        Penalty(names[key], float(settings[key]), float(scale * term))
        for key, term in terms.items()
    ]
    return build_observation(float(np.average(losses, weights=row_weights)), penalties)


def _read_config(booster: Any) -> JsonObject:
    config: JsonObject = json.loads(booster.save_config())["learner"]
    return config


def _check_not_loaded(config: JsonObject, serialized: bytearray) -> None:
    """Reject a model whose configuration holds nothing that saving and loading would lose."""
    reloaded = _read_config(xgboost.Booster(model_file=serialized))
    sections = ("gradient_booster", "learner_train_param", "metrics")
    if all(config[section] == reloaded[section] for section in sections):
        message = (
            "the model has no training settings, as load_model does not restore eta, subsample "
            "or the strengths: observe it before saving it, or pickle it"
        )
        raise ValueError(message)


def _compute_linear_terms(fitted: JsonObject, column_count: int) -> dict[str, float]:
    # The last row holds the intercepts, which are not penalised.
    weights = np.reshape(fitted["weights"], (column_count + 1, -1))[:-1]
    return {
        "reg_lambda": float(np.square(weights).sum()) / 2,
        "reg_alpha": float(np.abs(weights).sum()),
    }


def _compute_tree_terms(fitted: JsonObject, settings: JsonObject) -> dict[str, float]:
    _check_plain_boosting(fitted)
    eta = float(settings["eta"])
    trees = [Tree(arrays, settings) for arrays in fitted["trees"]]
    for index, tree in enumerate(trees):
        if not tree.matches_settings():
            message = (
                f"tree {index} was not trained with eta={eta:g} and the model's reg_lambda: "
                "a model whose settings changed during training has no known features"
            )
            raise ValueError(message)
    leaf_values = [*tree.list_leaf_values() for tree in trees]
    split_count = len(leaf_values) - len(trees)
    return {
        "reg_lambda": float(np.square(leaf_values).sum()) / (2 * eta),
        "reg_alpha": float(np.abs(leaf_values).sum()),
        "gamma": split_count * eta / 2,
    }


def _check_plain_boosting(fitted: JsonObject) -> None:
    if fitted["gbtree_model_param"]["num_parallel_tree"] != "1":
        setting = "num_parallel_tree > 1"
    elif "weight_drop" in fitted:
        setting = "dropout (dart)"
    elif any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in fitted["trees"]):
        setting = 'multi_strategy="multi_output_tree"'
    else:
        return
    message = f"a model with {setting} has no known features"
    raise ValueError(message)


def _get_booster(model: Any) -> Any:
    if isinstance(model, xgboost.Booster):
        return model
    booster = model.get_booster()
    if model.booster != "gblinear" and hasattr(booster, "best_iteration"):
        return booster[: booster.best_iteration + 1]
    return booster


def _build_matrix(model: Any, x: Any, y: Any, sample_weight: Any) -> Any:
    matrix = x
    if not isinstance(x, xgboost.DMatrix):
        missing = getattr(model, "missing", np.nan)
        matrix = xgboost.DMatrix(
            x, y, weight=sample_weight, missing=missing, enable_categorical=True
        )
    label_count = matrix.get_label().size
    if label_count != matrix.num_row():
        message = f"expected one label for each of {matrix.num_row()} rows, got {label_count}"
        raise ValueError(message)
    return matrix


def _get_row_weights(matrix: Any) -> Any:
    weights = matrix.get_weight().astype(float)
    return weights if weights.size else np.ones(matrix.num_row())


def _compute_row_losses(booster: Any, matrix: Any) -> Any:
    objective = _read_config(booster)["objective"]["name"]
    margins = booster.predict(matrix, output_margin=True).astype(float)
    labels = matrix.get_label().astype(float)
    if objective in _SOFTMAX:
        label_margins = margins[np.arange(len(labels)), labels.astype(int)]
        return np.logaddexp.reduce(margins, axis=1) - label_margins
    if objective in _LOGISTIC:
        return np.logaddexp(0, margins) - labels * margins
    if objective == _SQUARED:
        return np.square(margins - labels)
    supported = ", ".join([_SQUARED, *_LOGISTIC, *_SOFTMAX])
    message = f"unsupported objective {objective}: expected one of {supported}"
    raise ValueError(message)
