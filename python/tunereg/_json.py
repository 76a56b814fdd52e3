"""Encoding of values for the protocol and for a Tuner's file."""

import json
import math
from typing import Any, SupportsFloat
lazy from collections.abc import Mapping

type JsonObject = dict[str, Any]


def unwrap_scalar(value: Any) -> Any:  # noqa: ANN401
    """Return the Python value of a NumPy or PyTorch scalar, and any other value unchanged."""
    return value.item() if hasattr(value, "item") else value


def encode_line(value: object) -> bytes:
    """Return one line of JSON."""

    def encode_scalar(scalar: object) -> object:
        if getattr(scalar, "ndim", None) != 0:
            message = f"{scalar!r:.80} is not a number, a string, a bool or None"
            raise TypeError(message)
        return unwrap_scalar(scalar)

    return json.dumps(value, default=encode_scalar, allow_nan=False).encode() + b"\n"


def normalize_object(fields: JsonObject) -> JsonObject:
    """Return a deep copy of `fields` with the types that a JSON round trip gives."""
    normalized: JsonObject = json.loads(encode_line(fields))
    return normalized


def encode_number(name: str, value: SupportsFloat) -> float | str:
    """Return `value` as a float, or as a string if it is not finite."""
    try:
        number = float(unwrap_scalar(value))
    except (TypeError, ValueError, RuntimeError) as error:
        message = f"{name} must be a single number, got {value!r:.80}"
        raise TypeError(message) from error
    return number if math.isfinite(number) else str(number)


def encode_features(features: Mapping[str, SupportsFloat]) -> JsonObject:
    """Return the protocol's field `features`."""
    if not hasattr(features, "items"):
        message = f'features must be a dict such as {{"l2": 41.0}}, got {features!r:.80}'
        raise TypeError(message)
    return {
        str(name): encode_number(f"features[{name!r}]", value) for name, value in features.items()
    }


def encode_result(
    validation_loss: SupportsFloat,
    training_loss: SupportsFloat | None,
    features: Mapping[str, SupportsFloat] | None,
) -> JsonObject:
    """Return the protocol's fields for the arguments that are not None."""
    fields: JsonObject = {"validation_loss": encode_number("validation_loss", validation_loss)}
    if training_loss is not None:
        fields["training_loss"] = encode_number("training_loss", training_loss)
    if features is not None:
        fields["features"] = encode_features(features)
    return fields
