"""The ask-and-tell interface."""

import operator
from pathlib import Path
from typing import Any, Self, SupportsFloat
lazy import os
lazy from collections.abc import Mapping

from tunereg import _journal
from tunereg._client import client
from tunereg._json import JsonObject, encode_result, normalize_object
from tunereg._notes import emit_notes
from tunereg._trial import Trial, decode_trial


class StaleTrialsError(RuntimeError):
    """The best saved trial was not reproduced, so the objective may have changed."""


class Tuner:
    """Proposes trials, and learns from their results. It is thread-safe.

    Args:
        params: For each name, a range such as "1e-6:1:log", "0:0.5" or "2:8:int", or
            categories: "adam,sgd", or a list of numbers, strings, bools and None.
        seed: The same seed and results give the same trials.
        path: A file to which each trial is appended. If it has trials, the search resumes:
            the best is proposed again, and has not ended until its result is reproduced.
        fresh: Rename an existing file to a backup, and start a new search.
        resume: Trust the saved trials, and repeat none.

    """

    def __init__(
        self,
        params: Mapping[str, str | list[Any]],
        *,
        seed: int = 0,
        path: str | os.PathLike[str] | None = None,
        fresh: bool = False,
        resume: bool = False,
    ) -> None:
        if fresh and resume:
            message = "fresh and resume are mutually exclusive"
            raise ValueError(message)
        for name, values in params.items():
            if not isinstance(values, str | list):
                message = (
                    f'params[{name!r}] must be a range such as "1e-6:1:log" or "2:8:int", '
                    f"or a list of choices, got {values!r:.80}"
                )
                raise TypeError(message)
        self._search = normalize_object({"params": dict(params), "seed": operator.index(seed)})
        self._path = None if path is None else Path(path).expanduser().absolute()
        self._emitted_notes: set[str] = set()
        # Both are keyed by trial number. A trial stays in _asked after it is told.
        self._asked: dict[int, JsonObject] = {}
        self._told: dict[int, JsonObject] = {}
        # The number of the best saved trial, until its result is reproduced.
        self._unverified_number: int | None = None
        # Set if the repetition gave another result, which ends the search.
        self._mismatch: str | None = None

        self._call_server()  # rejects invalid params before any file is touched
        if self._path is not None:
            if fresh:
                _journal.back_up_file(self._path)
            emit_notes(self._load_trials(self._path), self._emitted_notes)
            if not resume:
                self._unverified_number = self._get_best_number(self._call_server({"result": {}}))

    def ask(self) -> Trial:
        """Return the trial to train next. Any number of trials may be pending at once."""
        with client.lock:
            number = self._unverified_number
            if number is None or number in self._asked:
                pending = [asked for n, asked in self._asked.items() if n not in self._told]
                proposal = self._call_server({"ask": {"pending": pending}})
                number = self._get_next_number()
            else:
                proposal = self._told[number]
            self._asked[number] = {"params": proposal["params"], "origin": proposal["origin"]}
            return decode_trial(number, self._asked[number])

    def tell(
        self,
        trial: Trial,
        validation_loss: SupportsFloat,
        training_loss: SupportsFloat | None = None,
        features: Mapping[str, SupportsFloat] | None = None,
    ) -> None:
        """End a trial with its result. NaN or an infinity means that it diverged.

        Args:
            trial: A trial that `ask` returned.
            validation_loss: The loss to minimise.
            training_loss: The same loss on the training data, without any penalty.
            features: For each regularizer, by its parameter's name, the term that the
                parameter multiplies in the objective. Any other parameter is a black box.

        Raises:
            StaleTrialsError: `trial` repeats the best saved trial, with another result.

        """
        self._end_trial(trial, encode_result(validation_loss, training_loss, features))

    def fail(self, trial: Trial, reason: object = "failed") -> None:
        """End a trial that produced no model. `reason` may be a string or an exception."""
        self._end_trial(trial, {"failure": str(reason) or repr(reason)})

    def add(
        self,
        params: Mapping[str, Any],
        validation_loss: SupportsFloat,
        training_loss: SupportsFloat | None = None,
        features: Mapping[str, SupportsFloat] | None = None,
    ) -> None:
        """Add a run that the tuner did not propose. The result is as for `tell`."""
        run = {"params": normalize_object(dict(params)), "origin": "earlier"}
        result = encode_result(validation_loss, training_loss, features)
        with client.lock:
            notes = self._save_trial(self._get_next_number(), run | result)
        emit_notes(notes, self._emitted_notes)

    @property
    def best(self) -> Trial:
        """The trial with the minimum validation loss.

        Raises:
            ValueError: No trial has a finite result.
            StaleTrialsError: The best saved trial has not been reproduced.

        """
        with client.lock:
            reply = self._call_server({"result": {}})
            if self._unverified_number is not None:
                message = (
                    f"trial {self._unverified_number} of {self._path} has not been repeated: "
                    "ask for it and tell its result, or pass resume=True to trust the saved trials"
                )
                raise StaleTrialsError(message)
            number = self._get_best_number(reply)
        emit_notes(reply["notes"], self._emitted_notes)
        if number is None:
            message = f"none of the {len(self._told)} ended trials has a finite result"
            raise ValueError(message)
        return decode_trial(number, self._told[number])

    @property
    def notes(self) -> list[str]:
        """The current findings of the checks. Each is also emitted once as a warning."""
        return list(dict.fromkeys(self._call_server({"result": {}})["notes"]))

    @property
    def trials(self) -> list[Trial]:
        """The trials that have ended, in the order in which they ended."""
        with client.lock:
            return [decode_trial(n, told) for n, told in self._told.items() if self._has_ended(n)]

    @property
    def pending(self) -> list[Trial]:
        """The trials that `ask` has returned, and that have not ended."""
        with client.lock:
            return [
                decode_trial(n, asked) for n, asked in self._asked.items() if not self._has_ended(n)
            ]

    def close(self) -> None:
        """Stop the server process that all tuners share. Any later use restarts it."""
        client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Tuner of {self._search['params']}, with {len(self._told)} trials told>"

    def _call_server(
        self, *requests: JsonObject, new_trials: tuple[JsonObject, ...] = ()
    ) -> JsonObject:
        with client.lock:
            if self._mismatch is not None:
                raise StaleTrialsError(self._mismatch)
            trials = [*self._told.values(), *new_trials]
            return client.call(*requests, search=self._search | {"trials": trials})

    def _load_trials(self, path: Path) -> list[str]:
        """Tell the saved trials one by one, to locate an invalid one, and return the notes."""
        notes = []
        with client.lock:
            for number, record in _journal.load_records(path, self._search).items():
                try:
                    notes += self._call_server(new_trials=(record.trial,))["notes"]
                    decode_trial(number, record.trial)  # the server ignores values it does not use
                except (AttributeError, TypeError, ValueError) as error:
                    raise _journal.TrialFileError(path, record.line_number, str(error)) from error
                self._told[number] = record.trial
        return notes

    def _end_trial(self, trial: Trial, outcome: JsonObject) -> None:
        with client.lock:
            proposal = self._get_proposal(trial)
            if trial.number == self._unverified_number:
                self._verify_outcome(trial.number, outcome)
                return
            notes = self._save_trial(trial.number, proposal | outcome)
        emit_notes(notes, self._emitted_notes)

    def _save_trial(self, number: int, trial: JsonObject) -> list[str]:
        """Store a trial if the server accepts it, and return the notes."""
        notes: list[str] = self._call_server(new_trials=(trial,))["notes"]
        if self._path is not None:
            _journal.append_trial(self._path, self._search, number, trial)
        self._told[number] = trial
        return notes

    def _verify_outcome(self, number: int, outcome: JsonObject) -> None:
        saved = self._told[number]
        request = {"verify": {"saved": saved, "repeated": outcome}}
        if not self._call_server(request)["reproduced"]:
            expected = {key: saved[key] for key in saved if key not in ("params", "origin")}
            self._mismatch = (
                f"trial {number} of {self._path} was saved with {expected}, but now gives "
                f"{outcome}. If the objective or its data has changed, pass fresh=True to back up "
                "the file and start again. If training is only noisy, pass resume=True."
            )
            raise StaleTrialsError(self._mismatch)
        self._unverified_number = None

    def _has_ended(self, number: int) -> bool:
        return number in self._told and number != self._unverified_number

    def _get_best_number(self, reply: JsonObject) -> int | None:
        index: int | None = reply["best"]
        return None if index is None else list(self._told)[index]

    def _get_next_number(self) -> int:
        return max([-1, *self._asked, *self._told]) + 1

    def _get_proposal(self, trial: Trial) -> JsonObject:
        """Return the proposal of a pending trial, whose `params` may have gained or lost keys."""
        if self._has_ended(trial.number):
            message = f"trial {trial.number} has already ended"
            raise ValueError(message)
        asked = self._asked.get(trial.number)
        if asked is None or asked["params"] | trial.params != trial.params | asked["params"]:
            message = f"this tuner did not propose {trial.params}: use add() for such a run"
            raise ValueError(message)
        return asked
