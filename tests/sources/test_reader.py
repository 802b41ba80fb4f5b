import io
import itertools
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
import sympy

import mplogic
from mplogic import InputError, Net, Unit
from mplogic.sources import is_file_name

AND_NOT_PLA = ".i 2\n.o 1\n.ilb a b\n.ob y\n10 1\n.e\n"


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_columns(source, **reading):
    """Return the inputs of `source`, and each output's truth table as an integer."""
    table = mplogic.truth_table(source, **reading)
    return table.inputs, dict(zip(table.outputs, table.packed[:, 0].tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    ["adder.blf", "a.v", "A.V", "my table (1).csv", "../x/adder.aiger", "C:\\nets\\c17.bnch", "out.svg", "表.cvs"],
)
def test_text_that_looks_like_a_file_name_is_one(text):
    assert is_file_name(text)
    with pytest.raises(InputError, match="no such file"):
        mplogic.read(text)


@pytest.mark.parametrize("text", ["A.B", "x1.x2", "a.b.c", "(a).(b)", "not a.b", "A.B + C.D", "a + b >= 1.5", "door"])
def test_other_text_is_an_expression(text):
    assert not is_file_name(text)
    assert mplogic.read(text).outputs == ("y",)


def test_a_file_does_not_shadow_a_letter_or_a_dotted_product():
    for name in "a", "A.B":
        Path(name).write_text("c")
    assert [mplogic.read(name).inputs for name in ("a", "A.B")] == [("a",), ("A", "B")]


def test_a_mistyped_file_name_gets_a_suggestion():
    Path("adder.blif").touch()
    with pytest.raises(InputError, match="did you mean adder.blif"):
        mplogic.read("adder.blf")


def test_every_kind_of_source_gives_the_same_table():
    a, b = sympy.symbols("a b")
    Path("f.pla").write_text(AND_NOT_PLA)
    Path("f.logic").write_text("y = a & ~b")
    net = Net(["a", "b"], {"y": "y"}, [Unit("y", 1, ["a", mplogic.Synapse("b", inhibits=True)])])
    net.save("f.json")
    sources = ["a & ~b", a & ~b, {"y": a & ~b}, lambda a, b: a and not b, "f.pla", Path("f.logic"), "f.json", net]
    for source in [*sources, net.truth_table(), mplogic.read("a & ~b")]:
        assert read_columns(source) == (("a", "b"), {"y": 0b0100})
        assert read_columns(source, inputs="b, a") == (("b", "a"), {"y": 0b0010})


@pytest.mark.parametrize(("text", "read_as"), [("a & ~b", None), (AND_NOT_PLA, None), ("a,b,y\n1,0,1\n", "csv")])
def test_a_dash_reads_standard_input(monkeypatch, text, read_as):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert read_columns("-", read_as=read_as, missing=0, outputs="y") == (("a", "b"), {"y": 0b0100})


def test_rows_are_a_source():
    assert read_columns([[1, 0, 1]], inputs="a,b", outputs="y", missing=0) == (("a", "b"), {"y": 0b0100})


def test_a_file_without_an_extension_is_read_like_standard_input():
    Path("piped").write_text(AND_NOT_PLA)
    assert read_columns("piped", inputs="b a") == (("b", "a"), {"y": 0b0010})


def test_read_as_overrides_the_extension():
    Path("espresso.out").write_text(AND_NOT_PLA)
    assert read_columns("espresso.out", read_as=".pla")[1] == {"y": 0b0100}


@pytest.mark.parametrize("as_net", [False, True])
def test_inputs_and_outputs_select_and_order_the_ports(as_net):
    source = (mplogic.compile if as_net else mplogic.read)("p = a & ~b; q = c ^ a; r = 2a + b - d >= 2")
    subnet = mplogic.compile(source, inputs=["d", "new", "b", "a"], outputs=["r", "p"], optimize="none")
    assert (subnet.inputs, tuple(subnet.outputs)) == (("d", "new", "b", "a"), ("r", "p"))
    for d, new, b, a in itertools.product([0, 1], repeat=4):
        assert subnet(d, new, b, a) == {"r": int(2 * a + b - d >= 2), "p": int(a and not b)}
    with pytest.raises(InputError, match="leaves out the input c"):
        mplogic.read(source, inputs="a,b,d")
    with pytest.raises(InputError, match="'s', but the source has the outputs p, q, r"):
        mplogic.read(source, outputs="s")


def test_dont_cares_follow_their_inputs_and_outputs():
    Path("f.pla").write_text(".i 2\n.o 2\n.ilb a b\n.ob y z\n10 1-\n11 -1\n.e\n")
    table = mplogic.truth_table("f.pla", inputs="b,a", outputs="z")
    assert (table.packed.tolist(), table.dont_care.tolist()) == ([[0b1000]], [[0b0010]])


def test_only_the_delays_of_the_selected_outputs_are_kept():
    spec = mplogic.read("p(t) = a(t-2); q(t) = b(t-1) ^ q(t-1); r = a & b")
    assert not mplogic.read(spec, outputs="r").has_delays
    assert mplogic.verify(mplogic.read(spec, outputs="q", inputs="b"), "q(t) = b(t-1) ^ q(t-1)")


def test_a_file_without_names_takes_them_from_the_options():
    Path("f.pla").write_text(".i 2\n.o 1\n10 1\n.e\n")
    assert read_columns("f.pla", inputs="p,q", outputs="f") == (("p", "q"), {"f": 0b0100})


@pytest.mark.parametrize(
    ("source", "reading"),
    [(3.5, {}), (None, {}), ("a", {"inputs": "a,a"}), ("a", {"inputs": ""}), ("a", {"missing": "x"}), (Path("."), {})],
)
def test_an_unreadable_source_raises_mplogic_error(source, reading):
    with pytest.raises(mplogic.MplogicError):
        mplogic.read(source, **reading)


def test_load_rejects_logic_that_is_not_a_net():
    Path("f.pla").write_text(AND_NOT_PLA)
    with pytest.raises(InputError, match="mplogic.compile"):
        mplogic.load("f.pla")


def test_every_public_name_resolves():
    assert [name for name in mplogic.__all__ if not callable(getattr(mplogic, name))] == []


def test_errors_pickle_with_their_location():
    with pytest.raises(InputError) as error_info:
        mplogic.read("a & & b")
    assert str(pickle.loads(pickle.dumps(error_info.value))) == str(error_info.value)


def test_pools_of_threads_and_of_processes_compile_a_batch():
    batch = ["a ^ b ^ c", "maj(a, b, c, d, e) ^ f", "q(t) = q(t-1) ^ x", "ab + cd + ef + gh"] * 2
    expected = [mplogic.compile(text) for text in batch]
    for pool in ThreadPoolExecutor(4), ProcessPoolExecutor(2, get_context("spawn")):
        with pool:
            nets = list(pool.map(mplogic.compile, batch))
        assert nets == expected and all(net.report.verdict for net in nets)
