"""The training loss and the features of a trained model."""

from typing import NamedTuple, TypedDict
lazy from collections.abc import Iterable


class Observation(TypedDict):
    """The keyword arguments that describe a training, for `tell`, `step` and `report`."""

    training_loss: float
    features: dict[str, float]


class Penalty(NamedTuple):
    """The term `strength` * `feature` of a training objective."""

    name: str | None
    """The parameter that sets `strength`, or None if it is fixed."""
    strength: float
    feature: float


def build_observation(loss: float, penalties: Iterable[Penalty]) -> Observation:
    """Return the tuned penalties as features, and add the fixed ones to `loss`."""
    features: dict[str, float] = {}
    for penalty in penalties:
        if penalty.name is None:
            loss += penalty.strength * penalty.feature
        else:
            features[penalty.name] = features.get(penalty.name, 0) + penalty.feature
    return Observation(training_loss=loss, features=features)
