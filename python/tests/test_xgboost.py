import pickle

import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_classification, make_regression
from sklearn.metrics import log_loss

from support import Runs, assert_valid_features, compute_excess, generate_strengths
from tunereg.xgboost import loss, observe

REGRESSION = make_regression(200, 5, noise=30, random_state=0)
REGRESSION = REGRESSION[0], REGRESSION[1] / 100
BINARY = make_classification(200, 6, flip_y=0.2, random_state=0)
MULTICLASS = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
TASKS = {
    "regression": (REGRESSION, {"objective": "reg:squarederror"}),
    "binary": (BINARY, {"objective": "binary:logistic"}),
    "imbalanced": (BINARY, {"objective": "binary:logistic", "scale_pos_weight": 5}),
    "multiclass": (MULTICLASS, {"objective": "multi:softprob", "num_class": 3}),
}

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")


def train_boosters(
    task: str, name: str, limits: tuple[float, float], round_count: int, **settings: object
) -> Runs:
    (x, y), objective = TASKS[task]
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y))
    matrix = xgboost.DMatrix(x, y, weight=weights, nthread=1)
    runs = []
    for strength in generate_strengths(*limits, count=7):
        booster = xgboost.train(
            objective | settings | {name: strength, "nthread": 1}, matrix, round_count
        )
        runs.append(({"a": strength}, observe(booster, matrix, **{name: "a"})))
    return runs


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("name", "limits"), [("reg_lambda", (0.01, 3)), ("reg_alpha", (0.01, 0.5))]
)
def test_linear_booster_minimises_loss_plus_penalty(
    task: str, name: str, limits: tuple[float, float]
) -> None:
    assert_valid_features(
        train_boosters(task, name, limits, 400, booster="gblinear", updater="coord_descent")
    )


@pytest.mark.parametrize(
    ("name", "limits"), [("reg_lambda", (5, 500)), ("reg_alpha", (3, 100)), ("gamma", (1, 100))]
)
def test_single_tree_minimises_loss_plus_penalty(name: str, limits: tuple[float, float]) -> None:
    depth = 4 if name == "gamma" else 1
    runs = train_boosters(
        "regression", name, limits, 1, eta=1, max_depth=depth, tree_method="exact"
    )
    assert_valid_features(runs, tolerance=1e-3)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("name", "limits"),
    [("reg_lambda", (1, 1000)), ("reg_alpha", (0.3, 100)), ("gamma", (0.3, 100))],
)
def test_ensemble_approximately_minimises_loss_plus_penalty(
    task: str, name: str, limits: tuple[float, float]
) -> None:
    eta = 0.1
    runs = train_boosters(task, name, limits, 40, eta=eta, max_depth=3, max_bin=16)
    # The tuner's own check allows a little more. The likely mistake is a factor of eta.
    assert compute_excess(runs) < 0.15
    assert min(compute_excess(runs, eta), compute_excess(runs, 1 / eta)) > 0.15


def test_early_stopped_estimator_uses_trees_up_to_best_round() -> None:
    x, y = BINARY
    stopped = xgboost.XGBClassifier(early_stopping_rounds=5, n_jobs=1)
    stopped.fit(x[:100], y[:100], eval_set=[(x[100:], y[100:])], verbose=False)
    assert loss(stopped, x, y) == pytest.approx(log_loss(y, stopped.predict_proba(x)))

    truncated = xgboost.XGBClassifier(n_estimators=stopped.best_iteration + 1, n_jobs=1)
    truncated.fit(x[:100], y[:100])
    assert observe(stopped, x, y, reg_lambda="a") == observe(truncated, x, y, reg_lambda="a")


def test_loss_ignores_scale_pos_weight() -> None:
    x, y = BINARY
    model = xgboost.XGBClassifier(n_estimators=5, scale_pos_weight=20, n_jobs=1).fit(x, y)
    assert loss(model, x, y) == pytest.approx(log_loss(y, model.predict_proba(x)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"objective": "reg:absoluteerror"}, "reg:absoluteerror"),
        ({"objective": lambda y, scores: (scores - y, np.ones_like(y))}, "custom objective"),
        ({"num_parallel_tree": 2}, "num_parallel_tree"),
        ({"booster": "dart", "rate_drop": 0.5}, "dart"),
        ({"one_drop": 1}, "dart"),
        ({"callbacks": [xgboost.callback.LearningRateScheduler([0.3, 0.29, 0.28])]}, "eta"),
    ],
)
def test_unsupported_training_is_rejected(settings: dict, message: str) -> None:
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, **settings).fit(*REGRESSION)
    with pytest.raises(ValueError, match=message):
        observe(model, *REGRESSION, reg_lambda="a")


def test_multi_output_trees_are_rejected() -> None:
    model = xgboost.XGBClassifier(n_estimators=2, multi_strategy="multi_output_tree", n_jobs=1)
    with pytest.raises(ValueError, match="multi_output_tree"):
        observe(model.fit(*MULTICLASS), *MULTICLASS, reg_lambda="a")


@pytest.mark.parametrize("settings", [{"eta": 0.1}, {"subsample": 0.5}, {"booster": "gblinear"}])
def test_loaded_model_is_rejected_and_pickled_model_is_not(settings: dict) -> None:
    model = xgboost.XGBRegressor(n_estimators=3, n_jobs=1, **settings).fit(*REGRESSION)
    loaded = xgboost.XGBRegressor()
    loaded.load_model(model.get_booster().save_raw())
    for candidate in (loaded, loaded.get_booster()):
        with pytest.raises(ValueError, match="load_model"):
            observe(candidate, *REGRESSION, reg_lambda="a")
    assert loss(loaded, *REGRESSION) == loss(model, *REGRESSION)
    unpickled = pickle.loads(pickle.dumps(model))  # noqa: S301
    expected = observe(model, *REGRESSION, reg_lambda="a")
    assert observe(unpickled, *REGRESSION, reg_lambda="a") == expected


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"disable_default_eval_metric": 1},
        {"booster": "dart"},
        {"max_delta_step": 0.2, "max_depth": 1},
        {"monotone_constraints": "(1,-1,1,1,-1)", "max_depth": 2},
        {"tree_method": "approx", "subsample": 0.5, "reg_alpha": 2},
    ],
)
def test_constant_settings_give_feature_of_leaf_values(settings: dict) -> None:
    matrix = xgboost.DMatrix(*REGRESSION)
    booster = xgboost.train(settings, matrix, 10)
    leaf_values = booster.trees_to_dataframe().query("Feature == 'Leaf'")["Gain"]
    row_count = matrix.num_row() * settings.get("subsample", 1)
    expected = (leaf_values**2).sum() / (0.3 * row_count)
    assert observe(booster, matrix, reg_lambda="a")["features"]["a"] == pytest.approx(expected)
