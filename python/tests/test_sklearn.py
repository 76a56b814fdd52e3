from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, MultiTaskLasso, Ridge
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support import assert_valid_features, generate_strengths
from tunereg.sklearn import loss, observe

REGRESSION = make_regression(60, 20, noise=30, random_state=0)
REGRESSION = REGRESSION[0], REGRESSION[1] / 100
MULTI_TARGET = REGRESSION[0], np.stack([REGRESSION[1], REGRESSION[0][:, 0] - REGRESSION[1]], axis=1)
BINARY = make_classification(80, 10, weights=[0.85], random_state=0)
MULTICLASS = make_classification(90, 10, n_informative=4, n_classes=3, random_state=0)
CONVERGED = {"tol": 1e-8, "max_iter": 10_000}


def bind_logistic(**options: object) -> Callable[[float], Any]:
    return lambda strength: LogisticRegression(
        alpha=strength, random_state=0, **CONVERGED, **options
    )


CASES = {
    "ridge": (Ridge, REGRESSION, (1, 1000)),
    "ridge on two targets": (Ridge, MULTI_TARGET, (1, 1000)),
    "pipeline": (lambda a: make_pipeline(StandardScaler(), Ridge(a)), REGRESSION, (1, 1000)),
    "lasso": (lambda a: Lasso(a, **CONVERGED), REGRESSION, (0.01, 1)),
    "elastic net": (lambda a: ElasticNet(a, l1_ratio=0.3, **CONVERGED), MULTI_TARGET, (0.01, 3)),
    "logistic": (bind_logistic(), BINARY, (0.1, 100)),
    "softmax": (bind_logistic(), MULTICLASS, (0.1, 100)),
    "balanced": (bind_logistic(class_weight="balanced"), BINARY, (0.1, 100)),
    "weighted classes": (bind_logistic(class_weight={0: 1, 1: 9}), BINARY, (0.1, 100)),
    "deprecated C": (lambda a: LogisticRegression(C=1 / a, **CONVERGED), BINARY, (0.1, 100)),
    "liblinear": (bind_logistic(solver="liblinear"), BINARY, (0.1, 100)),
    "scaled": (bind_logistic(solver="liblinear", intercept_scaling=0.5), BINARY, (0.1, 100)),
    "logistic lasso": (bind_logistic(l1_ratio=1), BINARY, (0.3, 30)),
    "logistic net": (bind_logistic(solver="saga", l1_ratio=0.5), MULTICLASS, (0.5, 20)),
}


@pytest.mark.filterwarnings("ignore:.*deprecated:FutureWarning")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_fit_minimises_loss_plus_penalty(case: str, *, weighted: bool) -> None:
    create_model, (x, y), limits = CASES[case]
    weights = np.random.default_rng(0).uniform(0.5, 2.5, len(y)) if weighted else None
    keyword = "ridge__sample_weight" if case == "pipeline" else "sample_weight"
    runs = []
    for strength in generate_strengths(*limits):
        model = create_model(strength).fit(x, y, **{keyword: weights})
        runs.append(({"a": strength}, observe(model, x, y, weights, strength="a")))
    assert_valid_features(runs)


def test_l1_and_l2_have_separate_features_unless_fixed() -> None:
    def fit_model(l1: float, l2: float) -> ElasticNet:
        return ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), **CONVERGED).fit(*REGRESSION)

    grid = [
        {"l1": l1, "l2": l2}
        for l1 in generate_strengths(0.01, 1, 5)
        for l2 in generate_strengths(0.01, 3, 5)
    ]
    assert_valid_features(
        [(p, observe(fit_model(**p), *REGRESSION, l1="l1", l2="l2")) for p in grid]
    )
    alphas = generate_strengths(0.01, 1)
    assert_valid_features(
        [({"a": a}, observe(fit_model(a, 0.5), *REGRESSION, l1="a")) for a in alphas]
    )


def test_unsupported_arguments_are_rejected() -> None:
    with pytest.raises(TypeError, match="MultiTaskLasso"):
        observe(MultiTaskLasso().fit(*MULTI_TARGET), *MULTI_TARGET, strength="alpha")
    with pytest.raises(ValueError, match="alpha"):
        observe(LogisticRegression().fit(*BINARY), *BINARY, strength="C")
    with pytest.raises(TypeError, match="strength"):
        observe(Ridge().fit(*REGRESSION), *REGRESSION)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 20}])
def test_loss_applies_only_sample_weight(class_weight: object) -> None:
    x, y = BINARY
    model = make_pipeline(StandardScaler(), LogisticRegression(class_weight=class_weight)).fit(x, y)
    for weights in (None, np.arange(len(y))):
        expected = log_loss(y, model.predict_proba(x), sample_weight=weights)
        assert loss(model, x, y, weights) == pytest.approx(expected)
