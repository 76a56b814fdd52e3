import math
import shutil
from pathlib import Path

import pytest

import tunereg
from support import SPACE, run_trials
from tunereg import Trial

FIXTURES = Path(__file__).parent


@pytest.fixture
def path(tmp_path: Path) -> Path:
    return tmp_path / "runs" / "trials.jsonl"


def load_trials(path: Path, params: dict = SPACE) -> list[Trial]:
    return tunereg.Tuner(params, path=path, resume=True).trials


def test_format_1_loads_completely(tmp_path: Path) -> None:
    path = shutil.copy(FIXTURES / "format1.jsonl", tmp_path)
    tuner = tunereg.Tuner({"l2": "0.01:100:log", "size": [16, 32]}, path=path)
    tuner.tell(tuner.ask(), 0.31, 0.12, {"l2": 41})
    assert tuner.trials == [
        Trial(1, {"l2": 0.5, "size": 16}, "design", 0.31, 0.12, {"l2": 41}),
        Trial(0, {"l2": 7, "size": 32}, "random", failure="out of memory"),
        Trial(3, {"l2": 0.01, "size": 32}, "lp", math.inf),
    ]
    assert (tuner.best.number, tuner.ask().number) == (1, 4)


def test_format_1_loads_after_crash_and_seed_change(tmp_path: Path) -> None:
    path = shutil.copy(FIXTURES / "format1_interrupted.jsonl", tmp_path)
    with pytest.warns(tunereg.Note, match="line 3"):
        trials = load_trials(path, {"l2": "0.01:100:log", "norm": [None, "größe", True]})
    assert [(trial.number, trial.validation_loss, trial.failure) for trial in trials] == [
        (0, 0.5, None),
        (1, 0.4, None),
        (3, None, "MemoryError()"),
        (2, 0.25, None),
        (4, math.inf, None),
    ]
    assert (trials[1].origin, trials[1].features) == ("earlier", {"l2": 1.5})


def test_line_truncated_at_any_byte_is_skipped(path: Path) -> None:
    params = {"l2": "1e-9:1:log", "norm": [None, 'größe "\\', True]}
    tuner = tunereg.Tuner(params, path=path)
    tuner.add({"l2": 1e-7, "norm": None}, -0.5)
    line = path.read_bytes()
    path.write_bytes(b"".join(line[:length] + b"\n" for length in range(1, len(line))))
    with pytest.warns(tunereg.Note) as caught:
        assert load_trials(path, params) == tuner.trials
    assert len(caught) == len(line) - 2


@pytest.mark.filterwarnings("ignore::tunereg.Note")
@pytest.mark.parametrize(("length", "expected_count"), [(1, 4), (40, 4), (-1, 5)])
def test_append_after_truncated_line(path: Path, length: int, expected_count: int) -> None:
    run_trials(tunereg.Tuner(SPACE, path=path), 3)
    *complete, last = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(complete) + last[:length])
    resumed = run_trials(tunereg.Tuner(SPACE, path=path, resume=True), 2)
    assert len(resumed.trials) == expected_count
    assert load_trials(path) == resumed.trials


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"}}\n", b"}},\n"),
        (b"}}\n", b"}}x\n"),
        (b'"number": ', b'"number" '),
        (b'"number": 0', b'"number": "0"'),
        (b'"number": 0', b'"number": [0]'),
        (b'"format": 1', b'"format": 2'),
        (b'"trial": {"params"', b'"trial": {"values"'),
        (b'"search": {"params"', b'"search": {"values"'),
        (b'"origin": "random", ', b""),
        (b'"random"', b'"\xff"'),
        (b'"l2": 7.0, ', b""),
        (b'"l2": 7.0', b'"l2": "n/a"'),
        (b'"l2": 7.0', b'"l2": null'),
        (b'"size": [16, 32]', b'"width": [16, 32]'),
        (b', "failure": "out of memory"', b""),
        (b'"failure": "out of memory"', b'"validation_loss": "low"'),
        (b'"failure": "out of memory"', b'"validation_loss": null'),
        (b'"failure": "out of memory"', b'"validation_loss": 1, "training_loss": []'),
        (b'"failure": "out of memory"', b'"validation_loss": 1, "features": null'),
        (b'"failure": "out of memory"', b'"validation_loss": 1, "comment": ""'),
    ],
)
def test_malformed_line_is_error_with_location(tmp_path: Path, old: bytes, new: bytes) -> None:
    first, second, third = (FIXTURES / "format1.jsonl").read_bytes().splitlines(keepends=True)
    path = tmp_path / "trials.jsonl"
    path.write_bytes(first + second.replace(old, new) + third)
    with pytest.raises(tunereg.TrialFileError) as caught:
        tunereg.Tuner({"l2": "0.01:100:log", "size": [16, 32]}, path=path)
    assert (caught.value.path, caught.value.line_number) == (path, 2)
    assert str(caught.value).startswith(f"{path}, line 2: ")


@pytest.mark.parametrize("content", [b"l2,loss\n0.1,0.3\n", b'{"loss": 1}\n', b"[]", b"\x80\x04"])
def test_foreign_file_is_rejected_and_unchanged(tmp_path: Path, content: bytes) -> None:
    path = tmp_path / "other"
    path.write_bytes(content)
    with pytest.raises(tunereg.TrialFileError):
        tunereg.Tuner(SPACE, path=path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("line_ending", [b"\r\n\r\n", b"\r", b" \n\0\0"])
def test_bom_and_line_endings_are_ignored(path: Path, line_ending: bytes) -> None:
    saved = run_trials(tunereg.Tuner(SPACE, path=path), 3).trials
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", line_ending))
    assert load_trials(path) == saved


def test_two_tuners_on_one_file_lose_no_trial(path: Path) -> None:
    tuners = [tunereg.Tuner(SPACE, seed=seed, path=path) for seed in (0, 1)]
    for tuner in tuners * 3:
        run_trials(tuner, 1)
    assert len(load_trials(path)) == 6
