"""Conversion of Optuna's distributions and their values to those of docs/protocol.md."""

import math
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

lazy from tunereg._json import JsonObject


class _NumericCodec:
    """Numbers, which the server receives unchanged."""

    def __init__(self, distribution: FloatDistribution | IntDistribution) -> None:
        self._low = distribution.low
        self._high = distribution.high
        self._type = int if isinstance(distribution, IntDistribution) else float
        self.default: float = distribution.low
        self.declaration = _declare_range(distribution)

    def decode_value(self, value: float) -> float:
        return self._type(value)

    def encode_value(self, value: float) -> float | None:
        """Return None for a value that is out of range."""
        if self._low <= value <= self._high:
            return self._type(value)
        # The last point of a grid may exceed high by a rounding error.
        return self._high if math.isclose(value, self._high) else None


def _declare_range(distribution: FloatDistribution | IntDistribution) -> str | JsonObject:
    text = f"{distribution.low}:{distribution.high}" + (":log" if distribution.log else "")
    match distribution:
        case FloatDistribution(step=None):
            return text
        case IntDistribution(step=1):
            return text + ":int"
    return {"min": distribution.low, "max": distribution.high, "step": distribution.step}


class _CategoricalCodec:
    """Choices, which the server identifies by their indices."""

    def __init__(self, distribution: CategoricalDistribution) -> None:
        self._distribution = distribution
        self.default = "0"
        self.declaration = ",".join(map(str, range(len(distribution.choices))))

    def decode_value(self, index: str) -> object:
        return self._distribution.choices[int(index)]

    def encode_value(self, value: Any) -> str | None:  # noqa: ANN401
        """Return None for a value that is not among the choices."""
        try:
            return str(int(self._distribution.to_internal_repr(value)))
        except ValueError:
            return None


def create_codec(distribution: BaseDistribution) -> _NumericCodec | _CategoricalCodec:
    """Return the converter of a distribution's values."""
    match distribution:
        case CategoricalDistribution():
            return _CategoricalCodec(distribution)
        case FloatDistribution() | IntDistribution():
            return _NumericCodec(distribution)
    message = f"unsupported distribution {distribution}"
    raise TypeError(message)
