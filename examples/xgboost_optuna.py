"""Tune XGBoost in an Optuna study."""

import optuna
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

import tunereg.optuna
from tunereg.xgboost import loss, observe

x, x_valid, y, y_valid = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)


def objective(trial: optuna.Trial) -> float:
    """Train at one trial's values, and return the validation loss."""
    model = XGBClassifier(
        reg_lambda=trial.suggest_float("l2", 0.01, 1000, log=True),
        max_depth=trial.suggest_int("depth", 1, 6),
        n_estimators=50,
        learning_rate=0.1,
        n_jobs=1,
    )
    model.fit(x, y)
    tunereg.optuna.report(trial, **observe(model, x, y, reg_lambda="l2"))
    return loss(model, x_valid, y_valid)


study = optuna.create_study(sampler=tunereg.optuna.Sampler(seed=0))
study.optimize(objective, n_trials=12)
print(study.best_params)
