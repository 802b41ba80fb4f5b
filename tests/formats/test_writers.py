"""Check every writer against the definition of a unit, mplogic's readers and external tools."""

import io
import itertools
import json
import random
import re

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysat.formula import CNF
from pysat.solvers import Cadical195

import mplogic
from mplogic.base.errors import InputError
from mplogic.formats.registry import read_file, read_source, save_net, serialize_net
from mplogic.formats.source_file import SourceFile
from mplogic.graph.bits import pack_bits, unpack_bits
from mplogic.net.cells import Cell, Library
from mplogic.net.coding import Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.bit_parallel import simulate_graph
from tests.random_sequential import simulate_net

SPECIAL_NAMES = [
    *[
        "a b",
        "a_b",
        "a#b",
        "a\\",
        "a\nb",
        " a",
        "x[3]",
        "输入",
        "_u8f93_u5165",
        "and",
        "logic",
        "clk",
        "CONST1",
        "1",
        "g0",
    ],
    *[".end", "{0}", "`define", "a//b", "/*", '"', "<&>", "$x", "a=b", "(*", "a", "a_d1", "a_2", "\0", "%d", "net"],
]


def generate_net(
    seed, delays=False, special_names=False, input_count=4, unit_count=8, max_fanin=5, large_scale=1 << 40
):
    """Return a random net. Some units have their weights multiplied by `large_scale`."""
    generator = random.Random(seed)
    names = (
        generator.sample(SPECIAL_NAMES, input_count + unit_count)
        if special_names
        else [f"s{k}" for k in range(input_count + unit_count)]
    )
    units = []
    for index, name in enumerate(names[input_count:], input_count):
        synapses, scale = [], generator.choice([1, 1, 1, large_scale])
        for _ in range(generator.randint(0, max_fanin)):
            delay, is_veto = generator.choice([0, 0, 1, 2]) * delays, generator.random() < 0.6 / max_fanin
            weight = 1 if is_veto else scale * generator.randint(-3, 4) + generator.randint(0, 1)
            synapses.append(Synapse(generator.choice(names if delay else names[:index]), weight, is_veto, delay))
        threshold = sum(s.weight for s in synapses if not s.inhibits) // 2 + generator.randint(0, 1)
        units.append(Unit(name, threshold, synapses, start=generator.randint(0, 1) * delays))
    # An unread input `clk` would be written as the clock.
    echoed_input = "clk" if "clk" in names[:input_count] else names[0]
    output_sources = [*names[input_count:], echoed_input, names[-1]]
    ports = generator.sample(SPECIAL_NAMES, len(output_sources)) if special_names else [*output_sources[:-2], "y", "z"]
    return Net(names[:input_count], dict(zip(ports, output_sources, strict=True)), units)


def simulate_graph_steps(graph, rows):
    state, outputs = graph.initial.tolist(), []
    for row in rows:
        values = unpack_bits(
            simulate_graph(graph.to_combinational(), pack_bits(np.array([*row, *state], np.uint8)[:, None])), 1
        )[:, 0].tolist()
        outputs.append(values[: len(graph.outputs)])
        state = values[len(graph.outputs) :]
    return outputs


def generate_rows(net, count=24):
    """Return all input rows of a small combinational net, or else `count` random rows."""
    if len(net.inputs) <= 4 and not net.has_delays:
        return list(itertools.product((0, 1), repeat=len(net.inputs)))
    return np.random.default_rng(0).integers(0, 2, (count, len(net.inputs))).tolist()


def round_trip_net(net, extension):
    content = serialize_net(net, extension)
    return read_source(SourceFile("net" + extension, content if isinstance(content, bytes) else content.encode()))


@pytest.mark.parametrize("extension", [".blif", ".aig", ".aag", ".v", ".th"])
@given(seed=st.integers(), delays=st.booleans(), special_names=st.booleans(), wide=st.booleans())
def test_written_netlists_round_trip(extension, seed, delays, special_names, wide):
    sizes = {"input_count": 22, "unit_count": 3, "max_fanin": 40} if wide else {}
    sizes |= {"large_scale": 1 << 20} if extension == ".th" else {}
    net = generate_net(seed, delays and extension != ".th", special_names, **sizes)
    reloaded, rows = round_trip_net(net, extension), generate_rows(net, 12)
    assert simulate_graph_steps(reloaded.logic, rows) == simulate_net(net, rows)
    assert (special_names and extension == ".th") or (reloaded.inputs, tuple(reloaded.outputs)) == (
        net.inputs,
        tuple(net.outputs),
    )


def test_a_threshold_list_round_trip_keeps_the_unit_count():
    net = generate_net(1, large_scale=1 << 20)
    assert len(round_trip_net(net, ".th").units) == len(net.units)


@pytest.mark.parametrize("extension", [".blif", ".v", ".th"])
def test_a_valid_name_has_priority_over_a_sanitized_one(extension):
    assert re.search(r" a_b_2(,\n  input)? a_b\b", serialize_net(Net(["a b", "a_b"], {"y": "a b"}, []), extension))


@pytest.mark.parametrize("extension", [".blif", ".aig"])
@pytest.mark.parametrize("seed", range(3))
def test_abc_proves_the_netlist_equal_to_the_table(run_tool, tmp_path, extension, seed):
    net = generate_net(seed, special_names=seed == 0, input_count=9, unit_count=12, max_fanin=30)
    rows = list(itertools.product((0, 1), repeat=9))
    cubes = [
        "".join(map(str, [*row, " ", *outputs])) for row, outputs in zip(rows, simulate_net(net, rows), strict=True)
    ]
    (tmp_path / "table.pla").write_text("\n".join([".i 9", f".o {len(net.outputs)}", *cubes, ".e\n"]))
    save_net(net, tmp_path / f"net{extension}")
    assert "Networks are equivalent" in run_tool("berkeley-abc", "-q", f"cec -n table.pla net{extension}")


@pytest.mark.parametrize("extension", [".blif", ".aig"])
def test_abc_proves_that_delays_became_registers(run_tool, tmp_path, extension):
    toggle = Unit("q", 1, [Synapse("a", delay=2), Synapse("q", inhibits=True, delay=1)], start=1)
    save_net(Net(["a"], {"q": "q"}, [toggle]), tmp_path / f"net{extension}")
    reference_blif = (
        ".model m\n.inputs a\n.outputs q\n.latch a b 0\n.latch b c 0\n.latch q p 1\n.names c p q\n10 1\n.end\n"
    )
    (tmp_path / "source.blif").write_text(reference_blif)
    assert "Networks are equivalent" in run_tool("berkeley-abc", "-q", f"dsec source.blif net{extension}")


@pytest.mark.parametrize("name", ["net.v", "net.cells.v"])
@pytest.mark.parametrize("seed", range(6))
def test_icarus_simulates_the_verilog(run_tool, tmp_path, seed, name):
    net = generate_net(
        seed,
        delays=seed % 2,
        special_names=seed < 4,
        input_count=20 if seed < 4 else 90,
        unit_count=11,
        max_fanin=4 ** (seed % 5),
    )
    save_net(net, tmp_path / name)
    assert_icarus_agrees(
        run_tool, tmp_path, net, name, "-g2012" if seed % 2 else "-g2001" if name == "net.v" else "-g2005"
    )


def assert_icarus_agrees(judge, tmp_path, net, name, dialect="-g2005"):
    rows, inputs, outputs = generate_rows(net), len(net.inputs), len(net.outputs)
    ports = ["clk"] * net.has_delays + [f"x[{k}]" for k in range(inputs)] + [f"y[{k}]" for k in range(outputs)]
    steps = [f'x = \'b{"".join(map(str, row))}; #1 $display("%b", y); clk = 1; #1 clk = 0;' for row in rows]
    bench = f"module bench; reg clk = 0; reg [0:{inputs - 1}] x; wire [0:{outputs - 1}] y; net dut({', '.join(ports)});"
    (tmp_path / "bench.v").write_text("\n".join([bench, "initial begin", *steps, "end endmodule\n"]))
    judge("iverilog", dialect, "-o", "bench", "bench.v", name)
    assert judge("vvp", "-n", "bench").split() == ["".join(map(str, row)) for row in simulate_net(net, rows)]


@pytest.mark.parametrize("name, command", [("net.v", "read_verilog"), ("net.blif", "read_blif")])
@pytest.mark.parametrize("delays", [False, True])
def test_yosys_reads_the_same_function(run_tool, tmp_path, name, command, delays):
    net = generate_net(5, delays, special_names=not delays, input_count=16, unit_count=5, max_fanin=30)
    save_net(net, tmp_path / name)
    run_tool(
        "yosys", "-q", "-p", f"{command} {name}; proc; opt_expr -fine; wreduce; techmap; opt_clean; write_blif out.blif"
    )
    rows = generate_rows(net)
    clocked = [[0, *row] for row in rows] if delays and name == "net.v" else rows
    assert simulate_graph_steps(read_file(tmp_path / "out.blif").logic, clocked) == simulate_net(net, rows)


@pytest.mark.parametrize("delays", [False, True])
def test_yosys_finds_a_threshold_cell_for_each_unit_and_the_same_function(run_tool, tmp_path, delays):
    net = generate_net(3, delays, special_names=True, input_count=8, unit_count=9, max_fanin=7)
    save_net(net, tmp_path / "net.cells.v")
    run_tool("yosys", "-q", "-p", "read_verilog net.cells.v; select -assert-count 9 net/t:threshold_cell")
    reloaded, rows = read_file(tmp_path / "net.cells.v"), generate_rows(net)
    assert (reloaded.inputs, simulate_graph_steps(reloaded.logic, rows)) == (
        net.inputs,
        simulate_net(net, rows),
    )


def test_synthesis_makes_few_gates_of_a_small_threshold_cell(run_tool, tmp_path):
    save_net(Net([*"abcd"], {"y": "y"}, [Unit("y", 4, [*"abc", Synapse("d", 2)])]), tmp_path / "net.cells.v")
    run_tool("yosys", "-q", "-p", "read_verilog net.cells.v; synth -flatten -top net; select -assert-max 6 t:*")


SPECIAL_NAME_CELLS = Library(
    "odd",
    [
        Cell("and", (1, 1), 2, pins=("y", "or")),
        Cell("net", (1, 1, 1), 2),
        Cell("a*/b", (2, 1, 1, -3), 2, 1.5, pins=("输入", "a b", "c", "d")),
        Cell("wide", (1,) * 9, 5),
        Cell("tie", (), 0),
    ],
)


@pytest.mark.parametrize("negated", [False, True])
def test_each_unit_is_an_instance_of_its_cell(run_tool, tmp_path, negated):
    generator, names, units = random.Random(1), [f"x{k}" for k in range(9)], [Unit("never", 1)]
    for number, cell in enumerate([*SPECIAL_NAME_CELLS] * 3):
        flips = [negated and generator.random() < 0.5 for _ in cell.pins]
        pins = zip(generator.sample(names, len(flips)), cell.weights, flips, strict=True)
        synapses = [Synapse(name, 3 * (-w if flip else w), delay=generator.randint(0, 1)) for name, w, flip in pins]
        threshold = cell.threshold - sum(w for w, flip in zip(cell.weights, flips, strict=True) if flip)
        units.append(Unit(f"u{number}", 3 * threshold - 1, generator.sample(synapses, len(synapses))))
        names += [f"u{number}"] * bool(synapses)
    net = Net(names[:9], {unit.name: unit.name for unit in units}, units)
    net.save(tmp_path / "net.v", cells=SPECIAL_NAME_CELLS)
    assert_icarus_agrees(run_tool, tmp_path, net, "net.v")
    run_tool("yosys", "-q", "-p", "read_verilog net.v; select -assert-count 15 net/c:*_unit")
    rows = generate_rows(net)
    assert simulate_graph_steps(read_file(tmp_path / "net.v").logic, rows) == simulate_net(net, rows)


def test_a_net_that_was_compiled_for_a_library_is_written_in_its_cells(cli, tmp_path):
    assert cli("compile", "y = maj(a, b, c)", "--cells", "majority", "-o", "y.v")[0] == 0
    assert "maj3 y_unit (.a(a), .b(b), .c(c), .y(y));" in (tmp_path / "y.v").read_text()
    assert cli("verify", "y.v", "y = maj(a, b, c)")[0] == 0


def test_the_error_names_a_unit_that_matches_no_cell(tmp_path):
    with pytest.raises(InputError, match="no cell of majority computes unit 'y'"):
        Net([*"abc"], {"y": "y"}, [Unit("y", 3, [*"abc"])]).save(tmp_path / "net.v", cells="majority")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("saved_extension", [".json", ".net", ".blif"])
@pytest.mark.parametrize("clock, edge", [("clk", "re"), ("phi", "fe")])
def test_a_written_netlist_uses_the_clock_of_its_source(run_tool, tmp_path, clock, edge, saved_extension):
    blif = f".inputs d {clock}\n.outputs q\n.names d q n\n10 1\n01 1\n.latch n q {edge} {clock} 0\n.end\n"
    (tmp_path / "toggle.blif").write_text(blif)
    mplogic.compile(tmp_path / "toggle.blif").save(tmp_path / f"kept{saved_extension}")
    mplogic.compile(tmp_path / f"kept{saved_extension}").save(tmp_path / "net.v")
    tick = '#1 $write("%b", q); c = ~c;'
    bench = f"module bench; reg c = {int(edge == 'fe')}; wire q; net u(1'b1, c, q); initial repeat (6) begin {tick} end"
    (tmp_path / "bench.v").write_text(bench + " endmodule\n")
    run_tool("iverilog", "-g2012", "-o", "bench", "bench.v", "net.v")
    assert run_tool("vvp", "-n", "bench") == "011001"


def test_a_threshold_list_rejects_numbers_beyond_32_bits():
    with pytest.raises(InputError, match="32-bit.*'y'"):
        serialize_net(Net(["a", "b"], {"y": "y"}, [Unit("y", 1, [Synapse("a", 1 << 31), "b"])]), ".th")


@pytest.mark.parametrize("seed, large_scale", [(0, 1), (1, 1), (2, 1 << 30), (3, 1 << 55), (4, 1 << 55)])
@pytest.mark.parametrize(
    "sizes",
    [{}, {"input_count": 20, "unit_count": 150, "max_fanin": 4}, {"input_count": 1, "unit_count": 2, "max_fanin": 1}],
)
def test_onnx_runtime_computes_the_net(seed, large_scale, sizes):
    runtime, onnx = pytest.importorskip("onnxruntime"), pytest.importorskip("onnx")
    net = generate_net(seed, special_names=not sizes, large_scale=large_scale, **sizes)
    onnx.checker.check_model(net.to_onnx(), full_check=True)
    session, rows = runtime.InferenceSession(serialize_net(net, ".onnx")), generate_rows(net)
    assert session.run(["outputs"], {"inputs": np.array(rows, np.float32)})[0].tolist() == simulate_net(net, rows)
    assert json.loads(session.get_modelmeta().custom_metadata_map["inputs"]) == list(net.inputs)


def list_satisfying_rows(net):
    """Return the inputs and outputs of each row in which at least one output is 1."""
    rows = generate_rows(net)
    return [[*row, *outputs] for row, outputs in zip(rows, simulate_net(net, rows), strict=True) if any(outputs)]


@given(st.integers(), st.booleans())
def test_the_solutions_of_the_cnf_are_the_rows_that_fire(seed, special_names):
    net = generate_net(seed, special_names=special_names, unit_count=2)
    text = serialize_net(net, ".cnf")
    formula = CNF(from_string=text)
    assert f"p cnf {formula.nv} {len(formula.clauses)}\n" in text
    with Cadical195(bootstrap_with=formula.clauses) as solver:
        solutions = [[int(x > 0) for x in model[:8]] for model in solver.enum_models()]
    assert sorted(solutions) == list_satisfying_rows(net)


def test_a_sat_solver_finds_the_rows_of_a_wide_unit():
    weights = np.random.default_rng(0).integers(-9999, 9999, 40).tolist()
    net = Net(
        [f"x{k}" for k in range(40)], {"y": "y"}, [Unit("y", 7, [Synapse(f"x{k}", w) for k, w in enumerate(weights)])]
    )
    rows = generate_rows(net)
    with Cadical195(bootstrap_with=CNF(from_string=serialize_net(net, ".cnf")).clauses) as solver:
        actual = [[solver.solve([k if x else -k for k, x in enumerate(row, 1)])] for row in rows]
    assert actual == simulate_net(net, rows)


@given(st.integers(), st.booleans())
def test_the_solutions_of_the_opb_are_the_rows_that_fire(seed, special_names):
    net = generate_net(seed, special_names=special_names, unit_count=3)
    header, *lines = serialize_net(net, ".opb").splitlines()
    constraints = [re.fullmatch(r"((?:[-+]\d+ x\d+ )+)(>?=) (-?\d+) ;", line) for line in lines if line[0] != "*"]
    assert header == f"* #variable= 12 #constraint= {len(constraints)}"
    points = np.arange(1 << 12)[:, None] >> np.arange(12)[::-1] & 1
    for terms, relation, bound in (constraint.groups() for constraint in constraints):
        sums = sum(int(weight) * points[:, int(x) - 1] for weight, x in re.findall(r"(\S+) x(\d+)", terms))
        points = points[sums == int(bound) if relation == "=" else sums >= int(bound)]
    assert points[:, :9].tolist() == list_satisfying_rows(net)


@given(st.integers(), st.booleans())
def test_networkx_reads_the_net_from_graphml(seed, special_names):
    net = generate_net(seed, delays=True, special_names=special_names)
    graph = networkx.parse_graphml(serialize_net(net, ".graphml"), force_multigraph=True)
    graph.graph["outputs"] = json.loads(graph.graph["shown"])
    rows = generate_rows(net)
    assert simulate_net(Net.from_networkx(graph), rows) == simulate_net(net, rows)


@given(st.integers(), st.integers(1, 9))
def test_the_matrices_compute_the_net_layer_by_layer(seed, output_count):
    net = generate_net(seed)
    net = Net(net.inputs, dict(list(net.outputs.items())[output_count : 2 * output_count]), net.units)
    rows, arrays = generate_rows(net), np.load(io.BytesIO(serialize_net(net, ".npz")))
    values = np.array(rows)
    for index, layer in enumerate(net.to_matrices()):
        assert np.array_equal(arrays[f"weights_{index}"], layer.weights)
        values = values @ layer.weights.T >= arrays[f"thresholds_{index}"]
    assert values.tolist() == simulate_net(net, rows)


def test_the_matrices_of_a_learned_net_keep_its_scaling_and_transfer_functions():
    units = [
        Unit("h", 0.5, [Synapse("x", 1.5)], transfer="logistic", gain=2),
        Unit("y", -1, [Synapse("h", -0.25), "x"], transfer="linear"),
    ]
    values = np.array([7.0])
    for layer in Net(["x"], {"y": "y"}, units, domain="real", scaling={"x": Scaling(3, 8)}).to_matrices():
        sums = layer.gains * (layer.weights @ values - layer.thresholds)
        values = np.where(np.array(layer.transfers) == "logistic", 1 / (1 + np.exp(-sums)), sums)
    assert values.tolist() == pytest.approx([1.5 - 0.25 / (1 + np.exp(-0.5))])


@pytest.mark.parametrize("extension", [".blif", ".aig", ".v", ".th", ".cnf", ".opb"])
def test_file_size_is_linear_in_fanin(extension):
    def measure_size(width):
        synapses = [Synapse(f"x{k}", k * 37 % 255 + 1) for k in range(width)]
        return len(
            serialize_net(Net([s.source for s in synapses], {"y": "y"}, [Unit("y", 64 * width, synapses)]), extension)
        )

    assert measure_size(400) < 15 * measure_size(40)


@pytest.mark.parametrize("extension", [".th", ".cnf", ".opb"])
def test_a_format_without_registers_rejects_delays_and_keeps_the_existing_file(tmp_path, extension):
    path = tmp_path / f"net{extension}"
    path.write_text("earlier")
    with pytest.raises(InputError, match="cannot hold delays, and unit 'late'"):
        save_net(Net(["a"], {"y": "late"}, [Unit("late", 1, [Synapse("a", delay=1)])]), path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("extension", [".blif", ".aig", ".v", ".th"])
def test_real_weights_are_written_only_if_the_net_is_still_logic(extension):
    synapses = [Synapse("a", 0.5), Synapse("b", 0.5)]
    reloaded = round_trip_net(Net(["a", "b"], {"y": "y"}, [Unit("y", 0.75, synapses)]), extension)
    assert simulate_graph_steps(reloaded.logic, [[0, 0], [0, 1], [1, 0], [1, 1]]) == [[0], [0], [0], [1]]
    with pytest.raises(InputError, match="holds only logic.*'y' is logistic"):
        serialize_net(Net(["a", "b"], {"y": "y"}, [Unit("y", 0.75, synapses, transfer="logistic")]), extension)


def test_an_unknown_extension_lists_the_known_ones(tmp_path):
    with pytest.raises(InputError, match=r"cannot write \.pla files; the formats to write are \.json .*\.blif"):
        save_net(generate_net(0), tmp_path / "net.pla")
