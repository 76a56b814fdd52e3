"""The client of tunereg-serve, a child process that implements docs/protocol.md."""

import io
import json
import os
import sys
import threading
import weakref
from pathlib import Path
from typing import cast
lazy import subprocess

from tunereg._json import JsonObject, encode_line

_EXECUTABLE = Path(__file__).with_name(
    "tunereg-serve.exe" if sys.platform == "win32" else "tunereg-serve"
)


class _ServerProcess:
    """A running server. It exits when its stdin closes, even if Python is killed."""

    def __init__(self) -> None:
        # A new session keeps Ctrl-C and a notebook's interrupt from reaching it.
        self._child = subprocess.Popen(  # noqa: S603
            [_EXECUTABLE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._stdin = cast("io.FileIO", self._child.stdin)
        self._stdout = cast("io.FileIO", self._child.stdout)
        self._reader = io.BufferedReader(self._stdout)
        self.finalizer = weakref.finalize(self, _kill_process, self._child)

    def send_request(self, request: bytes) -> bytes:
        unsent = memoryview(request)
        while unsent:
            unsent = unsent[self._stdin.write(unsent) :]
        reply = self._reader.readline()
        if not reply.endswith(b"\n"):
            message = f"{_EXECUTABLE.name} exited with status {self._child.wait()}"
            raise ChildProcessError(message)
        return reply

    def detach(self) -> None:
        """Close a forked child's copies of the pipes, so that EOF follows the parent's exit."""
        self.finalizer.detach()
        self._child.returncode = 0
        self._stdin.close()
        self._stdout.close()


def _kill_process(child: subprocess.Popen[bytes]) -> None:
    with child:  # closes the pipes, and waits
        child.kill()


class _Client:
    """Sends requests, and starts the server on demand.

    Each call passes the complete state of its search. So one process serves every tuner,
    and can be replaced after an interrupt, a crash or a fork.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._process: _ServerProcess | None = None
        # The server's current search, as the fields of a start request.
        self._search: JsonObject | None = None
        # Stays true if an exception occurs between a request and the update of _search.
        self._needs_restart = False

    def call(self, *requests: JsonObject, search: JsonObject | None = None) -> JsonObject:
        """Load `search` into the server, if it is given, and send `requests`.

        Returns the last reply, with the notes of all. Raises ValueError for an error reply.
        """
        with self.lock:
            try:
                return self._send_requests(requests, search)
            except OSError:  # the server may have been killed
                return self._send_requests(requests, search)

    def close(self) -> None:
        """Stop the server, if it is running."""
        with self.lock:
            self._needs_restart = True
            if self._process is not None:
                self._process.finalizer()

    def reset_after_fork(self) -> None:
        """Leave the server to the parent process."""
        self.lock = threading.RLock()  # the thread that held it does not exist here
        self._needs_restart = True
        if self._process is not None:
            self._process.detach()

    def _send_requests(
        self, requests: tuple[JsonObject, ...], search: JsonObject | None
    ) -> JsonObject:
        if self._needs_restart or self._process is None or not self._process.finalizer.alive:
            self.close()
            self._search = None
            self._process = _ServerProcess()
        if search:
            requests = (*self._build_sync_requests(search), *requests)

        self._needs_restart = True
        reply: JsonObject = {}
        notes = []
        for request in requests:
            reply = json.loads(self._process.send_request(encode_line(request)))
            if "error" in reply:
                # A rejected request changes nothing, but those before it have.
                self._needs_restart = request is not requests[0]
                raise ValueError(reply["error"])
            notes += reply.get("notes", [])
        self._search = search or self._search
        self._needs_restart = False
        return reply | {"notes": notes}

    def _build_sync_requests(self, search: JsonObject) -> list[JsonObject]:
        """Return the requests that make `search` the server's current search."""
        current = self._search
        # Equality would confuse two tuners whose choices are [0, 1] and [False, True].
        if current is not None and current["params"] is search["params"]:
            told_count = len(current["trials"])
            if current == search | {"trials": search["trials"][:told_count]}:
                return [{"tell": trial} for trial in search["trials"][told_count:]]
        return [{"start": search}]


client = _Client()

if sys.platform != "win32":
    os.register_at_fork(after_in_child=client.reset_after_fork)
