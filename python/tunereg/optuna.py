"""The tuner as an Optuna sampler."""

import secrets
import zlib
from typing import Any, SupportsFloat
lazy from collections.abc import Mapping, Sequence

from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import BaseTrial, FrozenTrial, TrialState
lazy from optuna.distributions import BaseDistribution
lazy from optuna.study import Study

from tunereg import _study
from tunereg._client import client
from tunereg._notes import emit_notes
lazy from tunereg._json import JsonObject

__all__ = ["Sampler", "report"]


def report(
    trial: BaseTrial, training_loss: SupportsFloat, features: Mapping[str, SupportsFloat]
) -> None:
    """Record `training_loss` and `features`, as in `Tuner.tell`. The last call wins."""
    trial.set_user_attr(_study.REPORT_KEY, _study.encode_report(training_loss, features))


class Sampler(BaseSampler):
    """Proposes the trials of a single-objective study, in which it stores all its state.

    Args:
        seed: The same seed and results give the same trials. By default it is random.

    """

    def __init__(self, seed: int | None = None) -> None:
        self._seed = secrets.randbits(32) if seed is None else int(seed)
        self._emitted_notes: set[str] = set()
        self._converter: _study.TrialConverter | None = None

    def infer_relative_search_space(
        self,
        study: Study,
        trial: FrozenTrial,  # noqa: ARG002
    ) -> dict[str, BaseDistribution]:
        """Return every parameter that has been seen, with its latest distribution."""
        self._raise_error_if_multi_objective(study)
        return _infer_space(_study.get_all_trials(study))

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Propose a value for every parameter, of which the objective may use only some."""
        self._raise_error_if_multi_objective(study)
        if not search_space:
            _study.save_proposal(study, trial, {}, "random")
            return {}

        # The next thread must see this proposal among the pending ones.
        with client.lock:
            trials = [
                other for other in _study.get_all_trials(study) if other.number != trial.number
            ]
            converter = self._get_converter(study, search_space)
            request = {"ask": {"pending": converter.encode_running_trials(trials)}}
            reply = client.call(request, search=self._encode_search(converter, trials))
            params = converter.decode_params(reply["params"])
            _study.save_proposal(study, trial, params, reply["origin"])
        emit_notes(reply["notes"], self._emitted_notes)
        return params

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:  # noqa: ANN401
        """Choose a parameter that is new, or whose range has just changed."""
        self._raise_error_if_multi_objective(study)
        # Workers that share a seed still draw different values, so none needs reseeding.
        seed = zlib.crc32(f"{self._seed} {trial.number} {param_name}".encode())
        if trial.number > 0:
            random_sampler = RandomSampler(seed)
            return random_sampler.sample_independent(study, trial, param_name, param_distribution)

        # The space is not known yet, but its centre is that of each parameter alone.
        converter = _study.TrialConverter({param_name: param_distribution}, study.direction)
        search = {"params": converter.params, "seed": seed, "trials": []}
        reply = client.call({"ask": {}}, search=search)
        _study.save_proposal(study, trial, {}, reply["origin"])
        return converter.decode_params(reply["params"])[param_name]

    def after_trial(
        self,
        study: Study,
        trial: FrozenTrial,
        state: TrialState,
        values: Sequence[float] | None,
    ) -> None:
        """Emit the notes of the checks, even if no other trial follows."""
        if state != TrialState.COMPLETE or values is None or len(values) != 1:
            return
        with client.lock:
            trials = _study.get_all_trials(study)
            converter = self._get_converter(study, _infer_space(trials))
            if not converter.params:
                return
            search = self._encode_search(converter, trials)
            search["trials"].append(converter.encode_complete_trial(trial, values[0]))
            notes = client.call(search=search)["notes"]
        emit_notes(notes + sorted(converter.notes), self._emitted_notes)

    def notes(self, study: Study) -> list[str]:
        """Return the notes of all checks, including that for a best value on a bound."""
        trials = _study.get_all_trials(study)
        converter = self._get_converter(study, _infer_space(trials))
        if not converter.params:
            return []
        reply = client.call({"result": {}}, search=self._encode_search(converter, trials))
        return list(dict.fromkeys(reply["notes"] + sorted(converter.notes)))

    def close(self) -> None:
        """Stop the server process that all samplers share. Any later use restarts it."""
        client.close()

    def _get_converter(
        self, study: Study, space: dict[str, BaseDistribution]
    ) -> _study.TrialConverter:
        cached = self._converter
        if cached is None or (cached.space, cached.direction) != (space, study.direction):
            cached = self._converter = _study.TrialConverter(dict(space), study.direction)
        return cached

    def _encode_search(
        self, converter: _study.TrialConverter, trials: list[FrozenTrial]
    ) -> JsonObject:
        finished = converter.encode_finished_trials(trials)
        return {"params": converter.params, "seed": self._seed, "trials": finished}


def _infer_space(trials: list[FrozenTrial]) -> dict[str, BaseDistribution]:
    space = {**trial.distributions for trial in trials}
    return {name: space[name] for name in sorted(space) if not space[name].single()}
