"""The server's notes, as warnings."""

import os
import warnings
from pathlib import Path
lazy from collections.abc import Iterable

_PACKAGE_PREFIX = f"{Path(__file__).parent}{os.sep}"


class Note(UserWarning):
    """A sign that the reported losses or features are wrong, or that a range is too narrow."""


def emit_notes(notes: Iterable[str], emitted: set[str]) -> None:
    """Warn of each note that is not yet in `emitted`, at the caller of this package."""
    for note in notes:
        if note not in emitted:
            emitted.add(note)
            warnings.warn(note, Note, skip_file_prefixes=(_PACKAGE_PREFIX,))
