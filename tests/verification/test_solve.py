"""`solve` agrees with brute force through each of its engines, and reports "none" only after a proof."""

import itertools
import json
import math
import random

import numpy as np
import pytest
import sympy

import mplogic
from mplogic import InputError, LimitError, Spec
from mplogic.verification import miter
from mplogic.verification.queries import ball, search
from tests.onnx_models import build_binarized_model, run_model
from tests.random_logic import (
    create_random_graph,
    create_random_net,
    evaluate_graph_row,
    evaluate_net_row,
    list_all_rows,
)

CONDITIONS = {
    "{0}": lambda a, b, c: a,
    "{0} & ~{1}": lambda a, b, c: a and not b,
    "({0} ^ {1}) | {2}": lambda a, b, c: a ^ b or c,
    "{0} + {1} - 2*{2} >= 1": lambda a, b, c: a + b - 2 * c >= 1,
}


def generate_query(rng):
    """Return a source, a condition, the keywords of a ball, and the solutions by brute force."""
    input_count = rng.randint(1, 9)
    if rng.getrandbits(1):
        source = create_random_net(rng, input_count, rng.randint(1, 10))
        outputs = [evaluate_net_row(source, row) for row in list_all_rows(input_count)]
    else:
        graph = create_random_graph(rng, input_count, rng.randint(1, 25))
        source = Spec(tuple(f"x{i}" for i in range(input_count)), ("p", "q", "r", "s"), graph)
        outputs = [evaluate_graph_row(graph, row) for row in list_all_rows(input_count)]
    names = [*source.inputs, *source.outputs]
    indices = [rng.randrange(input_count, len(names)), rng.randrange(len(names)), rng.randrange(len(names))]
    template = rng.choice(list(CONDITIONS))
    center, distance = rng.choices([0, 1], k=input_count), rng.choice([None, 0, 1, 2, 3, input_count + 1])
    expected = [
        row
        for row, values in zip(list_all_rows(input_count), outputs, strict=True)
        if CONDITIONS[template](*([*row, *values][index] for index in indices))
        and (distance is None or sum(a != b for a, b in zip(row, center, strict=True)) <= distance)
    ]
    keywords = {} if distance is None else {"near": center, "distance": distance}
    return source, template.format(*(names[index] for index in indices)), keywords, expected


@pytest.fixture(params=["enumeration", "decision diagrams", "SAT"])
def engine(request, monkeypatch):
    """Disable the engines that precede the one that the parameter names."""
    monkeypatch.setattr(ball, "_BLOCK_WORDS", 1)
    if request.param != "enumeration":
        monkeypatch.setattr(search._Search, "_estimate_work", lambda *_: math.inf)
        monkeypatch.setattr(miter, "_TRIVIAL_SIMULATION_WORK", -1)
    if request.param == "decision diagrams":
        monkeypatch.setattr(search, "_SHORT_SAT_CONFLICTS", 0)
    if request.param == "SAT":
        monkeypatch.setattr(search._Search, "_build_diagram", lambda *_: None)
    return request.param


def test_solutions_match_brute_force(engine):
    statuses, methods = [], set()
    for seed in range(100):
        source, condition, keywords, expected = generate_query(random.Random(seed))
        one, enumerated, counted = (
            mplogic.solve(source, condition, **keywords, **goal) for goal in ({}, {"all": True}, {"count": True})
        )
        assert {one.status, enumerated.status, counted.status} == {"found" if expected else "none"}, seed
        assert enumerated.rows.tolist() == expected and enumerated.count == counted.count == len(expected), seed
        assert len(one.rows) == bool(expected) and all(row in expected for row in one.rows.tolist()), seed
        statuses.append(one.status)
        methods.add(enumerated.method)
    assert min(statuses.count("found"), statuses.count("none")) > 15 and any(engine in method for method in methods)


def build_factoring_query(width):
    """Return a source whose output is true for the factors of the prime 2^31 - 1, which are `width` bits wide."""
    products = " + ".join(f"{1 << i + j}*a{i}*b{j}" for i in range(width) for j in range(width))
    return f"y = {products} == {2**31 - 1}"


@pytest.mark.parametrize("goal", [{}, {"all": True}, {"count": True}])
def test_exhausted_budget_is_undecided(goal, monkeypatch):
    monkeypatch.setitem(miter.BUDGETS, "normal", miter.Budget(10, 0, 100))
    monkeypatch.setattr(miter, "_decide_by_sweeping", lambda *_: miter.MiterResult("undecided", ""))
    for name in "_SHORT_SAT_CONFLICTS", "_SMALL_DIAGRAM_NODES":
        monkeypatch.setattr(search, name, 10)
    result = mplogic.solve(build_factoring_query(22), **goal)
    assert (result.status, result.count, result.method) == ("undecided", None, "when the budget ran out")


def test_expired_enumeration_is_undecided(cli):
    source = "y = " + " & ".join(f"x{i}" for i in range(26))
    status, out, err = cli("solve", source, "--count", "--time-limit", "1e-9")
    assert (status, out) == (3, "") and "undecided when time ran out" in err


def test_counts_beyond_enumeration():
    total = " + ".join(f"x{i}" for i in range(100))
    assert mplogic.solve(f"{total} == 50", count=True).count == math.comb(100, 50)
    assert int(mplogic.solve(f"{total} >= 9", near="0" * 100, distance=10, count=True)) == math.comb(101, 10)
    assert mplogic.solve(f"{total} >= 99", all=True).rows.sum(axis=1).tolist() == [99] * 100 + [100]
    assert mplogic.solve(f"y = {total} >= 0", "x1 & ~x2", count=True).count == 1 << 98
    with pytest.raises(LimitError, match="bits of listed solutions"):
        mplogic.solve(f"{total} == 50", all=True)


@pytest.mark.parametrize("seed", range(3))
def test_robustness_matches_runtime(seed, tmp_path):
    path = build_binarized_model(64, 32, 16, 10, seed=seed).save_model(tmp_path / "model.onnx")
    center = np.random.default_rng(seed).integers(0, 2, 64)
    flips = [indices for size in range(3) for indices in itertools.combinations(range(64), size)]
    labels = run_model(path, np.array([center ^ np.isin(range(64), indices) for indices in flips]))
    query = {"condition": f"~y{labels[0]}", "near": center, "distance": 2, "domain": "bipolar"}
    assert mplogic.solve(path, count=True, **query).count == (labels != labels[0]).sum()
    nearest = min((len(indices) for indices, label in zip(flips, labels, strict=True) if label != labels[0]), default=0)
    assert len(mplogic.solve(path, **query).flipped or ()) == nearest


def test_argmax_selects_one_class(tmp_path):
    path = build_binarized_model(64, 32, 16, 10).save_model(tmp_path / "model.onnx")
    assert mplogic.solve(path, "y3 & y4", domain="bipolar").status == "none"


def test_condition_reads_buses_and_other_sources():
    source = "y[0] = a[0] ^ b; y[1] = a[1] ^ (a[0] & b); y[2] = a[1] & a[0] & b"
    assert list(mplogic.solve(source, "(y == 3) & (a < 3)", all=True)) == [{"a[0]": 0, "a[1]": 1, "b": 1}]
    assert mplogic.solve(source, "y - a == 2").status == "none"
    for condition in sympy.Symbol("y") & ~sympy.Symbol("a"), lambda y, a: y and not a:
        assert mplogic.solve("y = a | b", condition).assignment == {"a": 0, "b": 1}


def test_dont_care_is_not_a_solution():
    result = mplogic.solve("f(a, b) = m(1) + d(2)", "~f", all=True)
    assert result.rows.tolist() == [[0, 0], [1, 1]] and "don't care" in result.notes[0]


def test_source_without_inputs():
    assert [mplogic.solve(text, count=True).count for text in ("y = 0", "y = 1")] == [0, 1]
    assert mplogic.solve("y = 1").assignment == {}


@pytest.mark.parametrize(
    "arguments, expected_status, expected_output",
    [
        ([], 0, "found by enumeration\n  inputs:  a=1 b=1 c=0\n  outputs: y=1\n"),
        (["--count", "~y"], 0, "7\n"),
        (["y & c", "--count"], 1, "0\n"),
        (["~y & a", "--all"], 0, "a=1 b=0 c=0\na=1 b=0 c=1\na=1 b=1 c=1\n"),
        (["--near", "001", "--distance", "2"], 1, "none: proved by bounds on the sums\n"),
        (
            ["--near", "c=0,a=0,b=1", "--distance", "1"],
            0,
            "found by enumeration\n  flipped: a\n  inputs:  a=1 b=1 c=0\n  outputs: y=1\n",
        ),
    ],
)
def test_command_output(cli, arguments, expected_status, expected_output):
    assert cli("solve", "y = a & b & ~c", *arguments)[:2] == (expected_status, expected_output)


def test_command_prints_json(cli):
    assert json.loads(cli("solve", "a & b", "--near", "10", "--distance", "1", "--json")[1]) == {
        "status": "found",
        "method": "by enumeration",
        "outputs": {"y": 1},
        "flipped": ["b"],
        "notes": [],
        "solutions": [{"a": 1, "b": 1}],
    }


@pytest.mark.parametrize(
    "source, keywords, message",
    [
        ("s = a ^ b; c = a & b", {}, "give a condition"),
        ("a & b", {"condition": "a & z"}, "in the condition: z is not one of the inputs and outputs"),
        ("a & b", {"condition": "y = 1"}, "compare it with =="),
        ("a & b", {"condition": "p = a; q = b"}, "must be one expression"),
        ("y = a[0] & a[1]", {"condition": "a & y"}, "compare a bus with a number"),
        ("a & b", {"condition": "a(t-1)"}, "neither delays"),
        ("a & b", {"condition": lambda z: z}, "signal z, which the source lacks"),
        ("y(t) = a(t-1)", {}, "only combinational logic"),
        ("a & b", {"near": "01"}, "must be given together"),
        ("a & b", {"near": "011", "distance": 1}, "must have 2 bits"),
        ("a & b", {"near": "0x", "distance": 1}, "got 'x' at position 2"),
        ("a & b", {"near": {"a": 1}, "distance": 1}, "no value for the input b"),
        ("a & b", {"near": "01", "distance": -1}, "distance must be an integer"),
        ("a & b", {"count": True, "all": True}, "exclude each other"),
    ],
)
def test_invalid_query_is_rejected(source, keywords, message):
    with pytest.raises(InputError, match=message):
        mplogic.solve(source, **keywords)
