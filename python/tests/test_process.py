import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import optuna
import pytest

import tunereg
from support import SPACE, run_trials, train_model
from tunereg.optuna import Sampler

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


def list_servers(parent: int) -> set[int]:
    """Return the child processes of `parent` that run the server, including zombies."""
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return {int(pid) for pid in children if "tunereg" in Path(f"/proc/{pid}/comm").read_text()}


def start_tuner() -> tuple[tunereg.Tuner, int]:
    tuner = run_trials(tunereg.Tuner(SPACE), 3)
    (server,) = list_servers(os.getpid())
    return tuner, server


def wait_for_exit(pid: int) -> bool:
    for _ in range(1000):
        try:
            if ") Z " in Path(f"/proc/{pid}/stat").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def start_script(code: str, *arguments: Path) -> subprocess.Popen[str]:
    """Start a script with a tuner, in a process group of its own."""
    script = f"""
import os, signal, sys, time, tunereg
from support import SPACE, run_trials
tuner = run_trials(tunereg.Tuner(SPACE, path=(sys.argv[1:] or [None])[0]), 3)
{code}"""
    return subprocess.Popen(
        [sys.executable, "-B", "-W", "error::ResourceWarning", "-c", script, *arguments],
        cwd=Path(__file__).parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def test_close_stops_server_and_tuner_restarts_it() -> None:
    tuner, server = start_tuner()
    with tuner:
        pass
    assert server not in list_servers(os.getpid())
    assert run_trials(tuner, 3).trials == run_trials(tunereg.Tuner(SPACE), 6).trials


def test_live_tuners_and_studies_share_one_server() -> None:
    start_tuner()
    descriptor_count = len(list(Path("/proc/self/fd").iterdir()))
    tuners = [run_trials(tunereg.Tuner(SPACE), 1) for _ in range(3)]
    studies = [optuna.create_study(sampler=Sampler()) for _ in tuners]
    for study in studies:
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=2)
    assert len(list_servers(os.getpid())) == 1
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptor_count


def test_killed_server_is_restarted() -> None:
    tuner, server = start_tuner()
    os.kill(server, signal.SIGKILL)
    assert run_trials(tuner, 3).trials == run_trials(tunereg.Tuner(SPACE), 6).trials


def test_server_exits_with_python() -> None:
    with start_script("print(flush=True); input()") as python:
        python.stdout.readline()
        (server,) = list_servers(python.pid)
        assert python.communicate("\n") == ("", "")
    assert wait_for_exit(server)


def test_sigkill_leaves_no_server_and_loses_no_trial(tmp_path: Path) -> None:
    # The forked child, like a DataLoader's worker, outlives its parent.
    code = "if os.fork() == 0: print(flush=True)\nsys.stdin.read()"
    with start_script(code, tmp_path / "trials") as python:
        python.stdout.readline()
        (server,) = list_servers(python.pid)
        python.kill()
        assert wait_for_exit(server)
    assert len(tunereg.Tuner(SPACE, path=tmp_path / "trials", resume=True).trials) == 3


def test_forked_child_starts_own_server() -> None:
    code = "child = os.fork()\nchild and os.wait()\nprint(run_trials(tuner, 3).trials)"
    with start_script(code) as python:
        output, errors = python.communicate()
    assert (output, errors) == (f"{run_trials(tunereg.Tuner(SPACE), 6).trials}\n" * 2, "")


def test_sigint_to_group_does_not_reach_server() -> None:
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
try: print(flush=True); time.sleep(60)
except KeyboardInterrupt: print(len(run_trials(tuner, 1).trials), flush=True); input()
"""
    with start_script(code) as python:
        python.stdout.readline()
        before = list_servers(python.pid)
        os.killpg(python.pid, signal.SIGINT)
        assert python.stdout.readline() == "4\n"
        assert list_servers(python.pid) == before
        python.communicate("\n")


def test_random_interrupts_change_no_trial(tmp_path: Path) -> None:
    expected = run_trials(tunereg.Tuner(SPACE), 15).trials
    tuner = tunereg.Tuner(SPACE, path=tmp_path / "trials")
    generator = random.Random(0)  # noqa: S311
    interrupt_count = 0
    previous_handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        while len(tuner.trials) < len(expected):
            try:
                signal.setitimer(signal.ITIMER_REAL, 10 ** generator.uniform(-5, -1))
                trial = tuner.pending[0] if tuner.pending else tuner.ask()
                tuner.tell(trial, **train_model(trial.params))
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                interrupt_count += 1
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
    assert interrupt_count > 0
    assert (
        tuner.trials
        == tunereg.Tuner(SPACE, path=tmp_path / "trials", resume=True).trials
        == expected
    )


def test_import_requires_only_standard_library() -> None:
    code = "import sys; old = set(sys.modules); import tunereg; print(*set(sys.modules) - old)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"tunereg"}
