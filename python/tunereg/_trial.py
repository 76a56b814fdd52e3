"""The public representation of a trial."""

import copy
from dataclasses import dataclass, field
from typing import Any

lazy from tunereg._json import JsonObject


@dataclass(frozen=True)
class Trial:
    """One training. The trials of `Tuner.trials` and `Tuner.best` have their results."""

    number: int
    """Counts from 0, in the order of asking. It is unchanged when a search is resumed."""
    params: dict[str, Any]
    """The value of each parameter."""
    origin: str
    """The rule that proposed it, such as "lp". It is "earlier" for an imported run."""
    validation_loss: float | None = None
    training_loss: float | None = None
    features: dict[str, float] = field(default_factory=dict)
    failure: str | None = None
    """The reason given to `Tuner.fail`, if the trial failed."""


def decode_trial(number: int, fields: JsonObject) -> Trial:
    """Return a Trial that shares no mutable state with `fields`."""

    def decode_loss(name: str) -> float | None:
        return float(fields[name]) if name in fields else None

    return Trial(
        number=number,
        params=copy.deepcopy(fields["params"]),
        origin=fields["origin"],
        validation_loss=decode_loss("validation_loss"),
        training_loss=decode_loss("training_loss"),
        features={name: float(value) for name, value in fields.get("features", {}).items()},
        failure=fields.get("failure"),
    )
