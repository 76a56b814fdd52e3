import math

import numpy as np
import pandas as pd
import pytest

import tunereg
from support import forbid_notes, run_trials, train_model

NESTED = [train_model({"l2": l2}) for l2 in (0.03, 0.4, 1.3, 7, 30)]
FLAT = [
    {"validation_loss": r["validation_loss"], "training_loss": r["training_loss"], **r["features"]}
    for r in NESTED
]


def test_input_formats_give_equal_results() -> None:
    with forbid_notes():
        learned = tunereg.learn(FLAT)
        frame = pd.DataFrame(FLAT, index=[9, 7, 5, 3, 1])
        for runs in (NESTED, frame, frame.convert_dtypes(), frame.to_dict("list"), iter(FLAT)):
            assert tunereg.learn(runs) == learned
    assert learned.selected == 2
    assert 0.7 < learned.params["l2"] < 3


def test_feature_may_have_parameter_name() -> None:
    runs = [{**run, "features": {"reg_lambda": run["features"]["l2"]}} for run in NESTED]
    with forbid_notes():
        assert tunereg.learn(runs).params["reg_lambda"] == tunereg.learn(FLAT).params["l2"]


def test_file_name_is_rejected() -> None:
    with pytest.raises(TypeError, match="runs"):
        tunereg.learn("runs.csv")


def test_tuner_trials_are_accepted() -> None:
    tuner = tunereg.Tuner({"l2": "0.01:100:log"})
    tuner.fail(tuner.ask())
    with pytest.warns(tunereg.Note, match="Skipped 1 of 7"):
        learned = tunereg.learn(run_trials(tuner, 6).trials)
    assert tuner.trials[learned.selected] == tuner.best


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("inf"), pd.NA])
def test_run_without_loss_is_skipped_but_keeps_index(missing: object) -> None:
    with pytest.warns(tunereg.Note, match="Skipped 2 of 7"):
        learned = tunereg.learn([{}, FLAT[0] | {"validation_loss": missing}, *FLAT])
    assert learned.selected == 4


def test_export_requires_column_names() -> None:
    frame = pd.DataFrame(FLAT).rename(columns={"l2": "Weight Norm", "validation_loss": "val/loss"})
    frame["created"] = pd.Timestamp("2025-03-04")
    with pytest.raises(ValueError, match='no column "validation_loss"'):
        tunereg.learn(frame)
    with pytest.raises(ValueError, match="list the features in columns"):
        tunereg.learn(frame, validation_loss="val/loss")
    learned = tunereg.learn(frame, validation_loss="val/loss", columns="Weight Norm")
    assert learned.params == {"Weight Norm": tunereg.learn(FLAT).params["l2"]}


@pytest.mark.parametrize("limits", ["5:", (5, math.inf), np.array([5, 100])])
def test_bounds_are_enforced_and_reported(limits: object) -> None:
    with pytest.warns(tunereg.Note):
        learned = tunereg.learn(FLAT, bounds={"l2": limits})
    assert learned.params["l2"] >= 5
    assert learned.advice
