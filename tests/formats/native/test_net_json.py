import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mplogic.base.errors import InputError
from mplogic.formats.native import net_json
from mplogic.formats.source_file import SourceFile
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

VERSION_1_TEXT = Path(__file__).with_name("net_version_1.json").read_text(encoding="utf-8")
"""This file has every key of version 1. Never edit it: every later release must read it."""
XOR = """\
{"format": "mplogic-net", "version": 1,
 "inputs": ["a", "b"],
 "outputs": {"y": "either"},
 "units": [
  {"name": "both", "threshold": 2, "synapses": [{"from": "a"}, {"from": "b"}]},
  {"name": "either", "threshold": 1,
   "synapses": [{"from": "a"}, {"from": "b"}, {"from": "both", "inhibits": true}]}]}"""


def read_net(text):
    return net_json.read_net_json(SourceFile("net.json", text.encode()))


def test_a_file_written_by_hand_computes_xor():
    assert read_net(XOR).evaluate([[0, 0], [0, 1], [1, 0], [1, 1]]).ravel().tolist() == [0, 1, 1, 0]


def test_every_key_of_version_1_keeps_its_meaning():
    net = Net(
        ["a", "größe", "unused"],
        {"y": "soft", "wire": "a"},
        [
            Unit("cap", 0.5, [Synapse("a", -2), Synapse("height", 1e-7)]),
            Unit("held", 1, [Synapse("held", delay=2), Synapse("cap", inhibits=True)], start=1),
            Unit("soft", -1, transfer="logistic", gain=4),
        ],
        latency=2,
        period=3,
        domain="real",
        scaling={"a": Scaling(-1.5, 2), "größe": Scaling(scale=0.25)},
        lifting=Lifting("height", 10),
        readouts=[Readout("kind", {"in": "cap"}, "distance", True), Readout("level", {0: [], 2.5: ["soft", "held"]})],
    )
    assert read_net(VERSION_1_TEXT) == net
    assert net_json.write_net_json(net) == VERSION_1_TEXT


@given(
    st.lists(st.text(min_size=1), min_size=2, max_size=2, unique=True),
    st.lists(st.integers(-(10**30), 10**30) | st.floats(-1e299, 1e299), min_size=3, max_size=3),
)
def test_any_names_and_numbers_round_trip(names, numbers):
    unit = Unit(names[1], numbers[0], [Synapse(names[0], numbers[1])], start=numbers[2])
    net = Net(names[:1], {names[0]: names[1]}, [unit])
    assert read_net(net_json.write_net_json(net)) == net


def test_integral_values_of_any_type_are_written_as_integers():
    unit = Unit("u", 2.0, [Synapse("a", np.int64(3), delay=np.int32(1)), Synapse("a", np.float32(-2))])
    assert '"threshold": 2, "synapses": [{"from": "a", "weight": 3, "delay": 1}, {"from": "a", "weight": -2}]' in (
        net_json.write_net_json(Net(["a"], {}, [unit]))
    )


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ('"threshold": 2', '"treshold": 2', 5, "no key 'treshold'; did you mean 'threshold'"),
        ('"threshold": 2', '"threshold": 2, "threshold": 1', 5, "'threshold' appears twice"),
        ('"threshold": 2, ', "", 5, "needs the key 'threshold'"),
        ('"threshold": 1', '"threshold": "1"', 6, "must be a finite number"),
        ('"threshold": 1', '"threshold": true', 6, "must be a finite number"),
        ('"threshold": 1', '"threshold": NaN', 6, "must be a finite number"),
        ('"threshold": 1', '"threshold": 1e999', 6, "must be a finite number"),
        ('"threshold": 1', '"threshold": ' + "9" * 5000, 6, "too many digits"),
        ('"threshold": 1', '"threshold": ' + "[" * 100_000, 6, "nested deeper"),
        ('"threshold": 1', '"threshold": 1, "transfer": "relu"', 6, "must be one of step, sign"),
        ('"inhibits": true', '"inhibits": 1', 7, "true or false"),
        ('"inhibits": true', '"inhibits": true, "weight": 2', 7, "takes no weight"),
        ('"inhibits": true', '"delay": 0.5', 7, "delay must be an integer of at least 0"),
        ('"inhibits": true', '"inhibits": true,', 7, "comma"),
        ('"from": "both"', '"from": "Both"', 7, "did you mean 'both'"),
        ('"from": "both"', '"from": "either"', 6, "loop either -> either has no delay"),
        ('"name": "either"', '"name": "both"', 6, "two of the inputs and units are named 'both'"),
        ('"name": "either"', '"name": "\\ud800"', 6, "must be non-empty strings"),
        ('{"y": "either"}', '{"y": "either", "y": "a"}', 3, "'y' appears twice"),
        ('["a", "b"]', '"ab"', 2, "must be a list"),
        ('"version": 1', '"version": 2, "novelty": 1', 1, "has version 2"),
        ("mplogic-net", "other", 1, "not a net file"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_reports_its_line(old, new, line, message):
    with pytest.raises(InputError, match=message) as caught:
        read_net(XOR.replace(old, new))
    assert caught.value.place.line == line


def test_any_mutated_value_gives_a_located_error_or_a_net_that_round_trips():
    def generate_mutations(value):
        yield from [None, True, -1, 0.5, "", "a", [], {}, [[]], [{}], {"x": []}]
        for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
            for new in generate_mutations(value[key]):
                copy = value.copy()
                copy[key] = new
                yield copy

    rejected_count = 0
    for document in generate_mutations(json.loads(VERSION_1_TEXT)):
        try:
            net = read_net(json.dumps(document))
        except InputError as error:
            rejected_count += error.place.line == 1
        else:
            assert read_net(net_json.write_net_json(net)) == net
    assert rejected_count > 600
