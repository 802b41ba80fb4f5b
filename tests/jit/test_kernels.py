import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest

from mplogic.base import progress
from mplogic.base.errors import InternalError
from mplogic.jit import cache
from mplogic.jit.dispatcher import Dispatcher
from mplogic.jit.fingerprint import inspect_kernel
from mplogic.jit.kernels import count_ones, count_trailing_zeros, get_compiled, select_kernel

OFFSETS = np.array([10, 20, 30])


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLOGIC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MPLOGIC_KERNELS", raising=False)
    return tmp_path / "cache"


class Inner(NamedTuple):
    grid: np.ndarray
    scale: float


class State(NamedTuple):
    words: np.ndarray
    inner: Inner
    negate: bool
    pair: tuple
    out: np.ndarray


def sum_scaled_row(inner, row):
    grid, scale = inner
    total = 0.0
    for column in range(grid.shape[1]):
        total += grid[row, column, -1] * scale
    return total


def use_all_argument_types(state, start, unused, narrow_integer):
    for row in range(start, len(state.out)):
        bits = count_ones(state.words[row]) + count_trailing_zeros(state[0][row])
        state.out[row] = sum_scaled_row(state.inner, row) + bits + OFFSETS[row] + state.pair[row % 2] + narrow_integer
    return -math.exp(state.out[-1] / 100) if state.negate else max(0.0, state.out[0])


def return_argument(value):
    return value


def fill_array(values, value):
    if value < 0:
        raise ValueError("negative")
    values[:] = value


def test_compiled_and_interpreted_kernels_agree():
    def run_kernel(kernel):
        grid = np.arange(72, dtype=np.int16).reshape(3, 6, 4)[::-1, ::2]
        state = State(np.array([6, 1 << 63, 255], np.uint64), Inner(grid, 0.5), True, (7, -9), np.zeros(3))
        return kernel(state, 1, None, np.int8(-3)), state.out.tolist()

    assert run_kernel(get_compiled(use_all_argument_types)) == run_kernel(use_all_argument_types)


@pytest.mark.parametrize("value", [-5, np.uint64(2**64 - 1), True, 0.1, np.float32(0.5), None])
def test_results_keep_their_value_and_type(value):
    result = get_compiled(return_argument)(value)
    assert result == value and type(result) is type(np.asarray(value).item())


def test_an_exception_in_machine_code_is_not_lost():
    with pytest.raises(InternalError, match="kernel fill_array raised ValueError: negative"):
        get_compiled(fill_array)(np.zeros(3), -1)


def test_an_integer_that_does_not_fit_is_refused():
    with pytest.raises(OverflowError):
        get_compiled(return_argument)(1 << 63)


def test_a_kernel_that_needs_numbas_runtime_is_refused():
    with pytest.raises(InternalError, match="runtime"):
        get_compiled(lambda: np.random.random())()


def test_a_later_process_needs_no_numba(tmp_path):
    (tmp_path / "job.py").write_text(
        "import sys\nfrom mplogic.jit.kernels import get_compiled\n"
        "def double(x): return 2 * x\n"
        "print(get_compiled(double)(21), 'numba' in sys.modules)"
    )
    command = [sys.executable, tmp_path / "job.py"]
    concurrent_processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate()[0].split()[0] for process in concurrent_processes] == ["42", "42"]
    assert subprocess.check_output(command, text=True) == "42 False\n"


def test_corrupt_cache_entries_are_rebuilt(cache_directory):
    Dispatcher(return_argument)(1)
    for path in cache_directory.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[:200] + bytes(len(content) - 200))
    assert not Dispatcher(return_argument).is_ready(1)
    assert Dispatcher(return_argument)(2) == 2
    assert Dispatcher(return_argument).is_ready(1)


def compute_element(values, index, shift):
    return (values[index] * values[index] >> shift) // values[0]


def call_compute_element(values, index, shift):
    return compute_element(values, index, shift)


@pytest.mark.parametrize(
    ("first", "index", "shift", "message"),
    [
        (1, 3, 0, "out of bounds"),
        (1, -1, 0, "out of bounds"),
        (1, 1, 0, "overflows"),
        (1, 0, 64, "0 to 63"),
        (0, 2, 0, "zero"),
    ],
)
def test_checked_kernels_report_the_error_and_its_line(monkeypatch, first, index, shift, message):
    values = np.array([first, 1 << 32, 3])
    assert get_compiled(call_compute_element)(np.array([1, 3]), 1, 1) == 4
    monkeypatch.setenv("MPLOGIC_KERNELS", "checked")
    assert get_compiled(call_compute_element)(np.array([1, 3]), 1, 1) == 4
    with pytest.raises(
        InternalError, match=f"{message} at test_kernels.py, line {compute_element.__code__.co_firstlineno + 1}"
    ):
        get_compiled(call_compute_element)(values, index, shift)


def test_kernels_can_all_run_as_python(cache_directory, monkeypatch):
    monkeypatch.setenv("MPLOGIC_KERNELS", "python")
    assert get_compiled(return_argument)("no number") == "no number" and not cache_directory.exists()


def test_kernels_run_without_a_cache_directory(cache_directory):
    cache_directory.write_text("a file is in the way")
    assert Dispatcher(lambda x: math.exp(x))(1.0) == math.e


def test_an_unwritable_home_falls_back_to_a_private_temporary_directory(cache_directory, tmp_path, monkeypatch):
    cache_directory.write_text("a file is in the way")
    monkeypatch.delenv("MPLOGIC_CACHE_DIR")
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: cache_directory / "mplogic")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Dispatcher(return_argument)(1)
    assert Dispatcher(return_argument).is_ready(1)
    (tmp_path / f"mplogic-{os.getuid()}").chmod(0o777)
    assert not Dispatcher(return_argument).is_ready(1)


def test_least_recently_used_entries_are_evicted(cache_directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_FILES", 2)
    cache_directory.mkdir(mode=0o700)
    (cache_directory / "mine.o").write_text("not a kernel")
    for age, name in enumerate("abc", 1):
        cache.save_code(cache.compute_key(name, ""), b"code")
        os.utime(cache_directory / f"{cache.compute_key(name, '')}.o", (age, age))
    assert sorted(path.name[0] for path in cache_directory.iterdir()) == ["b", "c", "m"]


def test_a_changed_constant_or_callee_changes_the_fingerprint(monkeypatch):
    fingerprints = [inspect_kernel(use_all_argument_types)[1]]
    for name, value in ("OFFSETS", OFFSETS + 1), ("sum_scaled_row", lambda inner, row: 0.0):
        monkeypatch.setitem(use_all_argument_types.__globals__, name, value)
        fingerprints.append(inspect_kernel(use_all_argument_types)[1])
    assert len(set(fingerprints)) == 3


def test_constant_slices_are_part_of_the_fingerprint():
    kernels = [lambda row: row[1:].sum(), lambda row: row[2:].sum(), lambda row: row[:2].sum()]
    assert [Dispatcher(kernel)(np.array([1, 10, 100])) for kernel in kernels] == [110, 100, 11]


def change_owner(path):
    if os.geteuid() != 0:
        pytest.skip("only root can change the owner of a file")
    os.chown(path, 54321, -1)


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX permissions")
@pytest.mark.parametrize(
    "expose",
    [change_owner, lambda path: path.chmod(0o770), lambda path: path.chmod(0o707)],
    ids=["owner", "group", "others"],
)
def test_object_code_that_another_user_can_modify_is_not_loaded(cache_directory, tmp_path, monkeypatch, expose):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    cache.save_code("first", b"code")
    cache.save_code("second", b"code")
    expose(cache_directory / "first.o")
    assert (cache.load_code("first"), cache.load_code("second")) == (None, b"code")
    expose(cache_directory)
    with pytest.warns(UserWarning, match="another user can write"):
        assert cache.load_code("second") is None
        cache.save_code("second", b"rebuilt")
        assert cache.load_code("second") == b"rebuilt"
    assert (cache_directory / "second.o").read_bytes().startswith(b"code")


def test_a_kernel_is_interpreted_if_numba_is_disabled_in_this_process(cache_directory, monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    assert Dispatcher(return_argument)(7) == 7 and not cache_directory.exists()


def test_a_small_job_uses_machine_code_only_if_it_is_cached(cache_directory):
    def compute_square(x):
        return x * x

    assert select_kernel(compute_square, use_jit=False, if_cached=True)(1 << 32) == 1 << 64
    assert not cache_directory.exists()
    get_compiled(compute_square)(1)
    assert select_kernel(compute_square, use_jit=False, if_cached=True)(1 << 32) == 0


def test_threads_share_one_build_which_reports_progress():
    dispatcher, reports = Dispatcher(return_argument), []
    with progress.listening(lambda *report: reports.append(report)), ThreadPoolExecutor(4) as pool:
        progress.report_progress("mapping", 0.5)
        assert dispatcher(0.5) == 0.5
        assert list(pool.map(dispatcher, range(8))) == list(range(8))
    assert "machine code" in reports[1][0] and reports[2] == ("mapping", 0.5)
