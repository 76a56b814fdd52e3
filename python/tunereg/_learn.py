"""LearnLinReg on existing runs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from tunereg._client import client
from tunereg._json import JsonObject, unwrap_scalar
from tunereg._notes import emit_notes
from tunereg._trial import Trial


class DataFrame(Protocol):
    """A data frame of pandas, Polars or a compatible library."""

    @property
    def columns(self) -> Iterable[Any]: ...

    def __getitem__(self, name: Any, /) -> Any: ...  # noqa: ANN401


@dataclass(frozen=True)
class Learned:
    """A bound on the validation loss of every run: (training loss + λ·features) / alpha."""

    params: dict[str, float]
    """The learned λ."""
    next_params: dict[str, float]
    """The λ to train next. It is `params`, unless the advice calls for another."""
    alpha: float
    total_slack: float
    selected: int
    """The index of the run that minimises the bound."""
    advice: list[str]
    """What the runs do not determine, and which run to add."""


def learn(
    runs: Iterable[Mapping[str, Any] | Trial] | DataFrame,
    *,
    columns: str | Iterable[str] = (),
    validation_loss: str = "validation_loss",
    training_loss: str = "training_loss",
    bounds: Mapping[str, str | tuple[float, float]] | None = None,
) -> Learned:
    """Learn λ from models that are already trained.

    Args:
        runs: A data frame, or a list of dicts or trials. Each run has both losses, and each
            feature either as a column or in a dict under "features".
        columns: The features, if there are other columns besides them and the losses.
        validation_loss: The name of that column.
        training_loss: The name of that column.
        bounds: Limits on each λ, as "0.1:100" or (0.1, 100). The default is 0 to infinity.

    """
    records = _list_records(runs)
    column_names = [columns] if isinstance(columns, str) else list(columns)
    request = {
        "rows": [_encode_row(run, validation_loss, training_loss) for run in records],
        "columns": column_names or _list_feature_names(records),
        "validation_loss": validation_loss,
        "training_loss": training_loss,
        "bounds": {name: _format_bounds(limits) for name, limits in (bounds or {}).items()},
    }
    reply = client.call({"learn": request})
    advice = reply.get("advice", [])
    emit_notes(reply["notes"] + advice, emitted=set())
    return Learned(
        params={name: float(value) for name, value in reply["lambda"].items()},
        next_params={name: float(value) for name, value in reply["next_lambda"].items()},
        alpha=float(reply["alpha"]),
        total_slack=float(reply["total_slack"]),
        selected=reply["selected_row"] - 1,
        advice=advice,
    )


def _format_bounds(limits: str | tuple[float, float]) -> str:
    if isinstance(limits, str):
        return limits
    return ":".join(str(unwrap_scalar(limit)) for limit in limits)


def _list_records(runs: Any) -> list[Mapping[str, Any]]:  # noqa: ANN401
    if hasattr(runs, "columns") or isinstance(runs, Mapping):
        names = list(getattr(runs, "columns", runs))
        rows = zip(*(runs[name] for name in names), strict=True)
        return [dict(zip(names, row, strict=True)) for row in rows]
    records = [vars(run) if isinstance(run, Trial) else run for run in runs]
    if not all(isinstance(record, Mapping) for record in records):
        message = f"runs must be a data frame, or a list of dicts or trials, got {runs!r:.80}"
        raise TypeError(message)
    return records


def _list_feature_names(records: list[Mapping[str, Any]]) -> list[str]:
    """Return the keys under "features", which are features even if named like `reg_lambda`."""
    nested = [run["features"] for run in records if isinstance(run.get("features"), Mapping)]
    return sorted({str(name) for features in nested for name in features})


def _encode_row(run: Mapping[str, Any], *losses: str) -> JsonObject:
    """Return a run's cells as text, which can hold NaN, dates and a library's missing value."""
    if isinstance(run.get("features"), Mapping):
        run = {**run["features"], **{name: run[name] for name in losses if name in run}}
    return {
        str(name): str(unwrap_scalar(cell) if _is_scalar(cell) else cell)
        for name, cell in run.items()
    }


def _is_scalar(cell: object) -> bool:
    return all(length == 1 for length in getattr(cell, "shape", ()))
