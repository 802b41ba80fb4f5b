import csv
import io
import itertools
import json

import numpy as np
import pytest

import mplogic
from mplogic import InputError, grade
from mplogic.formats.native.listing.reader import read_listing
from mplogic.formats.registry import serialize_net
from mplogic.grading.permutations import find_table_pairing

XOR = "y = x1 ^ x2"
XOR_NET = "h = x1 + x2 >= 2\ny = x1 + x2 >= 1 unless h"
HALF_ADDER = "s = a ^ b; c = a & b"


def grade_one(key, text, **options):
    [result] = grade(key, text, **options)
    return result


@pytest.mark.parametrize(
    ("key", "text", "notes"),
    [
        (XOR, XOR_NET, ()),
        (XOR, "h = X_1 + x₂ >= 2\nout = X_1 + x₂ - 2h >= 1", ()),
        ("y = x1 & ~x2", "inputs X2, X1\nz = X1 - X2 >= 1", ()),
        ("y = x1 & ~x2", "y = a - b >= 1", ("inputs paired by order: a as x1, b as x2",)),
        ("y = x1 & ~x2", "y = x0 - x1 >= 1", ("inputs paired by order: x0 as x1, x1 as x2",)),
        ("y = a & b & ~s", "y = a + b - aux >= 2", ("inputs paired by order: aux as s",)),
        ("y = a & b | a", "y = a >= 1", ("the net does not read the input b",)),
        (XOR, "h = X1 + x2 >= 2\ny = x1 + x2 - 2h >= 1", ("X1 and x1 are different inputs: letter case counts",)),
        (HALF_ADDER, "C = a + b >= 2\nS = a + b - 2C >= 1", ()),
        (HALF_ADDER, "carry = a + b >= 2\nsum = a + b - 2carry >= 1", ("outputs paired: sum as s, carry as c",)),
        (HALF_ADDER, "outputs p, q\nq = a + b >= 2\np = a + b - 2q >= 1", ("outputs paired by order: p as s, q as c",)),
        (XOR, XOR_NET + "\nspare = x1 >= 1", ("the key has nothing to compare with the output spare",)),
        ("y = a & ~b", "y = sgn(a - b - 1.5)", ("the inputs were taken as -1 and 1",)),
        ("y(a, b) = Σm(3) + d(1, 2)", "y = a >= 1", ("the net does not read the input b",)),
    ],
)
def test_a_right_net_is_paired_with_the_key(key, text, notes):
    result = grade_one(key, text)
    assert (result.verdict, result.wrong_rows, result.notes) == ("right", 0, notes)


def test_every_wrong_row_is_listed_with_the_outputs_that_are_wrong():
    result = grade_one("s = a ^ b ^ c; k = maj(a, b, c)", "s = a + b + c >= 1\nk = a + b + c >= 3")
    assert (result.verdict, result.wrong_rows) == ("wrong", 3)
    assert [(tuple(row.inputs.values()), row.actual, row.expected) for row in result.rows] == [
        (row, {"s": 1, "k": 0}, {"s": 0, "k": 1}) for row in [(0, 1, 1), (1, 0, 1), (1, 1, 0)]
    ]


def test_a_key_too_wide_for_a_table_is_decided_by_proof():
    names = [f"x{i}" for i in range(30)]
    right, wrong = grade(" & ".join(names), [f"y = {' + '.join(names)} >= {threshold}" for threshold in (30, 29)])
    assert (right.verdict, wrong.verdict, wrong.wrong_rows) == ("right", "wrong", None)
    assert sum(wrong.rows[0].inputs.values()) == 29


def test_the_minimum_unit_count_uses_the_model_of_the_net():
    vetoes, weights = "h = a + b >= 2\ny fires unless h", "h = a + b >= 2\ny = -h >= 0"
    assert [(result.units, result.fewest) for result in grade("~(a & b)", [vetoes, weights])] == [(2, 2), (2, 1)]


@pytest.mark.parametrize(
    ("text", "model", "message"),
    [
        ("y = a - b >= 1", "mp", "no negative weights"),
        ("y = a >= 1 unless b", "threshold", "no vetoes"),
        ("y = logistic(9a - 9b - 4)", None, "logistic unit"),
    ],
)
def test_a_net_that_violates_the_model_is_wrong(text, model, message):
    result = grade_one("a & ~b", text, model=model)
    assert result.verdict == "wrong" and message in result.note
    assert grade_one("a & b", "y = 0.5a + 0.5b >= 0.75", model=model)


@pytest.mark.parametrize(
    ("key", "text", "late", "note"),
    [
        (XOR, "p(t+1) = x1 - x2 >= 1; q(t+1) = x2 - x1 >= 1; y(t+1) = p + q >= 1", 2, "right, but 2 steps late"),
        (
            XOR,
            "h(t+1) = x1 + x2 >= 2; y(t+1) = x1 + x2 >= 1 unless h",
            2,
            "right, but 2 steps late; each input must be held for 3 steps",
        ),
        ("regex:11", "y(t) fires when x(t-1) + x(t-2) >= 2", 1, "right, but 1 step late"),
        ("q(t) = s(t) | q(t-1)", "q(t) fires when s(t) + q(t-1) >= 1", 0, ""),
    ],
)
def test_a_sequential_net_may_be_right_but_late(key, text, late, note):
    result = grade_one(key, text)
    assert (result.verdict, result.late, result.note) == ("right", late, note)


def test_a_wrong_sequential_net_gets_a_counterexample(tmp_path):
    stateless = grade_one("q(t) = s(t) | q(t-1)", "q(t) = s(t) + s(t-1) >= 1", feedback=tmp_path)
    assert (stateless.verdict, stateless.note) == ("wrong", "wrong at step 2; s=100 gives q=0, not q=1")
    assert '"inputSequence":[[1],[0],[0]]' in (tmp_path / "net 1.html").read_text(encoding="utf-8")
    late_or = grade_one(XOR, "y(t+1) = x1 + x2 >= 1", feedback=tmp_path / "other")
    assert list(map(str, late_or.rows)) == ["x1=1 x2=1 gives y=1, not y=0"]


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        (XOR, XOR, "is logic"),
        (XOR, "h1 = x1 + x2 >= 2\ny = x1 + x2 - 2*h11 >= 1", "h11 is neither a unit nor among the key's inputs"),
        (XOR, "y = a + b + c >= 1", "the net has the inputs a, b, c, but the key has the inputs x1, x2"),
        (HALF_ADDER, "p = a + b >= 2\nq = a + b - 2p >= 1", "list the outputs"),
        (XOR, "latency 999999\n" + XOR_NET, "the limit is"),
    ],
)
def test_an_ungradable_submission_is_unreadable(key, text, message):
    result = grade_one(key, text)
    assert result.verdict == "unreadable" and message in result.note


def test_every_file_in_a_directory_is_graded_and_gets_a_page(cli, tmp_path):
    directory = tmp_path / "work"
    contents = {"s10.txt": XOR_NET.encode("utf-16"), "s2.txt": b"\xff\x00", "s2.doc": b"PK\x03\x04", "s3.net": b""}
    contents |= {"ann/s2.txt": b"y = x1 >= 1", "key.logic": XOR.encode(), ".DS_Store": b"\0"}
    for name, content in contents.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_bytes(content)
    mplogic.compile(XOR).save(directory / "s4.json")
    for _ in "first", "again, with the pages in the directory":
        status, out, _ = cli("grade", "work/key.logic", "work", "work/gone.txt", "--json", "--feedback", "work/pages")
        verdicts = {row["file"].removeprefix("work/"): row["verdict"] for row in json.loads(out)}
        unreadable = dict.fromkeys(["s2.doc", "s2.txt", "s3.net", "gone.txt"], "unreadable")
        assert (status, verdicts) == (1, {"ann/s2.txt": "wrong", "s4.json": "right", "s10.txt": "right"} | unreadable)
        assert len(list((directory / "pages").iterdir())) == len(verdicts)
    assert cli("grade", XOR, "work/s10.txt")[:2] == (0, "work/s10.txt  right, 2 units, the fewest known\n")


def test_submitted_text_is_escaped_in_the_csv(cli, tmp_path):
    (tmp_path / "=SUM(A1),x.txt").write_text('"=1+1" = x1 - x2 >= 1')
    out = cli("grade", XOR, "=SUM(A1),x.txt", "--model", "mp", "--format", "csv")[1]
    [row] = csv.DictReader(io.StringIO(out))
    assert list(row) == ["file", "verdict", "wrong_rows", "units", "fewest", "note"]
    assert row["file"] == "'=SUM(A1),x.txt" and row["note"].startswith("'=1+1 gives x2")


def test_feedback_never_replaces_a_submission(tmp_path):
    (path := tmp_path / "mine.html").write_text(XOR_NET)
    with pytest.raises(InputError, match="would replace"):
        grade(XOR, path, feedback=tmp_path)
    assert path.read_text() == XOR_NET


@pytest.mark.parametrize(
    ("key", "text", "note"),
    [
        (
            "y = s ? b : a",
            "h fires when x0 >= 1, unless sel\ny fires when sel + x1 + 2*h >= 2",
            "inputs paired by function: x0 as a, x1 as b, sel as s",
        ),
        ("y = a & ~b", "y = sgn(q - p - 1.5)", "inputs paired by function: q as a, p as b"),
        ("y = a & ~b", "y(t+1) = q - p >= 1", "inputs paired by function: q as a, p as b"),
        ("y(t) = a(t-1) & ~b(t-2)", "y = q(t-1) - p(t-2) >= 1", "inputs paired by function: q as a, p as b"),
        ("y(a, b) = Σm(2) + d(3)", "y = q + 0*p >= 1", "inputs paired by function: q as a, p as b"),
        ("s = a | b; c = a & b", "p = a + b >= 2\nq = a + b >= 1", "outputs paired by function: q as s, p as c"),
        (
            " + ".join(f"{2**index}*x{index}" for index in range(10)) + " >= 683",
            "y = " + " + ".join(f"{2**index}*{name}" for index, name in enumerate("jihgfedcba")) + " >= 683",
            "as x8, a as x9",
        ),
    ],
)
def test_signals_with_other_names_are_tried_in_every_order(key, text, note):
    result = grade_one(key, text)
    assert result.verdict == "right" and note in result.note


def test_signals_with_the_names_of_the_key_are_never_permuted():
    assert grade_one("y = a & ~b", "y = b - a >= 1").wrong_rows == 2
    assert grade_one("y = a & ~b & ~c", "y = p - a - q >= 1").verdict == "wrong"
    assert grade_one("s = a | b; c = a & b", "s = a + b >= 2\nc = a + b >= 1").verdict == "wrong"


def test_an_incomplete_pairing_search_is_undecided():
    key = "y(t) = " + " & ".join(f"{name}(t-1)" for name in "abcdef")
    assert grade_one(key, "y(t+1) = p + q + r + s + u + v >= 5").verdict == "undecided"


@pytest.mark.parametrize("seed", range(20))
def test_the_pairing_search_agrees_with_brute_force(seed):
    random = np.random.default_rng(seed)
    actual, care = random.integers(0, 2, (2, 2, 16), np.uint8)

    def permute_table(input_order, output_order):
        axes = [0, *(index + 1 for index in input_order)]
        return actual[list(output_order)].reshape(2, 2, 2, 2, 2).transpose(axes).reshape(2, 16)

    expected = permute_table(random.permutation(4), random.permutation(2))
    input_orders = [order for order in itertools.permutations(range(4)) if seed % 2 or order[1] == 1]
    pairings = itertools.product(input_orders, [(0, 1), (1, 0)])
    solutions = [pairing for pairing in pairings if not ((permute_table(*pairing) ^ expected) & care).any()]
    free_inputs = [0, 1, 2, 3] if seed % 2 else [0, 2, 3]
    assert find_table_pairing(actual, expected, care, free_inputs, [0, 1]) in (solutions or [None])


@pytest.mark.parametrize(
    "text",
    [
        "outputs z, w\ny fires when a + b >= 2\nz fires unless y\nw fires when y + a >= 1",
        "y fires when a + b >= 2\noutput z fires unless y\noutput w fires when y + a >= 1",
        "hidden y = a + b >= 2\noutput z = a + b >= 1",
    ],
)
def test_a_hidden_unit_never_replaces_a_declared_output(text):
    net = read_listing(text).net
    assert not any(grade("y = a & b", [text, net, serialize_net(net, ".json")]))


@pytest.mark.parametrize(
    ("text", "max_latency", "verdict", "late"),
    [
        ("y(t) = x(t-2) >= 1", None, "right", 0),
        ("y(t) = x(t-5) >= 1", None, "wrong", 0),
        ("y(t) = x(t-5) >= 1", 2, "wrong", 0),
        ("y(t) = x(t-5) >= 1", 3, "right", 3),
        ("y(t) = x(t-22) >= 1", 20, "right", 20),
        ("y(t) = x(t-1) >= 1", 3, "wrong", 0),
        ("latency 3\ny(t) = x(t-5) >= 1", None, "wrong", 0),
        ("period 2\ny(t) = x(t-4) >= 1", None, "wrong", 0),
    ],
)
def test_a_key_that_states_delays_allows_only_max_latency(tmp_path, text, max_latency, verdict, late):
    result = grade_one("y(t) = x(t-2)", text, max_latency=max_latency, feedback=tmp_path)
    assert (result.verdict, result.late) == (verdict, late)


def test_max_latency_on_the_command_line(cli, tmp_path):
    (tmp_path / "late.txt").write_text("y(t) fires when x(t-5) >= 1")
    assert "3 steps late, which needs --max-latency 3" in cli("grade", "y(t) = x(t-2)", "late.txt")[1]
    statuses = [cli("grade", "y = x", "late.txt", f"--max-latency={steps}")[0] for steps in (5, 4, -1)]
    assert statuses == [0, 1, 2]


def test_a_page_is_replaced_only_by_its_own_submission(cli, tmp_path):
    for student in "ann", "bo":
        (tmp_path / student).mkdir()
    for attempt in "first", "second":
        for student in "ann", "bo":
            (tmp_path / student / "q1.txt").write_text(f"{XOR_NET}  # {attempt} of {student}")
            assert cli("grade", XOR, f"{student}/q1.txt", "--feedback", "pages")[0] == 0
    pages = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "pages").iterdir()}
    assert pages.keys() == {"q1.html", "bo-q1.html"}
    assert "second of ann" in pages["q1.html"] and "second of bo" in pages["bo-q1.html"]


@pytest.mark.parametrize("section_id", ["feedback", "lesson"])
def test_a_saved_feedback_page_is_not_a_submission(tmp_path, section_id):
    (tmp_path / "ann.txt").write_text(XOR_NET)
    (tmp_path / "ann.html").write_text(f'<!DOCTYPE html><section id="{section_id}"></section>')
    assert [result.verdict for result in grade(XOR, tmp_path)] == ["right"]


def test_no_submission_in_a_directory_is_skipped(tmp_path):
    directory = tmp_path / "work"
    (directory / "ann").mkdir(parents=True)
    for name in "ann/q1.txt", "bo.txt":
        (directory / name).write_text(XOR_NET)
    (directory / "link").symlink_to(tmp_path, target_is_directory=True)
    for _ in range(2):
        assert [result.verdict for result in grade(XOR, directory, feedback=directory / "ann")] == [
            "right",
            "right",
            "unreadable",
        ]
