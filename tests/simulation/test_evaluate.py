import subprocess
import sys
from random import Random

import numpy as np
import pytest

from mplogic.base.errors import InputError, LimitError
from mplogic.graph.bits import unpack_bits
from mplogic.graph.gates import GateBuilder
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.evaluate import compute_truth_table, table_blocks
from mplogic.spec.spec import Spec
from tests.random_logic import create_random_net, evaluate_net_row, list_all_rows

AND_NOT_NET = Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", Synapse("b", inhibits=True)])])


@pytest.mark.parametrize("inputs", [0, 1, 3, 6, 8])
def test_one_row_a_batch_and_the_table_follow_the_unit_rule(inputs):
    net, rows = create_random_net(Random(inputs), inputs, 10), list_all_rows(inputs)
    expected = [evaluate_net_row(net, row) for row in rows]
    assert list(net(*rows[-1]).values()) == expected[-1]
    assert net.evaluate(rows).tolist() == expected
    table = unpack_bits(net.truth_table().packed, max(64, len(rows)))
    assert table[:, : len(rows)].T.tolist() == expected
    assert not table[:, len(rows) :].any()


def test_one_row_may_be_positional_named_a_mapping_or_an_array():
    results = (
        AND_NOT_NET(1, 0),
        AND_NOT_NET(b=0, a=1),
        AND_NOT_NET(True, b=0.0),
        AND_NOT_NET({"a": 1, "b": 0}),
        AND_NOT_NET(np.array([1, 0])),
    )
    assert all(result == {"y": 1} for result in results)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, float, object])
@pytest.mark.parametrize("order", "CF")
def test_a_large_batch_of_any_type_and_layout(dtype, order):
    rows = np.random.default_rng(0).integers(0, 2, (140_001, 2))
    assert (AND_NOT_NET.evaluate(rows.astype(dtype, order=order))[:, 0] == (rows[:, 0] > rows[:, 1])).all()


def test_columns_are_read_by_name_and_a_batch_may_be_empty():
    assert AND_NOT_NET.evaluate({"b": [0, 1], "a": [1, 1]}).tolist() == [[1], [0]]
    assert AND_NOT_NET.evaluate([]).shape == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AND_NOT_NET(a=1), "no value was given for the input b"),
        (lambda: AND_NOT_NET(a=1, b=0, c=1), "no input c"),
        (lambda: AND_NOT_NET(1, 0, 1), "3 values are too many"),
        (lambda: AND_NOT_NET(1, a=0), "both by position and by name"),
        (lambda: AND_NOT_NET(a=[0, 1], b=1), "takes one value"),
        (lambda: AND_NOT_NET(a=256, b=0), "input a is 256"),
        (lambda: AND_NOT_NET(a=1, b="0"), "input b is '0'"),
        (lambda: AND_NOT_NET(a=None, b=0), "input a is None"),
        (lambda: AND_NOT_NET.evaluate([[0, 0], [1, -1]]), "input b is -1 in row 1"),
        (lambda: AND_NOT_NET.evaluate([[0.5, float("nan")]]), "input a is 0.5"),
        (lambda: AND_NOT_NET.evaluate([0, 1]), "call the net itself"),
        (lambda: AND_NOT_NET.evaluate([[0, 1], [1]]), "must all have the same length"),
        (lambda: AND_NOT_NET.evaluate({"a": [1]}), "no column for the input b"),
        (lambda: AND_NOT_NET.evaluate_packed(np.zeros((2, 1))), "uint64"),
        (lambda: AND_NOT_NET.evaluate_packed(np.zeros((1, 2), np.uint64)), r"shape \(2, words\)"),
        (lambda: Net(["a"], {"y": "y"}, [Unit("y", 1, [Synapse("a", delay=1)])]).truth_table(), "has delays"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_dont_cares_are_marked_and_read_as_zero():
    gates = GateBuilder(2)
    a, b = gates.inputs
    table = compute_truth_table(Spec(("a", "b"), ("y",), gates.build_graph([a]), gates.build_graph([b])))
    assert (table.packed.item(), table.dont_care.item()) == (0b0100, 0b1010)


def test_a_table_too_large_to_hold_still_streams():
    names = [f"x{i}" for i in range(41)]
    with pytest.raises(LimitError):
        compute_truth_table(Net(names[:36], {"y": "x35"}, []))
    with pytest.raises(LimitError):
        table_blocks(Net(names, {"y": "x0"}, []))
    first, packed, _ = next(table_blocks(Net(names[:36], {"y": "x35"}, [])))
    assert (first, packed[0, 0]) == (0, 0xAAAA_AAAA_AAAA_AAAA)


def test_small_jobs_never_import_numba():
    code = """import sys
from mplogic import Net, Unit, verify
x = [f"x{i}" for i in range(50)]
Net(x[:20], {"y": "y"}, [Unit("y", 9, x[:20])]).truth_table()
assert verify(*(Net(x, {"y": "y"}, [Unit("y", t, x)]) for t in (49, 50))).status == "different"
assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)
