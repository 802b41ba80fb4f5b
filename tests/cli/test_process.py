"""The process under adverse conditions: closed pipes, full disks, legacy encodings, resource limits and Ctrl-C."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

import mplogic
from mplogic.base import limits

WIDE_XOR = " ^ ".join(f"x{i}" for i in range(36))


@pytest.fixture
def start_process(tmp_path):
    def spawn_command(*argv, resource_limit=None, environment=None, **streams):
        return subprocess.Popen(
            [sys.executable, "-m", "mplogic", *argv],
            cwd=tmp_path,
            env=os.environ | (environment or {}),
            preexec_fn=resource_limit
            and (lambda: resource.setrlimit(resource_limit[0], (resource_limit[1], resource_limit[1]))),
            **{"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
        )

    return spawn_command


def wait_for_exit(process):
    out, err = process.communicate(timeout=120)
    assert b"Traceback" not in err
    return process.returncode, out, err


def list_imported_modules(*argv):
    code = "import sys; from mplogic.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *argv], text=True).splitlines()[-1].split())


def test_help_imports_no_library():
    assert not list_imported_modules("compile", "--help") & {"numpy", "sympy", "networkx"}


def test_a_small_compile_does_not_import_numba(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLOGIC_CACHE_DIR", str(tmp_path / "empty"))
    modules = list_imported_modules("compile", "s = a ^ b ^ c; k = maj(a, b, c)", "-o", str(tmp_path / "net.svg"))
    assert (tmp_path / "net.svg").exists() and not modules & {"numba", "llvmlite"}


def test_a_closed_pipe_ends_the_table_without_error(start_process):
    process = start_process("table", WIDE_XOR, "--format", "csv")
    assert process.stdout.readline().startswith(b"x0,x1,")
    process.stdout.close()
    status, _, err = wait_for_exit(process)
    assert status == 0 and b"error" not in err.lower()


def test_ctrl_c_ends_with_one_word(start_process):
    process = start_process("table", WIDE_XOR, "--format", "csv")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    status, _, err = wait_for_exit(process)
    assert status == 130 and err.endswith(b"interrupted\n")


def test_a_crash_does_not_exit_with_status_1():
    code = "import mplogic.api, mplogic.__main__ as m; mplogic.api.verify = None; m.run_cli()"
    assert subprocess.run([sys.executable, "-c", code, "verify", "a", "a"], capture_output=True).returncode == 70


def test_a_full_disk_leaves_the_earlier_file(start_process, tmp_path):
    (tmp_path / "net.json").write_text("earlier")
    status, _, err = wait_for_exit(
        start_process("compile", "a ^ b", "-o", "net.json", resource_limit=(resource.RLIMIT_FSIZE, 100))
    )
    assert status == 2 and b"net.json: cannot write" in err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("net.json", "earlier")]


def test_a_full_disk_behind_standard_output_is_an_error(start_process, tmp_path):
    with open(tmp_path / "table.txt", "wb") as file:
        status, _, err = wait_for_exit(
            start_process("table", "a ^ b ^ c ^ d", stdout=file, resource_limit=(resource.RLIMIT_FSIZE, 20))
        )
    assert status == 2 and b"cannot write to standard output" in err


def test_concurrent_compiles_to_one_file_leave_a_valid_net(start_process, tmp_path):
    processes = [start_process("compile", text, "-o", "net.json") for text in ("a ^ b", "a & b & c")]
    assert [wait_for_exit(process)[0] for process in processes] == [0, 0]
    assert len(mplogic.load(tmp_path / "net.json").units) in (1, 2)


@pytest.mark.parametrize(("encoding", "expected"), [("ascii", rb"\u7532"), ("gbk", "甲".encode("gbk"))])
def test_output_uses_the_encoding_of_the_terminal(start_process, encoding, expected):
    status, out, _ = wait_for_exit(start_process("compile", "甲 & x₁", environment={"PYTHONIOENCODING": encoding}))
    assert status == 0 and expected in out


@pytest.mark.parametrize(
    "argv",
    [
        ["compile", "(" * (limits.NESTING + 1) + "a" + ")" * (limits.NESTING + 1)],
        ["table", " | ".join(f"x{i}" for i in range(limits.STREAMED_TABLE_INPUTS + 1))],
        ["compile", f"y(t) = x(t-{limits.DELAY + 1})"],
        ["table", f"{limits.WEIGHT_SUM}a + {limits.WEIGHT_SUM - 1}b + 3c >= {limits.WEIGHT_SUM + 1}"],
        ["compile", "billion.aig"],
        ["compile", "huge.blif"],
    ],
    ids=["nesting", "table", "delay", "weights", "nodes", "bytes"],
)
def test_input_over_a_limit_is_rejected_in_little_memory(start_process, tmp_path, argv):
    (tmp_path / "billion.aig").write_text("aig 1000000002 2 0 1 1000000000\n2\n")
    (tmp_path / "huge.blif").touch()
    os.truncate(tmp_path / "huge.blif", limits.FILE_BYTES + 1)
    status, _, err = wait_for_exit(start_process(*argv, resource_limit=(resource.RLIMIT_AS, 500 << 20)))
    assert status == 2 and b"limit" in err


def test_a_file_on_standard_input_is_not_overwritten(start_process, tmp_path):
    (source := tmp_path / "s.blif").write_text(text := ".model m\n.inputs a\n.outputs y\n.names a y\n0 1\n.end\n")
    with source.open() as stream:
        status, _, err = wait_for_exit(start_process("compile", "-", "-o", "s.blif", stdin=stream))
    assert (status, source.read_text()) == (2, text) and b"this is the source" in err


@pytest.mark.parametrize("megabytes", [60, 80, 120, 150, 300])
def test_running_out_of_memory_does_not_exit_with_status_1(start_process, megabytes):
    process = start_process("compile", "a ^ b ^ c ^ d ^ e", resource_limit=(resource.RLIMIT_AS, megabytes << 20))
    process.communicate(timeout=120)
    assert process.returncode in (0, 2)


def test_a_difference_keeps_its_status_under_a_memory_limit(start_process):
    status, out, _ = wait_for_exit(
        start_process("verify", "a | b", "a ^ b", resource_limit=(resource.RLIMIT_AS, 2 << 30))
    )
    assert status == 1 and b"different" in out


def test_an_internal_error_exits_with_status_70(cli, monkeypatch):
    def raise_internal_error(*_, **__):
        raise mplogic.InternalError("the net differs")

    monkeypatch.setattr("mplogic.api.compile", raise_internal_error)
    status, _, err = cli("compile", "a")
    assert status == 70 and "a fault in mplogic" in err


def test_a_second_ctrl_c_ends_a_call_that_python_cannot_interrupt():
    code = """
import ctypes, mplogic.api, mplogic.__main__ as m
def stuck(*_, **__):
    library, lock = ctypes.CDLL(None), ctypes.create_string_buffer(128)
    print("stuck", flush=True)
    library.pthread_mutex_lock(lock), library.pthread_mutex_lock(lock)
mplogic.api.verify = stuck
m.run_cli()
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", code, "verify", "a", "a"], **pipes)
    process.stdout.readline()
    for _ in range(2):
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
    assert wait_for_exit(process)[0] == 130


@pytest.mark.parametrize(("text", "imports_all"), [("s = a ^ b; k = maj(a, b, c)", False), ("a + ~b >= 1", True)])
def test_a_command_imports_the_rest_of_sympy_only_when_it_needs_it(text, imports_all):
    code = "import atexit, sys, mplogic.__main__ as m; atexit.register(lambda: print(*sys.modules)); m.run_cli()"
    modules = subprocess.check_output([sys.executable, "-c", code, "table", text], text=True).splitlines()[-1].split()
    assert "sympy.logic" in modules and ("sympy.solvers" in modules) == imports_all and "networkx" not in modules
