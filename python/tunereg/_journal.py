"""The file in which a Tuner saves its trials. docs/python.md specifies the format."""

import itertools
import json
import os
import re
from typing import NamedTuple
lazy from pathlib import Path

from tunereg._json import JsonObject, encode_line
from tunereg._notes import emit_notes

FORMAT_VERSION = 1

_LINE_PREFIX = '{"format": '
# An unterminated string, or the beginning of a number, a literal or an escape sequence.
_PARTIAL_TOKEN = re.compile(r'"(?:\\.|[^"\\])*\\?|[\w.+\\-]*')


class TrialFileError(ValueError):
    """A line of a Tuner's file is malformed, or belongs to another search."""

    def __init__(self, path: Path, line_number: int, reason: str) -> None:
        super().__init__(path, line_number, reason)
        self.path = path
        self.line_number = line_number
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}, line {self.line_number}: {self.reason}"


class Record(NamedTuple):
    """A saved trial."""

    line_number: int
    trial: JsonObject


def append_trial(path: Path, search: JsonObject, number: int, trial: JsonObject) -> None:
    """Append a trial of `search` to the file, and sync it to disk."""
    line = encode_line(
        {"format": FORMAT_VERSION, "number": number, "trial": trial, "search": search}
    )
    with path.open("a+b") as file:
        if file.tell() > 0:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # a crash truncated the last line
                line = b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def back_up_file(path: Path) -> None:
    """Rename a non-empty file to the first unused name STEM.old-N.SUFFIX."""
    if path.is_file() and path.stat().st_size > 0:
        backups = (path.with_stem(f"{path.stem}.old-{n}") for n in itertools.count(1))
        path.rename(next(backup for backup in backups if not backup.exists()))


def load_records(path: Path, search: JsonObject) -> dict[int, Record]:
    """Return the saved trials by number, in file order. Creates the file if it is missing.

    A trial of a search with other ranges or another seed gets the origin "earlier".
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    path.open("ab").close()  # so that an unwritable file fails before any training
    records: dict[int, Record] = {}
    for line_number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            text = line.decode("utf-8-sig").strip("\0 \t")  # a power failure can leave NULs
            if not text:
                continue
            number, trial = _parse_line(text, search)
        except json.JSONDecodeError as error:
            if not _is_truncated(error):
                reason = f"invalid JSON at column {error.colno}: {error.msg}"
                raise TrialFileError(path, line_number, reason) from error
            emit_notes([f"{path}, line {line_number}: skipped a truncated trial."], set())
            continue
        except ValueError as error:
            raise TrialFileError(path, line_number, str(error)) from error
        if number in records and records[number].trial != trial:  # two tuners shared the file
            number = max(records) + 1
        records[number] = Record(line_number, trial)
    return records


def _is_truncated(error: json.JSONDecodeError) -> bool:
    """Report whether the line is a prefix of a valid one, as a crash during a write leaves."""
    has_prefix = _LINE_PREFIX.startswith(error.doc[: len(_LINE_PREFIX)])
    return (
        has_prefix
        and error.msg != "Extra data"
        and _PARTIAL_TOKEN.fullmatch(error.doc, error.pos) is not None
    )


def _parse_line(text: str, search: JsonObject) -> tuple[int, JsonObject]:
    """Return a line's number and trial. The server validates the trial's values."""
    match json.loads(text, parse_constant=str):
        case {"format": int(version)} if version > FORMAT_VERSION:
            message = f"format {version} requires a later release of tunereg"
        case {"search": {"params": dict(params)}} if params.keys() != search["params"].keys():
            message = f"the trial has the parameters {sorted(params)}: choose another path"
        case {
            "format": 1,
            "number": int(number),
            "trial": {"params": dict(), "origin": str()} as trial,
            "search": {"params": dict()} as saved_search,
        } if trial.keys() & {"validation_loss", "failure"}:
            _check_numeric_params(trial, saved_search["params"])
            return number, trial if saved_search == search else trial | {"origin": "earlier"}
        case _:
            message = (
                "expected format 1, an integer number, a search with params, "
                "and a trial with params, origin, and validation_loss or failure"
            )
    raise ValueError(message)


def _check_numeric_params(trial: JsonObject, declarations: JsonObject) -> None:
    """Reject a proposed non-number, which the server would only ignore as out of range."""
    if trial["origin"] == "earlier":  # Tuner.add accepts any value
        return
    for name, value in trial["params"].items():
        declaration = declarations.get(name)
        is_range = isinstance(declaration, str) and "," not in declaration
        if is_range and type(value) not in (int, float):
            message = f"params[{name!r}] must be a number, got {value!r:.80}"
            raise ValueError(message)
