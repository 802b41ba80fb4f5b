"""Whether a job runs machine code may depend on the cache, so compiled and interpreted kernels must agree exactly."""

import copy
import ctypes
import random

import numpy as np
import pytest

import mplogic
from mplogic.graph.gates import GateBuilder
from mplogic.jit import kernels
from mplogic.simulation import bit_parallel, clocked
from mplogic.verification import bdd
from mplogic.verification.miter import BUDGETS, _decide_by_sweeping


def get_contents(value):
    if isinstance(value, tuple):
        return [get_contents(member) for member in value]
    return (
        value.tobytes()
        if isinstance(value, np.ndarray)
        else bytes(value)
        if isinstance(value, ctypes.Structure)
        else value
    )


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def compared_kernels(monkeypatch, cache_directory):
    """Run each kernel call as checked machine code and, on copies, as Python. Return the set of kernel names."""
    monkeypatch.setenv("MPLOGIC_CACHE_DIR", str(cache_directory))
    monkeypatch.setenv("MPLOGIC_KERNELS", "checked")
    names, get_compiled = set(), kernels.get_compiled

    def wrap_kernel(kernel, *_, **__):
        def call_and_compare(*arguments):
            copies = copy.deepcopy(arguments)
            with np.errstate(over="ignore"):
                expected = kernel(*copies)
            result = get_compiled(kernel)(*arguments)
            assert result == expected and get_contents(arguments) == get_contents(copies), kernel.__name__
            names.add(kernel.__name__)
            return result

        return call_and_compare

    monkeypatch.setattr(kernels, "get_compiled", wrap_kernel)
    monkeypatch.setattr(kernels, "select_kernel", wrap_kernel)
    return names


def build_sum_miter(count):
    """Return a miter of two implementations of one weighted threshold function of `count` inputs."""
    gates, weights = GateBuilder(count), random.Random(1).choices(range(1, 9), k=count)
    direct = gates.create_threshold(gates.inputs, weights, sum(weights) // 2)
    unary_sum = []
    for literal, weight in zip(gates.inputs, weights, strict=True):
        for _ in range(weight):
            unary_sum = [
                gates.create_or(upper, gates.create_and(lower, literal))
                for lower, upper in zip([1, *unary_sum], [*unary_sum, 0], strict=True)
            ]
    return gates.build_graph([gates.create_xor(direct, unary_sum[sum(weights) // 2 - 1])])


def test_sweeping(compared_kernels):
    assert _decide_by_sweeping(build_sum_miter(6), BUDGETS["fast"], lambda: False).status == "proved"
    assert {"refine_classes", "merge_nodes"} <= compared_kernels


def test_decision_diagrams(compared_kernels):
    miter = build_sum_miter(8)
    assert bdd.decide_outputs(miter, 5_000, lambda: False) == (miter.outputs.tolist(), None)
    assert compared_kernels == {"_build_slice"}


def test_evaluating_and_stepping(compared_kernels, monkeypatch):
    monkeypatch.setattr(bit_parallel, "_should_use_jit", lambda *_: True)
    monkeypatch.setattr(clocked, "_MIN_COMPILE_WORK", 0)
    mplogic.truth_table("y = maj(a, ~b, c) ^ d ^ e; z = ~(a & f) & g | (3*a - 2*h + b >= 2)")
    mplogic.run("y(t) = y(t-3) ^ x(t) & ~x(t-1)", {"x": "1101001110"})
    assert compared_kernels == {"execute_instructions", "_run_steps_kernel"}


def test_following_states(compared_kernels):
    mplogic.dynamics("a(t) = b(t-1) ^ c(t-1); b(t) = ~a(t-1); c(t) = a(t-1) & d(t-1); d(t) = c(t-1) | b(t-1)")
    assert "_label_paths" in compared_kernels


@pytest.mark.parametrize("rule", ["perceptron", "hebb", "adaline"])
def test_learning(compared_kernels, rule):
    rows = np.random.default_rng(0).normal(size=(30, 6))
    mplogic.learn([[*row, "up" if row.sum() > 0 else "down"] for row in rows], rule)
    assert "run_epoch" in compared_kernels
