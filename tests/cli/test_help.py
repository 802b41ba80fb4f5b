"""The output of `--help`."""

import pytest

from mplogic.cli.main import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_no_color_escapes(cli, monkeypatch, command):
    monkeypatch.setenv("PYTHON_COLORS", "1")
    status, out, _ = cli(command, "--help")
    assert status == 0 and out.startswith(f"usage: mplogic {command} ") and "\x1b" not in out
