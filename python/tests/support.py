"""A synthetic trainer, and assertions on features."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tunereg

ROOT = Path(__file__).parents[2]
SPACE = {"l2": "0.01:100:log", "depth": "2:8:int", "optimizer": "adam,sgd"}


def train_model(params: Mapping[str, Any]) -> dict[str, Any]:
    """Minimise (w - 1)² + l2·w², where the best w is 1/3, at l2 = 2."""
    weight = 1 / (1 + params["l2"])
    black_box_loss = 0.01 * abs(params.get("depth", 3) - 3) + 0.02 * (
        params.get("optimizer") == "sgd"
    )
    return {
        "validation_loss": 1.5 * (weight - 1 / 3) ** 2 + 1.2 + black_box_loss,
        "training_loss": (weight - 1) ** 2 + 0.1,
        "features": {"l2": weight**2},
    }


def run_trials(
    tuner: tunereg.Tuner, trial_count: int, trainer: Callable[..., Any] = train_model
) -> tunereg.Tuner:
    for _ in range(trial_count):
        trial = tuner.ask()
        tuner.tell(trial, **trainer(trial.params))
    return tuner


@contextmanager
def forbid_notes() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("error", tunereg.Note)
        yield


def generate_strengths(low: float, high: float, count: int = 9) -> list[float]:
    return [low * math.pow(high / low, i / (count - 1)) for i in range(count)]


type Runs = Sequence[tuple[Mapping[str, float], tunereg.Observation]]


def compute_excess(runs: Runs, factor: float = 1) -> float:
    """Return the maximum relative excess of a run's L̂ + λ·q over another's at the same λ."""

    def compute_objective(params: Mapping[str, float], model: tunereg.Observation) -> float:
        assert model["features"].keys() == params.keys()
        penalty = sum(params[name] * model["features"][name] for name in params)
        return model["training_loss"] + factor * penalty

    return max(
        compute_objective(params, own) / compute_objective(params, other) - 1
        for params, own in runs
        for _, other in runs
    )


def assert_valid_features(runs: Runs, tolerance: float = 1e-4) -> None:
    """Assert that the features pass the check, and fail it when halved or doubled."""
    assert compute_excess(runs) < tolerance
    assert min(compute_excess(runs, 0.5), compute_excess(runs, 2)) > 10 * tolerance
