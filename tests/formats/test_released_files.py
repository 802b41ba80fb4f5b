"""Compatibility with files saved by commit 30b4683. Never regenerate them: they stand for files that users have stored.

Stored keys are string literals here, and only the public API is used where possible, so that a rename cannot change
a format and its test together.
"""

import json
import re
import zlib
from pathlib import Path
from xml.etree import ElementTree

import networkx
import numpy as np
import pytest

import mplogic
from mplogic import Lifting, Net, Readout, Scaling, Synapse, Unit
from mplogic.formats.native.proof import deserialize_proof, serialize_proof
from mplogic.net.unit import Clock

RELEASED_DIRECTORY = Path(__file__).parent / "released"
PROOF_HEADER = b"mplogic proof 1\n"
REWRITE_COUNTS = {"sum": 57, "spliced": 205, "stepped": 774}
PROOF_KEY_SETS = {
    frozenset(keys)
    for keys in [
        ("inputs", "outputs", "delays", "premise", "chapters", "units", "vetoes", "copies"),
        ("count", "bytes"),
        ("steps", "initial"),
        ("unit", "node", "lag"),
        ("size", "threshold", "source", "weight", "whole"),
        ("subject", "size", "threshold", "linear", "window", "source", "weight", "hint"),
        ("steps", "kept"),
        ("first", "second", "from_second"),
        ("steps", "identities"),
        ("units", "vetoes", "equations"),
        ("old", "new", "blocks", "moves"),
        ("kind", "node", "leaves"),
    ]
}
EXPECTED_NETS = {
    "timed": Net(
        ["a", "b"],
        {"y": "q", "echo": "a"},
        [
            Unit("h", 2, [Synapse("a", 2), Synapse("b", inhibits=True)]),
            Unit("q", 1, [Synapse("h", delay=2), Synapse("q", delay=1), Synapse("b", -1)], start=1),
        ],
        latency=2,
        period=3,
        clock=Clock("clk", True),
    ),
    "real": Net(
        ["a", "b"],
        {"y": "y"},
        [
            Unit("h", 0.25, {"a": 1.5, "b": -0.5, "r": 0.75}, transfer="logistic", gain=2.5),
            Unit("y", 0.5, {"a": 1.25, "b": 2}),
        ],
        domain="real",
        scaling={"a": Scaling(5, 2)},
        lifting=Lifting("r", 3.5),
        readouts=[
            Readout("fruit", {"orange": [], "apple": ["y"]}, "distance"),
            Readout("ripe", {0: ["h"], 1: ["y"]}, reject=True),
        ],
    ),
}


def decompress_proof(data):
    """Return the JSON line and the binary arrays of a .proof file."""
    assert data.startswith(PROOF_HEADER)
    json_line, _, array_bytes = zlib.decompress(data.removeprefix(PROOF_HEADER)).partition(b"\n")
    return json_line, array_bytes


def collect_proof_key_sets(path):
    """Return the distinct key sets of the JSON objects in a .proof file."""
    key_sets = set()
    json.loads(decompress_proof(path.read_bytes())[0], object_hook=lambda entry: key_sets.add(frozenset(entry)))
    return key_sets


def read_graphml_key_declarations(path):
    return sorted(sorted(key.attrib.items()) for key in ElementTree.parse(path).iterfind("{*}key"))


def sort_synapses(net):
    """Return a copy of `net` with sorted synapses, since networkx does not preserve their order."""
    units = [Unit(u.name, u.threshold, sorted(u.synapses), u.start, u.transfer, u.gain) for u in net.units]
    settings = {"domain": net.domain, "scaling": net.scaling, "lifting": net.lifting, "readouts": net.readouts}
    return Net(net.inputs, net.outputs, units, net.latency, net.period, **settings)


def test_proof_fixtures_contain_every_record_type():
    paths = [RELEASED_DIRECTORY / f"{name}.proof" for name in REWRITE_COUNTS]
    assert set().union(*map(collect_proof_key_sets, paths)) == PROOF_KEY_SETS


@pytest.mark.parametrize("name", REWRITE_COUNTS)
def test_released_proof_verifies_by_its_rewrites(name):
    net, source, proof = (RELEASED_DIRECTORY / f"{name}.{extension}" for extension in ("json", "logic", "proof"))
    verdict = mplogic.verify(net, source, proof=proof)
    assert verdict.status == "proved"
    replay_method, *link_methods = verdict.method.split("; ")
    assert re.search(rf"\b{REWRITE_COUNTS[name]} rewrites\b", replay_method)
    # A source with delays is always compared with the premise by a general method. No other link may need one.
    assert ["source" in method for method in link_methods] == ([True] if name == "stepped" else [])


@pytest.mark.parametrize("name", REWRITE_COUNTS)
def test_released_proof_round_trips(name):
    data = (RELEASED_DIRECTORY / f"{name}.proof").read_bytes()
    assert decompress_proof(serialize_proof(deserialize_proof(data))) == decompress_proof(data)


def test_new_proof_has_released_keys(tmp_path):
    mplogic.compile(RELEASED_DIRECTORY / "sum.logic", model="threshold", effort="fast").save(tmp_path / "new.proof")
    key_sets = collect_proof_key_sets(tmp_path / "new.proof")
    assert {frozenset(["steps", "kept"]), frozenset(["units", "vetoes", "equations"])} <= key_sets <= PROOF_KEY_SETS


@pytest.mark.parametrize("extension", ["json", "net"])
@pytest.mark.parametrize("name", EXPECTED_NETS)
def test_released_net_loads_with_every_field(name, extension):
    net = mplogic.load(RELEASED_DIRECTORY / f"{name}.{extension}")
    assert net == EXPECTED_NETS[name]
    assert net.clock == EXPECTED_NETS[name].clock  # Net equality ignores the clock.


@pytest.mark.parametrize("name", [*EXPECTED_NETS, *REWRITE_COUNTS, "layered", "veto"])
def test_net_json_matches_released_file(name, tmp_path):
    released_path = RELEASED_DIRECTORY / f"{name}.json"
    mplogic.load(released_path).save(tmp_path / "new.json")
    assert json.loads((tmp_path / "new.json").read_text()) == json.loads(released_path.read_text())


@pytest.mark.parametrize("name", EXPECTED_NETS)
def test_listing_matches_released_file(name, tmp_path):
    EXPECTED_NETS[name].save(tmp_path / "new.net")
    assert (tmp_path / "new.net").read_text().split() == (RELEASED_DIRECTORY / f"{name}.net").read_text().split()


@pytest.mark.parametrize("name", EXPECTED_NETS)
def test_released_graphml_loads_with_every_field(name):
    net = Net.from_networkx(networkx.read_graphml(RELEASED_DIRECTORY / f"{name}.graphml"))
    assert sort_synapses(net) == sort_synapses(EXPECTED_NETS[name])


@pytest.mark.parametrize("name", EXPECTED_NETS)
def test_graphml_matches_released_file(name, tmp_path):
    new_path, released_path = tmp_path / "new.graphml", RELEASED_DIRECTORY / f"{name}.graphml"
    EXPECTED_NETS[name].save(new_path)
    assert read_graphml_key_declarations(new_path) == read_graphml_key_declarations(released_path)
    assert networkx.utils.graphs_equal(networkx.read_graphml(new_path), networkx.read_graphml(released_path))


@pytest.mark.parametrize("name", ["layered", "veto"])
def test_npz_matches_released_file(name, tmp_path):
    mplogic.load(RELEASED_DIRECTORY / f"{name}.json").save(tmp_path / "new.npz")
    with np.load(tmp_path / "new.npz") as actual, np.load(RELEASED_DIRECTORY / f"{name}.npz") as expected:
        assert set(actual) == set(expected)
        for key in expected:
            np.testing.assert_array_equal(actual[key], expected[key], err_msg=key, strict=True)


def test_networkx_attribute_keys():
    graph = EXPECTED_NETS["real"].graph
    released_keys = {"outputs", "latency", "period", "domain", "scaling", "lifting", "readouts", "clock"}
    assert set(graph.graph) == released_keys | {"module"}
    assert graph.nodes["a"] == {"kind": "input"}
    assert graph.nodes["r"] == {"kind": "lifted"}
    assert graph.nodes["h"] == {"kind": "unit", "threshold": 0.25, "start": 0, "transfer": "logistic", "gain": 2.5}
    assert graph.edges["a", "h", 0] == {"weight": 1.5, "inhibits": False, "delay": 0}


@pytest.mark.parametrize("name", EXPECTED_NETS)
def test_networkx_graph_round_trips(name):
    net = Net.from_networkx(EXPECTED_NETS[name].graph)
    assert sort_synapses(net) == sort_synapses(EXPECTED_NETS[name])
    assert net.clock == EXPECTED_NETS[name].clock


def test_simulation_attribute_keys():
    graph = mplogic.simulate(EXPECTED_NETS["timed"], a=[1, 0], b=[0, 0])
    assert set(graph.nodes["a"]) == {"kind", "value", "history"}
    unit_keys = {"kind", "threshold", "start", "transfer", "gain", "value", "history", "sum", "vetoed"}
    assert set(graph.nodes["h"]) == unit_keys
