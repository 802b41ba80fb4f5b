"""Runs the examples of the README and of docs/, each page in order, in a directory that contains only circuits/.

A `pycon` block is a doctest. In a `console` block, the text after a `$ ` line must match the output of the command,
with or without standard error, and `...` matches anything. If no text follows, the command must succeed.
A `text file=NAME` block is written to the file NAME.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from mplogic.base import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
SKIPPED_COMMANDS = ("pip ", "pytest", "git ", "python -m benchmarks", "python -m pytest", "python -m venv", ".ci/run")

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@for_each_page
def test_the_examples_do_what_the_page_says(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "circuits", tmp_path / "circuits")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    text, names = page.read_text(encoding="utf-8"), {}
    for block in re.finditer(r"^```(pycon|console|text file=\S+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if block[1].startswith("text"):
            Path(block[1].removeprefix("text file=")).write_text(block[2], encoding="utf-8")
        elif block[1] == "console":
            for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block[2], re.MULTILINE):
                check_command(command, expected)
        elif "onnxruntime" not in block[2] or find_spec("onnxruntime"):  # it has no build for Python 3.15
            line = text.count("\n", 0, block.start(2))
            test = doctest.DocTestParser().get_doctest(block[2], names, page.name, str(page), line)
            report = []
            failed, _ = doctest.DocTestRunner(optionflags=FLAGS).run(test, out=report.append, clear_globs=False)
            assert not failed, "".join(report)
            names = test.globs


def check_command(command, expected):
    if command.startswith(SKIPPED_COMMANDS):
        return
    process = subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
    notes = re.sub(r"^\[\d+ s\] .*\n", "", process.stderr, flags=re.MULTILINE)  # progress depends on the clock
    transcript = f"$ {command}\n{notes}{process.stdout}"
    assert "Traceback" not in notes, transcript
    if "put yosys on the PATH" in notes and not find_spec("pyosys"):
        pytest.skip("Yosys is not installed")
    if expected.strip():
        printed = process.stdout, notes + process.stdout, process.stdout + notes
        assert any(doctest.OutputChecker().check_output(expected, text, FLAGS) for text in printed), transcript
    else:
        assert process.returncode == 0 or (process.returncode == 1 and command.startswith("mplogic verify")), transcript


@for_each_page
def test_link_targets_exist(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r'(?:\]\(|src=")(?!\w+:)([^)#"\s]+)', prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_page_of_limits_is_up_to_date():
    documented = re.findall(
        r"^\| `(\w+)` \| ([\d,]+) \|", (ROOT / "docs/limits.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert dict(documented) == {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
