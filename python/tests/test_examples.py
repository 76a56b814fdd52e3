import re
import runpy
from pathlib import Path

import pytest

from support import ROOT

CODE_BLOCKS = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text())
SCRIPTS = sorted((ROOT / "examples").glob("*.py"))

pytestmark = pytest.mark.filterwarnings("error::FutureWarning")


def test_docs_have_code_blocks() -> None:
    assert len(CODE_BLOCKS) >= 5


@pytest.mark.filterwarnings("error::tunereg.Note")
@pytest.mark.parametrize("code", CODE_BLOCKS, ids=range(len(CODE_BLOCKS)))
def test_code_block_prints_params_on_each_run(
    code: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text(code)
    runpy.run_path("example.py")
    output = capsys.readouterr().out
    assert output.startswith("{'")
    if "path=" in code:
        runpy.run_path("example.py")
        assert capsys.readouterr().out == output


@pytest.mark.filterwarnings("ignore::tunereg.Note")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_prints_result(
    script: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str]
) -> None:
    # Only the command-line trainer reads its argument.
    monkeypatch.setattr("sys.argv", [str(script), "1"])
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(r"""\{['"]\w+['"]: \d""", capsys.readouterr().out)
