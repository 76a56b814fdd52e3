"""Boosted trees, by XGBoost."""

import json
from functools import cache

import numpy as np
import xgboost

from race.fit import Fit, Settings
lazy from race.data import Split

OBJECTIVES = {"class": "binary:logistic", "number": "reg:squarederror"}


@cache
def matrices(data: Split) -> list[xgboost.DMatrix]:
    """Give the parts of a split in XGBoost's form."""
    parts = zip(data.features, data.labels, strict=True)
    return [xgboost.DMatrix(features, labels, nthread=1) for features, labels in parts]


def train(data: Split, settings: Settings, seed: int) -> Fit:
    """Boost for `rounds`. Every other setting is a parameter of XGBoost's.

    A tree's weights w minimise Σ (G·w + (H + lambda)·w²/2 + alpha·|w| + gamma/2) over its leaves,
    where G and H are sums over rows, and it is added with the values v = eta·w. Times eta, that
    sum sets G·v, the change in the total loss, against lambda·v²/(2·eta) + alpha·|v| + gamma·eta/2.
    """
    parameters = {"objective": OBJECTIVES[data.label], "nthread": 1, "max_bin": 32, "seed": seed}
    parameters |= {name: value for name, value in settings.items() if name != "rounds"}
    parts = matrices(data)
    booster = xgboost.train(parameters, parts[0], num_boost_round=settings["rounds"])

    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    leaves = np.array(
        [
            value
            for tree in model["trees"]
            for value, child in zip(tree["split_conditions"], tree["left_children"], strict=True)
            if child < 0
        ]
    )
    eta = settings["eta"]
    rows = data.rows * settings.get("subsample", 1)
    return Fit(
        scores=[booster.predict(part, output_margin=True).astype(float) for part in parts],
        features={
            "reg_lambda": float(leaves @ leaves) / (2 * eta * rows),
            "reg_alpha": float(np.abs(leaves).sum()) / rows,
            "gamma": len(leaves) * eta / (2 * rows),
        },
    )
