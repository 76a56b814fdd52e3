import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

import tunereg
from support import SPACE, run_trials, train_model


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "trials.jsonl"


def run_until(tuner: tunereg.Tuner, budget: int, trainer: Callable = train_model) -> tunereg.Tuner:
    while len(tuner.trials) < budget:
        run_trials(tuner, 1, trainer)
    return tuner


def train_changed_model(params: dict[str, Any]) -> dict[str, Any]:
    return train_model(params | {"l2": 10 * params["l2"]})


def test_resumed_search_matches_uninterrupted_search(path: Path) -> None:
    for budget in (0, 1, 5, 8):
        run_until(tunereg.Tuner(SPACE, path=path), budget).ask()  # never told
    resumed = run_until(tunereg.Tuner(SPACE, path=str(path)), 12)
    assert resumed.trials == run_trials(tunereg.Tuner(SPACE), 12).trials
    assert len(path.read_bytes().splitlines()) == 12


def test_best_is_unavailable_until_it_is_reproduced(path: Path) -> None:
    expected = run_until(tunereg.Tuner(SPACE, path=path), 5).best
    tuner = tunereg.Tuner(SPACE, path=path)
    repetition, other = tuner.ask(), tuner.ask()
    assert (repetition.number, repetition.params) == (expected.number, expected.params)
    assert (other.number, tuner.pending) == (5, [repetition, other])
    tuner.tell(other, 9.0)
    with pytest.raises(tunereg.StaleTrialsError):
        _ = tuner.best
    tuner.tell(
        repetition, expected.validation_loss * 1.00001, expected.training_loss, expected.features
    )
    assert (tuner.best, tuner.pending) == (expected, [])


def test_changed_objective_stops_finished_search(path: Path) -> None:
    run_until(tunereg.Tuner(SPACE, path=path), 5)
    content = path.read_bytes()
    tuner = tunereg.Tuner(SPACE, path=path)
    with pytest.raises(tunereg.StaleTrialsError, match=r"fresh=True.*resume=True"):
        run_until(tuner, 5, train_changed_model)
    for call in (tuner.ask, lambda: tuner.best):
        with pytest.raises(tunereg.StaleTrialsError):
            call()
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    "change",
    [
        {"validation_loss": math.nan},
        {"training_loss": 7.0},
        {"features": {"l2": 7.0}},
        {"features": None},
    ],
)
def test_any_changed_measurement_is_stale(path: Path, change: dict) -> None:
    run_until(tunereg.Tuner(SPACE, path=path), 2)
    tuner = tunereg.Tuner(SPACE, path=path)
    trial = tuner.ask()
    with pytest.raises(tunereg.StaleTrialsError):
        tuner.tell(trial, **train_model(trial.params) | change)


def test_failed_repetition_is_stale(path: Path) -> None:
    run_until(tunereg.Tuner(SPACE, path=path), 2)
    tuner = tunereg.Tuner(SPACE, path=path)
    with pytest.raises(tunereg.StaleTrialsError):
        tuner.fail(tuner.ask())


def test_added_run_without_features_is_reproduced_by_its_loss(path: Path) -> None:
    params = {"l2": 2.0, "depth": 3, "optimizer": "adam"}
    tunereg.Tuner(SPACE, path=path).add(params, train_model(params)["validation_loss"])
    assert run_until(tunereg.Tuner(SPACE, path=path), 1).best.params == params


def test_fresh_backs_up_file_and_restarts(path: Path) -> None:
    contents = []
    for budget in (2, 3, 4):
        tuner = run_until(tunereg.Tuner(SPACE, path=path, fresh=True), budget, train_changed_model)
        contents.append(path.read_bytes())
    assert tuner.trials == run_trials(tunereg.Tuner(SPACE), 4, train_changed_model).trials
    backups = [path.with_name(f"trials.old-{n}.jsonl") for n in (1, 2)]
    assert [backup.read_bytes() for backup in backups] == contents[:2]


def test_resume_repeats_no_trial(path: Path) -> None:
    saved = run_until(tunereg.Tuner(SPACE, path=path), 3)
    tuner = tunereg.Tuner(SPACE, path=path, resume=True)
    assert (tuner.trials, tuner.best, tuner.ask()) == (saved.trials, saved.best, saved.ask())
    with pytest.raises(ValueError, match="mutually exclusive"):
        tunereg.Tuner(SPACE, path=path, fresh=True, resume=True)


def test_narrower_range_repeats_best_trial_inside_it(path: Path) -> None:
    tuner = tunereg.Tuner({"l2": "0.01:100:log"}, path=path)
    tuner.add({"l2": 0.1}, 0.1, 0.1, {"l2": 1})
    tuner.add({"l2": 3.0}, **train_model({"l2": 3.0}))
    saved = run_trials(tuner, 5).trials
    with pytest.warns(tunereg.Note, match="l2 is out of range"):
        narrower = tunereg.Tuner({"l2": "0.5:10:log"}, path=path)
    assert [trial.origin for trial in run_trials(narrower, 1).trials] == ["earlier"] * 7
    assert 0.5 <= run_trials(narrower, 2).best.params["l2"] <= 10
    assert tunereg.Tuner({"l2": "0.01:100:log"}, path=path, resume=True).trials[:7] == saved
