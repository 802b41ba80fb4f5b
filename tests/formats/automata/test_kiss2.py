from random import Random

import pytest

import mplogic
from mplogic.formats.automata.kiss2 import read_kiss2
from mplogic.formats.source_file import SourceFile

TOGGLE = ".i 1\n.o 1\n0 a a 0\n1 a b 0\n0 b b 1\n1 b a 1\n"


def read_machine(text):
    return read_kiss2(SourceFile("machine.kiss2", text.encode()))


@pytest.mark.parametrize("seed", range(10))
def test_a_compiled_machine_follows_its_table_on_random_walks(seed):
    random = Random(seed)
    states = [f"s{number}" for number in range(random.randint(1, 6))]
    table = {
        (state, cube): (random.choice(states), "".join(random.choices("001-", k=2)))
        for state in states
        for cube in random.choice([["0-", "1-"], ["-0", "01", "11"], ["00", "1-"]])
    }
    rows = [f"{cube} {state} {next_state} {outputs}" for (state, cube), (next_state, outputs) in table.items()]
    spec = read_machine("\n".join([".i 2", ".o 2", f".r {states[-1]}", *rows]))
    net = mplogic.compile(spec, model=random.choice(["mp", "threshold"]), effort="fast")
    assert mplogic.verify(spec, net)
    state, inputs, expected = states[-1], [], []
    for _ in range(200):
        cube = random.choice([cube for present, cube in table if present == state])
        inputs.append([random.randrange(2) if value == "-" else int(value) for value in cube])
        state, outputs = table[state, cube]
        expected.append(outputs)
    run = net.run(inputs)
    for outputs, *bits in zip(expected, run["y0"], run["y1"], strict=True):
        assert all(value in ("-", str(bit)) for value, bit in zip(outputs, bits, strict=True))


def test_outputs_are_dont_cares_after_an_unspecified_transition():
    only_ones = read_machine(".i 1\n.o 1\n1 a b 0\n1 b a 1\n")
    assert mplogic.verify(only_ones, read_machine(TOGGLE))
    assert mplogic.verify(only_ones, "y(t) = ~y(t-1); y(-1) = 1")
    assert mplogic.verify(only_ones, "y(t) = x(t-1)").counterexample == {"x": (1, 1, 1)}


def test_equivalent_states_are_merged():
    doubled = read_machine(".i 1\n.o 1\n0 a c 0\n1 a b 0\n0 b d 1\n1 b c 1\n0 c a 0\n1 c d 0\n0 d b 1\n1 d a 1\n")
    assert doubled.logic.delay_count == read_machine(TOGGLE).logic.delay_count
    assert mplogic.verify(doubled, read_machine(TOGGLE))


def test_a_star_is_every_state():
    resetting = read_machine(".i 1\n.o 1\n.ilb x\n.ob y\n.r a\n0 * a 0\n1 a b 0\n1 b b 1\n")
    assert mplogic.verify(resetting, "y(t) = x(t) & x(t-1)")


@pytest.mark.parametrize("word", ["ANY", "any"])
def test_any_is_every_state_too(word):
    resetting = read_machine(f".i 1\n.o 1\n.ilb x\n.ob y\n0 {word} a 0\n1 a b 0\n1 b b 1\n")
    assert resetting.table.states == ["a", "b"] and mplogic.verify(resetting, "y(t) = x(t) & x(t-1)")


def test_a_state_that_can_be_entered_may_be_called_any():
    assert mplogic.verify(read_machine(TOGGLE.replace("b", "any")), read_machine(TOGGLE))


def test_a_title_comments_capitals_and_windows_line_ends_change_nothing():
    typed = "My machine\n\n" + TOGGLE.replace(".i", ".I").replace(" ", "\t").replace("\n", " # note\r\n") + ".E\n"
    assert mplogic.verify(read_machine(typed), read_machine(TOGGLE))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only a comment", "no rows"),
        ("0 a a 0\n", "line 1: a row comes before .i and .o"),
        ("x a a x\n" + TOGGLE, "line 1: a row comes before"),
        ("0 a a\n" + TOGGLE, "line 1: a row comes before"),
        ("r b\n" + TOGGLE, "line 1: .* a keyword is mistyped"),
        (".type f\n" + TOGGLE, "line 1: only .type fr"),
        (TOGGLE + "1 a\n", "line 7: a row is"),
        (TOGGLE + "11 a a 0\n", "line 7: the inputs of a row must be 1 of"),
        (TOGGLE + "- a a 0\n", "line 7: this row and the one on line 4 .* the next state"),
        (TOGGLE + "0 * * 1\n", "the one on line 3 .* the output 'y0'"),
        (".r c\n" + TOGGLE, "the start state 'c' is in no row"),
        (".i 1000000000\n", "the limit is"),
        (".ilb a b\n" + TOGGLE, "2 names where 1"),
        (TOGGLE + ".e\n" + TOGGLE, "already ended"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_location(text, message):
    with pytest.raises(mplogic.InputError, match=message):
        read_machine(text)


def test_a_file_truncated_between_rows_is_rejected(tmp_path):
    path = tmp_path / "cut.kiss2"
    path.write_text(".i 1\n.o 1\n.p 4\n0 a a 0\n1 a b 0\n0 b b 1\n")
    with pytest.raises(mplogic.InputError, match="line 6: the file seems truncated"):
        mplogic.read(path)
