import math
import pickle
from collections.abc import Callable
from pathlib import Path

import optuna
import pytest
from optuna.testing import pytest_samplers
from optuna.trial import TrialState

import tunereg
from support import SPACE, forbid_notes, run_trials, train_model
from tunereg.optuna import Sampler, report

pytestmark = pytest.mark.filterwarnings("ignore::tunereg.Note")
optuna.logging.set_verbosity(optuna.logging.ERROR)


class TestOptunaConformance(
    pytest_samplers.BasicSamplerTestCase,
    pytest_samplers.RelativeSamplerTestCase,
    pytest_samplers.SingleOnlySamplerTestCase,
):
    @pytest.fixture
    def sampler(self) -> Callable[[], Sampler]:
        return Sampler


def ridge_objective(trial: optuna.Trial) -> float:
    trial.suggest_float("l2", 0.01, 100, log=True)
    result = train_model(trial.params)
    report(trial, training_loss=result["training_loss"], features=result["features"])
    return result["validation_loss"]


def objective(trial: optuna.Trial) -> float:
    trial.suggest_categorical("optimizer", ["adam", "sgd"])
    trial.suggest_int("depth", 2, 8)
    return ridge_objective(trial)


def run_study(function: Callable, trial_count: int, **options: object) -> optuna.Study:
    study = optuna.create_study(sampler=Sampler(seed=0), **options)
    study.optimize(function, n_trials=trial_count, catch=MemoryError)
    return study


def list_params(study: optuna.Study) -> list[dict]:
    return [trial.params for trial in study.trials]


def test_trials_match_tuner() -> None:
    with forbid_notes():
        study = run_study(objective, 12)
    assert list_params(study) == [
        trial.params for trial in run_trials(tunereg.Tuner(SPACE), 12).trials
    ]


def test_maximising_negated_loss_equals_minimising() -> None:
    negated = run_study(lambda trial: -objective(trial), 10, direction="maximize")
    assert list_params(negated) == list_params(run_study(objective, 10))


def test_score_is_maximised_as_black_box() -> None:
    with pytest.warns(tunereg.Note, match="not a negated loss"):
        study = run_study(lambda trial: 1 / ridge_objective(trial), 20, direction="maximize")
    assert study.best_params["l2"] == pytest.approx(2, rel=0.2)


def test_misspelled_feature_warns_in_first_trial() -> None:
    def misspelled_objective(trial: optuna.Trial) -> float:
        report(trial, 0.1, {"L2": 1})
        return trial.suggest_float("l2", 0, 1)

    with pytest.warns(tunereg.Note, match='"L2" has no parameter'):
        study = run_study(misspelled_objective, 1)
    study.optimize(misspelled_objective, n_trials=12)
    assert "at the bottom of its range" in study.sampler.notes(study)[-1]


def test_conditional_parameter_is_tuned() -> None:
    def conditional_objective(trial: optuna.Trial) -> float:
        if trial.suggest_categorical("model", ["tree", "linear"]) == "tree":
            return 1 + trial.suggest_float("eta", 0, 1)
        return 0.1 + (trial.suggest_float("x", -10, 10) - 3) ** 2 / 100

    study = run_study(conditional_objective, 40)
    assert study.best_params["x"] == pytest.approx(3, abs=0.2)


def test_stepped_and_log_integer_values_stay_on_grid() -> None:
    def stepped_objective(trial: optuna.Trial) -> float:
        fraction = trial.suggest_float("fraction", 0.1, 0.9, step=0.1)
        width = trial.suggest_int("width", 16, 128, step=16)
        size = trial.suggest_int("size", 1, 1000, log=True)
        return 1 + (fraction - 0.3) ** 2 + (width / 128 - 0.75) ** 2 + math.log(size / 30) ** 2 / 50

    study = run_study(stepped_objective, 30)
    assert study.best_value < 1.015
    assert len({str(values) for values in list_params(study)}) == 30
    for trial in study.trials[1:]:
        assert trial.params == trial.system_attrs["tunereg:proposal"]["params"]


@pytest.mark.parametrize("error", [optuna.TrialPruned, MemoryError])
def test_search_avoids_pruned_and_failed_region(error: type) -> None:
    def failing_objective(trial: optuna.Trial) -> float:
        if trial.suggest_float("l2", 0.01, 100, log=True) < 0.3:
            trial.report(0.0, step=1)
            raise error
        return ridge_objective(trial)

    study = run_study(failing_objective, 25)
    assert 0 < sum(trial.state != TrialState.COMPLETE for trial in study.trials) < 9
    assert study.best_params["l2"] == pytest.approx(2, rel=0.2)


def test_hyperband_brackets_repeat_no_trial() -> None:
    def prunable_objective(trial: optuna.Trial) -> float:
        loss = objective(trial)
        for epoch in range(9):
            trial.report(loss, epoch)
            if trial.should_prune():
                raise optuna.TrialPruned
        return loss

    pruner = optuna.pruners.HyperbandPruner(max_resource=9)
    study = run_study(prunable_objective, 15, pruner=pruner, study_name="brackets")
    assert len({str(values) for values in list_params(study)}) == 15


def test_concurrent_trials_differ() -> None:
    study = optuna.create_study(sampler=Sampler(seed=0))
    for trial in [study.ask() for _ in range(6)]:
        objective(trial)  # all stay running
    study.optimize(objective, n_trials=18, n_jobs=3)
    assert len({str(values) for values in list_params(study)}) == 24


def test_enqueued_trials_are_used() -> None:
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.enqueue_trial({"l2": 2.0, "depth": 3, "optimizer": "adam"})
    study.enqueue_trial({"depth": 8})
    study.optimize(objective, n_trials=8)
    assert study.best_trial.number == 0
    assert study.trials[1].params["depth"] == 8
    assert len({str(values) for values in list_params(study)}) == 8


def test_pickled_study_matches_original() -> None:
    copy = pickle.loads(pickle.dumps(run_study(objective, 5)))  # noqa: S301
    copy.optimize(objective, n_trials=5)
    assert list_params(copy) == list_params(run_study(objective, 10))


def test_stored_study_resumes_with_new_sampler(tmp_path: Path) -> None:
    def diverging_objective(trial: optuna.Trial) -> float:
        loss = objective(trial)
        if trial.number == 2:
            report(trial, math.nan, {"l2": math.inf})
        return math.inf if trial.number == 3 else loss

    stored = {"storage": f"sqlite:///{tmp_path}/db", "study_name": "a", "load_if_exists": True}
    run_study(diverging_objective, 5, **stored)
    assert list_params(run_study(diverging_objective, 5, **stored)) == list_params(
        run_study(diverging_objective, 10)
    )


def test_other_samplers_trials_are_used() -> None:
    def black_box_objective(trial: optuna.Trial) -> float:
        return train_model({"l2": trial.suggest_float("l2", 0.001, 1000, log=True)})[
            "validation_loss"
        ]

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
    study.optimize(black_box_objective, n_trials=5)
    study.sampler = Sampler(seed=0)
    study.optimize(ridge_objective, n_trials=10)
    assert study.best_params["l2"] == pytest.approx(2, rel=0.2)
    assert list_params(study)[5:] != list_params(run_study(ridge_objective, 10))


@pytest.mark.parametrize(("training_loss", "features"), [(None, {"l2": 1}), (0.1, None)])
def test_invalid_report_fails_only_its_trial(training_loss: object, features: object) -> None:
    def invalid_objective(trial: optuna.Trial) -> float:
        loss = ridge_objective(trial)
        report(trial, training_loss, features)
        return loss

    study = optuna.create_study(sampler=Sampler(seed=0))
    with pytest.raises(TypeError):
        study.optimize(invalid_objective, n_trials=1)
    study.optimize(ridge_objective, n_trials=2)
    assert [trial.state.name for trial in study.trials] == ["FAIL", "COMPLETE", "COMPLETE"]


@pytest.mark.parametrize("stored_report", [{"features": {"l2": 1}}, {"training_loss": 1}, "text"])
def test_stored_invalid_report_does_not_block_study(stored_report: object) -> None:
    study = optuna.create_study(sampler=Sampler(seed=0))
    stored_trial = optuna.trial.create_trial(
        params={"l2": 5.0},
        distributions={"l2": optuna.distributions.FloatDistribution(0.01, 100, log=True)},
        value=1.3,
        user_attrs={"tunereg": stored_report},
    )
    study.add_trial(stored_trial)
    with pytest.warns(tunereg.Note, match="Trial 0"):
        study.optimize(ridge_objective, n_trials=3)
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 4


@pytest.mark.parametrize(("sign", "expected"), [(1, "bottom of its range, 16:"), (-1, ", 128:")])
def test_bound_note_gives_grid_value(sign: int, expected: str) -> None:
    study = run_study(lambda trial: 200 + sign * trial.suggest_int("width", 16, 128, step=16), 8)
    (note,) = study.sampler.notes(study)
    assert expected in note


def test_bound_note_omits_parameter_that_best_trial_did_not_use() -> None:
    def conditional_objective(trial: optuna.Trial) -> float:
        if trial.suggest_categorical("model", ["tree", "linear"]) == "tree":
            return 2 + trial.suggest_float("eta", 0.1, 1)
        return 1.0

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.enqueue_trial({"model": "linear"})
    study.enqueue_trial({"model": "tree"})
    study.optimize(conditional_objective, n_trials=8)
    assert study.best_trial.number == 0
    assert study.sampler.notes(study) == []


@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_study_without_features_has_no_notes(direction: str) -> None:
    def black_box_objective(trial: optuna.Trial) -> float:
        report(trial, 0.1, {})  # as for a decoupled weight decay
        return 3 + trial.suggest_float("x", 0, 1)

    with forbid_notes():
        run_study(lambda trial: 3 + trial.suggest_float("x", 0, 1), 7, direction=direction)
        assert len(run_study(black_box_objective, 7, direction=direction).trials) == 7


def test_search_converges_to_feasible_optimum() -> None:
    def constrained_objective(trial: optuna.Trial) -> float:
        x = trial.suggest_float("x", 0, 10)
        trial.set_constraint("x_max", x - 6)
        return 1 + min((x - 3) ** 2 + 2, (x - 8) ** 2)

    study = run_study(constrained_objective, 20)
    assert sum(trial.params["x"] > 6 for trial in study.trials) <= 6
    assert study.best_params["x"] == pytest.approx(3, abs=0.1)
