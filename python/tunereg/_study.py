"""Conversion of an Optuna study to the objects of docs/protocol.md."""

from typing import Any, SupportsFloat
lazy from collections.abc import Mapping

from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial, TrialState
lazy from optuna.distributions import BaseDistribution

from tunereg._distributions import create_codec
from tunereg._json import JsonObject, encode_features, encode_number

# Studies persist these two keys, so their meaning must not change.
REPORT_KEY = "tunereg"
"""The user attribute that holds `training_loss` and `features`."""
PROPOSAL_KEY = "tunereg:proposal"
"""The system attribute that holds `params` and `origin`."""

_NOT_A_LOSS_NOTE = (
    "The objective is maximised, but is not a negated loss, so its features are "
    "not used and every parameter is tuned as a black box."
)


def get_all_trials(study: Study) -> list[FrozenTrial]:
    """Return the trials of every bracket. Hyperband shows a sampler only the current one."""
    return study._storage.get_all_trials(study._study_id, deepcopy=False)  # noqa: SLF001


def save_proposal(study: Study, trial: FrozenTrial, params: dict[str, Any], origin: str) -> None:
    """Store a proposal, for other workers and for the parameters that the objective skips."""
    proposal: JsonObject = {"params": params, "origin": origin}
    study._storage.set_trial_system_attr(trial._trial_id, PROPOSAL_KEY, proposal)  # noqa: SLF001


def encode_report(
    training_loss: SupportsFloat, features: Mapping[str, SupportsFloat]
) -> JsonObject:
    """Return the value of the user attribute REPORT_KEY."""
    return {
        "training_loss": encode_number("training_loss", training_loss),
        "features": encode_features(features),
    }


class TrialConverter:
    """Converts the trials of a study, for a search in one space."""

    def __init__(self, space: dict[str, BaseDistribution], direction: StudyDirection) -> None:
        self.space = space
        self.direction = direction
        self._codecs = {name: create_codec(distribution) for name, distribution in space.items()}
        self._sign = -1 if direction == StudyDirection.MAXIMIZE else 1
        self.params = {name: codec.declaration for name, codec in self._codecs.items()}
        self.notes: set[str] = set()
        # A finished trial is immutable, so each is converted once.
        self._cache: dict[tuple[object, int], JsonObject] = {}

    def decode_params(self, params: JsonObject) -> dict[str, Any]:
        """Return the values that the server proposed, in Optuna's representation."""
        return {name: codec.decode_value(params[name]) for name, codec in self._codecs.items()}

    def encode_running_trials(self, trials: list[FrozenTrial]) -> list[JsonObject]:
        """Return the proposals of the running trials."""
        running = [trial for trial in trials if trial.state == TrialState.RUNNING]
        return [
            self._encode_proposal(trial)
            for trial in running
            if trial.params or PROPOSAL_KEY in trial.system_attrs
        ]

    def encode_finished_trials(self, trials: list[FrozenTrial]) -> list[JsonObject]:
        """Return the finished trials, in order of completion."""
        finished = {
            (trial.datetime_complete, trial.number): trial
            for trial in trials
            if trial.state.is_finished() and trial.params
        }
        for key in finished.keys() - self._cache.keys():
            self._cache[key] = self._encode_finished_trial(finished[key])
        return [self._cache[key] for key in sorted(finished)]

    def encode_complete_trial(self, trial: FrozenTrial, value: float) -> JsonObject:
        """Return a trial whose objective has returned `value`."""
        fields = self._encode_proposal(trial)
        if any(violation > 0 for violation in trial.constraints.values()):
            return fields | {"failure": "INFEASIBLE"}
        loss = self._sign * value
        fields["validation_loss"] = encode_number("the objective value", loss)
        fields["unused"] = [name for name in self.space if name not in trial.params]
        return fields | self._read_report(trial, loss)

    def _read_report(self, trial: FrozenTrial, loss: float) -> JsonObject:
        if REPORT_KEY not in trial.user_attrs:
            return {}
        try:
            report = encode_report(**trial.user_attrs[REPORT_KEY])
        except TypeError:
            # A finished trial cannot be corrected, so an error would block the study forever.
            self.notes.add(
                f"Trial {trial.number} has no valid training_loss and features in its user "
                f"attribute {REPORT_KEY!r}, so only its value is used."
            )
            return {}
        # Features explain the gap between two losses, which is undefined for a score.
        if self._sign < 0 and loss < 0:
            if report["features"]:
                self.notes.add(_NOT_A_LOSS_NOTE)
            return {}
        # The feature of a parameter that is fixed in this study is not a misspelling.
        features = {
            name: feature
            for name, feature in report["features"].items()
            if name in self.space or name not in trial.params
        }
        return report | {"features": features}

    def _encode_finished_trial(self, trial: FrozenTrial) -> JsonObject:
        if trial.state == TrialState.COMPLETE and trial.value is not None:
            return self.encode_complete_trial(trial, trial.value)
        # A pruned trial's last loss is that of a partly trained model, and is not comparable.
        return self._encode_proposal(trial) | {"failure": trial.state.name}

    def _encode_proposal(self, trial: FrozenTrial) -> JsonObject:
        """Give each parameter that `trial` did not use the value that was proposed for it."""
        proposal = trial.system_attrs.get(PROPOSAL_KEY, {"params": {}, "origin": "earlier"})
        params = {}
        for name, codec in self._codecs.items():
            if name in trial.params:
                params[name] = codec.encode_value(trial.params[name])
                continue
            proposed = proposal["params"]
            value = codec.encode_value(proposed[name]) if name in proposed else None
            params[name] = codec.default if value is None else value
        return {"params": params, "origin": proposal["origin"]}
