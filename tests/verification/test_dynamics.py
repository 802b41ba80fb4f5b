import re
from dataclasses import replace
from itertools import product
from random import Random

import networkx
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.verification import dynamics as module
from mplogic.verification.dynamics import analyze_dynamics
from tests.random_sequential import simulate_net


def create_recurrent_net(random, unit_count=6):
    names = [f"u{i}" for i in range(unit_count)]
    units = [
        Unit(name, random.randint(0, 1), ["x", *(Synapse(other, random.randint(-2, 2), delay=1) for other in names)])
        for name in names
    ]
    return Net(["x"], dict(zip(names, names, strict=True)), units)


def build_state_graph(net, x):
    graph = networkx.DiGraph()
    for number in range(1 << len(net.units)):
        state = f"{number:0{len(net.units)}b}"
        started = replace(net, units=[replace(u, start=int(bit)) for u, bit in zip(net.units, state, strict=True)])
        graph.add_edge(state, "".join(map(str, simulate_net(started, [[x]])[0])))
    return graph


@pytest.mark.parametrize("seed", range(10))
def test_attractors_and_basins_are_those_that_networkx_finds(seed, monkeypatch):
    net, x = create_recurrent_net(Random(seed)), seed % 2
    graph, result = build_state_graph(net, x), analyze_dynamics(net, {"x": x})
    assert set(result.graph.edges) == set(graph.edges)
    basins = {frozenset(c): networkx.ancestors(graph, c[0]) | {c[0]} for c in networkx.simple_cycles(graph)}
    expected = {cycle: (len(cycle), len(basin), "000000" in basin) for cycle, basin in basins.items()}
    assert {frozenset(attractor.states): attractor[1:] for attractor in result.attractors} == expected
    monkeypatch.setattr(module, "MAX_ENUMERATED_BITS", 0)
    by_sat = analyze_dynamics(net, {"x": x})
    assert by_sat.complete and {a.states for a in by_sat.attractors} == {a.states for a in result.equilibria}


def test_sat_finds_the_equilibria_of_a_large_ring_and_says_when_there_are_more():
    def create_ring(shift):
        return Net([], {}, [Unit(f"u{i}", 1, [Synapse(f"u{(i + shift) % 60}", delay=1)]) for i in range(60)])

    assert [attractor.states for attractor in analyze_dynamics(create_ring(1)).attractors] == [("0" * 60,), ("1" * 60,)]
    assert "at least 5 equilibria" in str(analyze_dynamics(create_ring(0), most=5))


def test_sign_units_keep_a_pattern_and_its_opposite():
    pattern = [1, -1, 1, 1, -1]
    units = [
        Unit(f"u{i}", 0, [Synapse(f"u{j}", 0.1 * a * b, delay=1) for j, b in enumerate(pattern)], transfer="sign")
        for i, a in enumerate(pattern)
    ]
    assert [a[:3] for a in analyze_dynamics(Net([], {}, units)).attractors] == [
        (("01001",), 1, 16),
        (("10110",), 1, 16),
    ]


def test_a_net_without_feedback_has_no_state():
    with pytest.raises(mplogic.InputError, match="no state"):
        analyze_dynamics(mplogic.compile("a & b"))


def generate_rules(random):
    """Return simple rules over few sources, so that many genes share a rule, are constant or have no reader."""
    genes = [f"g{number}" for number in random.sample(range(20), random.randint(2, 6))]

    def generate_rule():
        terms = [random.choice(["", "not "]) + random.choice([*genes[:3], "light"]) for _ in range(2)]
        return random.choice([terms[0], terms[0], " and ".join(terms), " or ".join(terms), "True"])

    return {gene: generate_rule() for gene in genes} | {"eye": "light"}


def enumerate_successors(rules, light):
    successors = {}
    for bits in product([0, 1], repeat=len(rules)):
        values = dict(zip(rules, bits, strict=True)) | {"light": light}
        successors["".join(map(str, bits))] = "".join(str(int(eval(rule, values))) for rule in rules.values())
    return successors


def convert_to_symbols(rule):
    return rule.replace("not ", "!").replace("and", "&").replace("or", "|").replace("True", "1")


FORMS = {
    "n.bnet": lambda gene, rule: f"{gene}, {convert_to_symbols(rule)}",
    "n.txt": lambda gene, rule: f"{gene} *= {rule}",
    "n.logic": lambda gene, rule: f"{gene}* = {rule}",
    "past.logic": lambda gene, rule: (
        f"{gene}(t) = " + re.sub(r"(g\d+|light)", r"\1(t-1)", rule.replace("True", "light or not light"))
    ),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("seed", range(12))
def test_the_state_of_a_network_is_its_own_variables(seed, name, tmp_path):
    rules = generate_rules(Random(seed))
    (tmp_path / name).write_text("".join(FORMS[name](*rule) + "\n" for rule in rules.items()))
    result, successors = mplogic.dynamics(tmp_path / name, {"light": seed % 2}), enumerate_successors(rules, seed % 2)
    assert result.bits == tuple(rules) and set(result.graph.edges) == set(successors.items())
    parts = networkx.weakly_connected_components(networkx.DiGraph(successors.items()))
    assert sorted(attractor.basin for attractor in result.attractors) == sorted(map(len, parts))


def test_hidden_variables_and_their_past_keep_their_names():
    assert mplogic.dynamics("_p(t+1) = ~_p(t-1); y(t) = _p & y(t-1) | x(t-5)").bits == ("y", "_p", "_p(t-1)")


def test_the_start_leads_where_a_run_does_although_the_input_was_0_before():
    source = "q(t) = q(t-1) | ~x(t-1)"
    for form in source, mplogic.compile(source):
        (reached,) = (attractor for attractor in mplogic.dynamics(form, {"x": 1}).attractors if attractor.holds_start)
        assert reached.states == ("1",) and mplogic.run(form, {"x": 1}, 5)["q"][-1] == 1


def test_the_states_of_a_machine_have_their_names(tmp_path):
    (tmp_path / "m.kiss2").write_text(".i 1\n.o 1\n0 a b 0\n0 b a 0\n0 twin b 0\n1 stuck a 1\n")
    result = mplogic.dynamics(tmp_path / "m.kiss2")
    assert result.attractors == ((("a", "b"), 2, 3, True),) and "no next state for the state stuck" in str(result)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.blif", ".model m\n.inputs x\n.outputs y\n.latch x p 0\n.latch x q 0\n.names p q y\n11 1\n.end\n"),
        ("n.bench", "INPUT(x)\nOUTPUT(y)\np = DFF(x)\nq = DFF(x)\ny = AND(p, q)\n"),
        ("n.aag", "aag 4 1 2 1 1\n2\n4 2\n6 2\n8\n8 4 6\ni0 x\nl0 p\nl1 q\no0 y\n"),
        (
            "n.v",
            "module m(input clk, x, output y); reg p, q; always @(posedge clk) begin p <= x; q <= x; end\n"
            "assign y = p & q; endmodule",
        ),
    ],
)
def test_the_registers_of_a_netlist_keep_their_names(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    result = mplogic.dynamics(tmp_path / name)
    assert (result.bits, result.attractors[0].basin) == (("p", "q"), 4)


def test_only_an_option_that_asks_for_a_net_changes_the_state():
    duplicate_rules = "P* = P; Q* = P; R* = P"
    with pytest.warns(UserWarning, match="does not change"):
        assert mplogic.dynamics(duplicate_rules, model="threshold").bits == ("P", "Q", "R")
    parity = "odd(t) = odd(t-1) ^ x"
    units = {unit.name for unit in mplogic.compile(parity, timing="stepped").units}
    assert set(mplogic.dynamics(parity, timing="stepped").bits) <= units
