import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest
from hypothesis import settings

from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
# A shell starts background jobs with SIGINT ignored, so the tests that send it would never finish.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def skip_without_yosys():
    """Skip any test that reaches Yosys if neither it nor pyosys is installed, as on a bare Python 3.15."""
    with pytest.MonkeyPatch.context() as patch:
        if not shutil.which("yosys") and not find_spec("pyosys"):
            patch.setattr(
                "mplogic.formats.netlists.verilog.yosys.find_spec", lambda _: pytest.skip("Yosys is not installed")
            )
        yield


@pytest.fixture
def run_tool(tmp_path):
    """Provide a function that runs a program in `tmp_path` and returns its stdout, or skips if it is missing."""

    def run_program(program, *arguments):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        process = subprocess.run([program, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    return run_program


@pytest.fixture(scope="module")
def browser():
    """Provide headless Chromium, or skip if it is missing."""
    sync_api = pytest.importorskip("playwright.sync_api")
    from playground.browser import find_chromium, launch_chromium

    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright, launch_chromium(playwright) as chromium:
        yield chromium


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Provide a function that runs a command in-process in `tmp_path`, and returns (status, stdout, stderr)."""
    from mplogic.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        max_digits = sys.get_int_max_str_digits()
        status = main([str(argument) for argument in arguments])
        sys.set_int_max_str_digits(max_digits)  # `solve` lifts this limit for the whole process
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture
def xor_net():
    units = [Unit("both", 2, ["a", "b"]), Unit("y", 1, ["a", "b", Synapse("both", inhibits=True)])]
    return Net(["a", "b"], {"y": "y"}, units)


@pytest.fixture
def full_adder_net():
    bits = ["a", "b", "cin"]
    units = [Unit("cout", 2, bits), Unit("sum", 1, [*bits, Synapse("cout", -2)])]
    return Net(bits, {"sum": "sum", "cout": "cout"}, units)


@pytest.fixture
def latch_net():
    """A latch that starts on, is set with a delay of two steps and is reset without delay."""
    synapses = [Synapse("set", delay=2), Synapse("q", delay=1), Synapse("reset", inhibits=True)]
    return Net(["set", "reset"], {"q": "q"}, [Unit("q", 1, synapses, start=1)])


@pytest.fixture
def special_names():
    return ["</script>", 'a"b\\', "<b>", "node", "a:b", "50%_x", "&lt;", "\\N", "$x$", "<!--", "a -- b", "{~^#}"]


@pytest.fixture
def special_name_net(special_names):
    """The first four names are inputs, the next four hidden units and the last four outputs."""
    inputs, hidden, outputs = special_names[:4], special_names[4:8], special_names[8:]
    units = [Unit(name, 1, [source]) for name, source in zip(hidden, inputs, strict=True)]
    return Net(inputs, dict(zip(outputs, hidden, strict=True)), units)
