import networkx
import pytest

from mplogic import InputError, Net, Synapse, Unit
from mplogic.net.coding import Lifting, Readout, Scaling

MEMORY = Net(
    ["set", "unused", "reset"],
    {"q": "m", "echo": "set"},
    [Unit("m", 1, [Synapse("set", 2), Synapse("set", delay=3), Synapse("m", delay=1), Synapse("reset", 1, True)], 1)],
    latency=1,
)
LEARNED = Net(
    ["x"],
    {"ball": "ball"},
    [Unit("ball", -0.5, [Synapse("x", 0.25), Synapse("r", -1.0)], transfer="logistic", gain=2)],
    domain="real",
    scaling={"x": Scaling(1, 2)},
    lifting=Lifting("r"),
    readouts=[Readout("kind", {"in": ["ball"], "out": []})],
)


@pytest.mark.parametrize("net", [MEMORY, LEARNED])
def test_a_net_round_trips_through_its_graph(net):
    assert net.graph.number_of_edges() == net.synapse_count
    assert Net.from_networkx(net.graph) == net


def test_a_graph_needs_only_thresholds():
    graph = networkx.DiGraph([("a", "or"), ("b", "or"), ("a", "and"), ("b", "and"), ("or", 7)])
    graph.add_edge("and", 7, inhibits=True, colour="red")
    networkx.set_node_attributes(graph, {"or": 1, "and": 2, 7: 1}, "threshold")
    net = Net.from_networkx(graph)
    assert [net(a=a, b=b) for a in (0, 1) for b in (0, 1)] == [{"7": 0}, {"7": 1}, {"7": 1}, {"7": 0}]


@pytest.mark.parametrize(("kind", "reason"), [(networkx.DiGraph, "'b'.*threshold"), (networkx.Graph, "DiGraph")])
def test_a_graph_that_is_no_net_is_rejected(kind, reason):
    with pytest.raises(InputError, match=reason):
        Net.from_networkx(kind([("a", "b")]))


def make_and_not_graph(node_attributes=(), **edge_attributes):
    graph = networkx.DiGraph([("a", "y", {"color": "blue", "_note": 1}), ("b", "y", edge_attributes)])
    graph.nodes["y"].update({"threshold": 1, "pos": (0, 1)}, **dict(node_attributes))
    return graph


@pytest.mark.parametrize("attributes", [{"inhibitory": True}, {"veto": True}, {"kind": "Inhibitory"}, {"weight": -1}])
def test_an_edge_that_is_clearly_inhibitory_inhibits(attributes):
    assert Net.from_networkx(make_and_not_graph(**attributes)).truth_table()["y"].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (make_and_not_graph(sign=-1), "sign=-1.*inhibits"),
        (make_and_not_graph(type="-"), "type='-'"),
        (make_and_not_graph(Weight=2), "Weight=2"),
        (make_and_not_graph(arrowhead="odot"), "drawn as inhibitory"),
        (make_and_not_graph(label="Inhibitory"), "drawn as inhibitory"),
        (make_and_not_graph(inhibits=True, kind="excitatory"), "both"),
        (make_and_not_graph(inhibitory="no"), "true or false"),
        (make_and_not_graph({"bias": -1}), "bias=-1"),
        (make_and_not_graph({"kind": "inhibitory"}), "inhibits=True"),
        (make_and_not_graph({"kind": "input"}), "marked as an input"),
    ],
)
def test_an_unsupported_attribute_is_rejected(graph, message):
    with pytest.raises(InputError, match=message):
        Net.from_networkx(graph)


def test_the_graph_may_order_its_inputs_and_mark_its_outputs():
    graph = make_and_not_graph()
    graph.graph["inputs"] = ["b", "a"]
    graph.nodes["a"]["output"] = True
    net = Net.from_networkx(graph)
    assert (net.inputs, dict(net.outputs)) == (("b", "a"), {"a": "a"})


def test_graphml_round_trips_through_networkx(tmp_path):
    coding = {"scaling": {"x": Scaling(5, 2)}, "lifting": Lifting("h", 3), "readouts": [Readout("c", {0: [], 1: "u"})]}
    net = Net(["x"], {"y": "u"}, [Unit("u", 1.5, {"x": 1, "h": -0.5})], domain="real", **coding)
    net.save(tmp_path / "net.graphml")
    assert Net.from_networkx(networkx.read_graphml(tmp_path / "net.graphml")) == net
