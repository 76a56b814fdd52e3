import json
import math
import pickle

import pytest

import tunereg
from support import train_model


def run_epochs(tuner: tunereg.OnlineTuner, count: int) -> list[dict[str, float]]:
    return [tuner.step(**train_model(tuner.params)) for _ in range(count)]


def test_generalization_gap_increases_strength() -> None:
    tuner = tunereg.OnlineTuner(["l2"])
    assert tuner.params == {"l2": 0}
    assert run_epochs(tuner, 5)[-1] == tuner.params
    assert tuner.params["l2"] > 0


def test_each_strength_scales_with_its_feature() -> None:
    tuner = tunereg.OnlineTuner({"small": 0, "large": 0})
    for _ in range(3):
        params = tuner.step(1.0, 0.5, {"large": 1000, "small": 1})
    assert params["small"] > 10 * params["large"] > 0


def test_diverged_epoch_keeps_strength() -> None:
    assert tunereg.OnlineTuner({"l2": 0.5}).step(math.nan, 1, {"l2": 1}) == {"l2": 0.5}


def test_misspelled_feature_is_rejected() -> None:
    with pytest.raises(ValueError, match="L2"):
        tunereg.OnlineTuner("l2").step(1, 0.5, {"L2": 1})


def test_restored_tuner_matches_original() -> None:
    tuner, loaded = tunereg.OnlineTuner("l2"), tunereg.OnlineTuner("l2")
    run_epochs(tuner, 3)
    loaded.load_state_dict(json.loads(json.dumps(tuner.state_dict())))
    pickled = pickle.loads(pickle.dumps(tuner))  # noqa: S301
    assert run_epochs(tuner, 3) == run_epochs(loaded, 3) == run_epochs(pickled, 3)
