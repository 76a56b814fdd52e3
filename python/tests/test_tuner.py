import copy
import csv
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import tunereg
from support import ROOT, SPACE, forbid_notes, run_trials, train_model


def test_finds_optimum_without_notes() -> None:
    with forbid_notes():
        tuner = run_trials(tunereg.Tuner({"l2": "0.01:100:log"}), 10)
        assert tuner.best.params["l2"] == pytest.approx(2, rel=0.1)
    assert tuner.best.validation_loss == min(trial.validation_loss for trial in tuner.trials)


def test_seed_determines_trials() -> None:
    first, repeated, other = (
        run_trials(tunereg.Tuner(SPACE, seed=seed), 12).trials for seed in (1, 1, 2)
    )
    assert first == repeated != other


def test_values_keep_declared_types() -> None:
    choices = [np.int64(16), 0.5, None, True, "a,b"]
    tuner = tunereg.Tuner(SPACE | {"l2": "0:1", "choice": choices}, seed=np.int64(3))
    for trial in run_trials(tuner, 12).trials:
        types = [type(trial.params[name]) for name in SPACE]
        assert types == [float, int, str]
        assert repr(trial.params["choice"]) in ["16", "0.5", "None", "True", "'a,b'"]


@pytest.mark.parametrize(
    ("params", "seed", "error", "message"),
    [
        ({}, 0, ValueError, "params is empty"),
        ({"l2": "0:1:log"}, 0, ValueError, "l2: .* above 0"),
        ({"l2": (1e-6, 1)}, 0, TypeError, "l2.*must be a range"),
        ({"layer": [len, max]}, 0, TypeError, "is not a number, a string"),
        ({"clip": [1, math.inf]}, 0, ValueError, "not JSON compliant"),
        (SPACE, None, TypeError, "integer"),
        (SPACE, -1, ValueError, "seed"),
    ],
)
def test_invalid_search_is_rejected(params: dict, seed: int, error: type, message: str) -> None:
    with pytest.raises(error, match=message):
        tunereg.Tuner(params, seed=seed)


def test_pending_trials_differ_and_end_in_any_order() -> None:
    tuner = run_trials(tunereg.Tuner(SPACE), 5)
    trials = [tuner.ask() for _ in range(6)]
    assert len({str(trial.params) for trial in trials}) == 6
    assert tuner.pending == trials
    for trial in reversed(trials):
        tuner.tell(pickle.loads(pickle.dumps(trial)), **train_model(trial.params))  # noqa: S301
    assert [trial.number for trial in tuner.trials[5:]] == [10, 9, 8, 7, 6, 5]
    assert tuner.pending == []


def test_threads_share_tuner() -> None:
    tuner = tunereg.Tuner(SPACE)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run_trials, [tuner] * 4, [5] * 4))
    assert len({str(trial.params) for trial in tuner.trials}) == 20


def test_failed_and_diverged_trials_are_never_best() -> None:
    tuner = tunereg.Tuner(SPACE)
    tuner.fail(tuner.ask(), MemoryError())
    tuner.tell(tuner.ask(), math.nan)
    tuner.tell(tuner.ask(), -math.inf)
    tuner.tell(tuner.ask(), 0.0, 0.1, {"l2": np.float32("inf")})
    with pytest.raises(ValueError, match="none of the 4"):
        _ = tuner.best
    assert run_trials(tuner, 1).best.number == 4
    assert tuner.trials[0].failure == "MemoryError()"
    assert math.isnan(tuner.trials[1].validation_loss)


def test_numpy_scalars_are_accepted() -> None:
    tuner = tunereg.Tuner(SPACE)
    tuner.tell(tuner.ask(), np.float32(0.5), np.array(0.25), {"l2": np.array([2])})
    assert (tuner.best.validation_loss, tuner.best.features) == (0.5, {"l2": 2})


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        ((None,), TypeError, "validation_loss must be a single number"),
        ((np.ones(3),), TypeError, "validation_loss must be a single number"),
        ((1, 1, {"l2": None}), TypeError, "features\\['l2'\\]"),
        ((1, 1, [41]), TypeError, "features must be a dict"),
        ((1, None, {"l2": 1}), ValueError, "no number for training_loss"),
    ],
)
def test_invalid_result_leaves_trial_pending(result: tuple, error: type, message: str) -> None:
    tuner = tunereg.Tuner(SPACE)
    trial = tuner.ask()
    with pytest.raises(error, match=message):
        tuner.tell(trial, *result)
    tuner.tell(trial, **train_model(trial.params))
    assert len(tuner.trials) == 1


def test_tell_rejects_modified_or_ended_trial() -> None:
    tuner = tunereg.Tuner(SPACE)
    trial = tuner.ask()
    result = train_model(trial.params)
    trial.params["l2"] *= 2
    with pytest.raises(ValueError, match="did not propose"):
        tuner.tell(trial, **result)
    trial.params.pop("l2")
    trial.params["epochs"] = 5
    tuner.tell(trial, **result)
    assert tuner.best.params.keys() == SPACE.keys()
    with pytest.raises(ValueError, match="already ended"):
        tuner.tell(trial, **result)


def test_added_run_can_be_best() -> None:
    tuner = tunereg.Tuner(SPACE)
    params = {"l2": np.float64(2), "depth": np.int64(3), "optimizer": "adam"}
    tuner.add(params, **train_model(params))
    with pytest.warns(tunereg.Note, match="depth is out of range"):
        tuner.add(params | {"depth": 20}, 0.0)
    with pytest.raises(ValueError, match="no value of depth"):
        tuner.add({"l2": 1}, 0.0)
    assert (run_trials(tuner, 3).best.number, tuner.best.origin) == (0, "earlier")


@pytest.mark.parametrize(
    ("corrupt_result", "note"),
    [
        (lambda result, _: {"features": {"L2": result["features"]["l2"]}}, '"L2" has no parameter'),
        (lambda result, _: {"features": {"l2": 500 * result["features"]["l2"]}}, "too large"),
        (lambda _, l2: {"validation_loss": round(130 + 5 * math.sin(l2)) / 143}, "an accuracy"),
    ],
)
def test_invalid_report_warns_once_at_caller(corrupt_result: Any, note: str) -> None:  # noqa: ANN401
    def trainer(params: dict[str, Any]) -> dict[str, Any]:
        return train_model(params) | corrupt_result(train_model(params), params["l2"])

    with pytest.warns(tunereg.Note) as caught:
        tuner = run_trials(tunereg.Tuner({"l2": "0.01:100:log"}), 7, trainer)
    (warning,) = (warning for warning in caught if note in str(warning.message))
    assert Path(warning.filename).name == "support.py"
    assert note in " ".join(tuner.notes)


def test_search_without_features_has_no_notes() -> None:
    def train_black_box(params: dict[str, Any]) -> dict[str, Any]:
        return {"validation_loss": train_model(params)["validation_loss"]}

    with forbid_notes():
        assert run_trials(tunereg.Tuner({"l2": "0.01:100:log"}), 8, train_black_box).notes == []


def test_interleaved_tuners_are_independent() -> None:
    integers, booleans = tunereg.Tuner({"x": [0, 1]}), tunereg.Tuner({"x": [False, True]})
    assert [type(tuner.ask().params["x"]) for tuner in (integers, booleans)] == [int, bool]
    tuners = [tunereg.Tuner(SPACE, seed=seed) for seed in (0, 1)]
    for tuner in tuners * 6:
        run_trials(tuner, 1)
    assert tuners[1].trials == run_trials(tunereg.Tuner(SPACE, seed=1), 6).trials


def test_best_on_bound_warns() -> None:
    tuner = run_trials(tunereg.Tuner({"l2": "0.01:1:log"}), 10)
    with pytest.warns(tunereg.Note, match="at the top of its range"):
        _ = tuner.best


def test_copy_matches_original() -> None:
    tuner = run_trials(tunereg.Tuner(SPACE), 6)
    tuner.ask()
    copies = [pickle.loads(pickle.dumps(tuner)), copy.deepcopy(tuner)]  # noqa: S301
    assert [run_trials(other, 3).trials for other in copies] == [run_trials(tuner, 3).trials] * 2


def test_trials_match_tune_command(tmp_path: Path) -> None:
    trainer = tmp_path / "trainer.py"
    trainer.write_text(f"""
import json, sys
sys.path.append({str(Path(__file__).parent)!r})
from support import train_model
params = dict(l2=float(sys.argv[1]), depth=int(sys.argv[2]), optimizer=sys.argv[3])
sys.exit(1) if params["l2"] < 0.02 else print(json.dumps(train_model(params)))
""")
    command = ["go", "run", "./cmd/tunereg", "tune", "--seed=5", "--budget=12", "--out", tmp_path]
    command += [f"--param={name}={values}" for name, values in SPACE.items()]
    command += ["--", sys.executable, trainer, "{l2}", "{depth}", "{optimizer}"]
    subprocess.run(command, cwd=ROOT, check=True)
    rows = list(csv.DictReader((tmp_path / "tuning.csv").read_text("utf-8-sig").splitlines()))

    tuner = tunereg.Tuner(SPACE, seed=5)
    for row in rows:
        trial = tuner.ask()
        expected = {
            name: type(value)(row["lambda_" + name]) for name, value in trial.params.items()
        }
        assert trial.params == expected
        if row["failure"]:
            tuner.fail(trial)
        else:
            tuner.tell(trial, **train_model(trial.params))
    assert len(rows) == 12
