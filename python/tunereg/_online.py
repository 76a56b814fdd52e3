"""Tuning within one training."""

from collections.abc import Iterable, Mapping
from typing import Self, SupportsFloat

from tunereg._client import client
from tunereg._json import JsonObject, encode_number, encode_result


class OnlineTuner:
    """Sets the strengths of regularizers after each epoch of one training.

    Args:
        params: The names of the strengths, which start at 0, or a dict of initial values.

    """

    def __init__(self, params: str | Iterable[str] | Mapping[str, SupportsFloat]) -> None:
        names = [params] if isinstance(params, str) else params
        initial = params if isinstance(params, Mapping) else dict.fromkeys(names, 0.0)
        strengths = {name: encode_number(name, value) for name, value in initial.items()}
        self._state: JsonObject = {"lambda": strengths}

    @property
    def params(self) -> dict[str, float]:
        """The strengths to train the next epoch with."""
        return {name: float(value) for name, value in self._state["lambda"].items()}

    def step(
        self,
        validation_loss: SupportsFloat,
        training_loss: SupportsFloat,
        features: Mapping[str, SupportsFloat],
    ) -> dict[str, float]:
        """Take the current losses and features, as in `Tuner.tell`, and return `params`."""
        result = encode_result(validation_loss, training_loss, features)
        reply = client.call({"adjust": self._state | result})
        self._state = {"lambda": reply["lambda"], "state": reply["state"]}
        return self.params

    def state_dict(self) -> JsonObject:
        """Return JSON-serializable state to save with a checkpoint."""
        return dict(self._state)

    def load_state_dict(self, state: JsonObject) -> None:
        """Restore the state that `state_dict` returned."""
        self._state = dict(state)

    def close(self) -> None:
        """Stop the server process that all tuners share. Any later use restarts it."""
        client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
