import json
import xml.etree.ElementTree as ET
from pathlib import Path
from random import Random

import pytest

import mplogic
from tests.random_sequential import create_random_machine

THIRDS = Path(__file__).parents[3] / "circuits/timed/thirds.csv"
MEALY, MOORE = "y(t) = y(t-1) ^ x", "y(t+1) = y ^ x"


@pytest.fixture
def read_table(tmp_path):
    def read_text(text, name="t.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return mplogic.read(tmp_path / name, **options)

    return read_text


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("state,x,next,y\nE,0,E,0\nE,1,O,1\nO,0,O,1\nO,1,E,0\n", MEALY),
        ("Parity\n\nx;Present State;Next State;y\n0;E;E;0\n1;E;O;1\n0;O;O;1\n1;O;E;0\n", MEALY),
        ("state,next,x,y\nE,E,0,0\n,O,1,1\nO,O,0,1\n,E,1,0\n", MEALY),
        ("state,x,next,y\noff,0,off,0\noff,1,on,1\non,0,on,1\non,1,off,0\n", MEALY),
        ("state,x,next,y\nF,0,F,0\nF,1,T,1\nT,0,T,1\nT,1,F,0\n", MEALY),
        ("present state,x,next state,y\n0,0,0,0\n0,1,1,1\n1,0,1,1\n1,1,0,0\n", MEALY),
        ("state,0,1\nO,O/1,E/0\n->E,E/0,O/1\n", MEALY),
        ("state,x=0,x=1\nE,E / 0,O / 1\nO,O / 1,E / 0\n", MEALY),
        ("Present state,Next state,,Output,\n,x=0,x=1,x=0,x=1\nE,E,O,0,1\nO,O,E,1,0\n", MEALY),
        ("PS,NS (x=0),NS (x=1),z (x=0),z (x=1)\nE,E,O,0,1\nO,O,E,1,0\n", MEALY),
        ("现态,x,次态,y\n偶,0,偶,0\n偶,1,奇,1\n奇,0,奇,1\n奇,1,偶,0\n", MEALY),
        (",0,1\n→E,E,O\n*O,O,E\n", MEALY),
        (",0,1\n*O,O,E\n→E,E,O\n", MEALY),
        ("state,0,1,accept\nE,E,O,no\nO,O,E,yes\n", MEALY),
        ("| state | 0 | 1 | y |\n|---|---|---|---|\n| E | E | O | 0 |\n| O | O | E | 1 |\n", MOORE),
        ("Present state,Next state,,Output\n,x=0,x=1,\nE,E,O,0\nO,O,E,1\n", MOORE),
    ],
)
def test_every_layout_of_a_state_table_is_read(read_table, text, expression):
    spec = read_table(text)
    assert len(spec.table.states) == 2 and len(spec.table.transitions) == 4 and mplogic.verify(spec, expression)
    assert not mplogic.verify(spec, MOORE if expression == MEALY else MEALY)


def test_symbols_become_one_hot_inputs(read_table):
    spec = read_table("δ,a,b\n→p,q,p\nq,q,r\nr,q,s\n*s,q,p\n")
    assert spec.inputs == ("a", "b") and mplogic.verify(spec, "regex:(a|b)*abb")
    turnstile = read_table(
        "state,event,next,open\nshut,coin,free,1\nshut,push,shut,0\nfree,coin,free,1\nfree,push,shut,0\n"
    )
    assert mplogic.run(turnstile, "push coin coin push").states == [["shut", "shut", "free", "free"]]


def test_a_column_may_hold_several_bits(read_table):
    spec = read_table("state,ab,next,y\nS,0-,S,0\nS,10,S,0\nS,11,S,1\n")
    assert mplogic.verify(spec, "a & b")


@pytest.mark.parametrize(
    "text",
    ["state,x,next\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "state,x,next\noff,off,off\noff,on,on\non,off,on\non,on,off\n"],
)
def test_a_truth_table_may_have_an_input_called_state(read_table, text):
    assert mplogic.verify(read_table(text), "next = state ^ x")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,x,next,y\nA,0,B,0\n", "line 2: the next state 'B' has no row"),
        ("state,x,next,y\nA,0,A,0\nA,0,A,1\n", "line 3: this row and the one on line 2"),
        ("state,x,next,y\nA,,A,0\n", "the value of 'x' is missing"),
        ("state,x,next\nA,0,A\n", "no output"),
        ("state,x,next,y\n**A**,-,A,0\n", "remove the others"),
        ("state,x,next,y\nA,0,A,0\nA,NaN,A,0\n", "line 3: 'x' holds 'NaN'"),
        ("state,x,next,y\nA,-,A,0\nTotal,1,,2\n", "line 3: the next state is missing"),
        ("state,x,next,y\nIdle,0,idle,0\nidle,1,idle,0\n", "look like one name"),
        ("state,0,1\n→A,A/0,B/1\n→B,A/0,B/1\n", "a second state is marked"),
        ("state,ab,next,y\nA,1,A,0\nA,10,A,0\n", "leading 0"),
        ("state,x,next,y\nA,0,A,0\nA,1\n", "line 3: this row has 2 cells"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_location(read_table, text, message):
    with pytest.raises(mplogic.InputError, match=message):
        read_table(text)


@pytest.mark.parametrize(("table_format", "name"), [("csv", "t.csv"), ("markdown", "t.md"), ("latex", "t.tex")])
@pytest.mark.parametrize(
    "source", [THIRDS, "regex:(a|b)*abb", *(create_random_machine(Random(seed)) for seed in range(5))]
)
def test_a_printed_state_table_reads_back(read_table, source, table_format, name):
    assert mplogic.verify(read_table("\n".join(mplogic.automaton(source).lines(table_format)), name), source)


def test_the_commands_use_the_names_of_the_states(cli):
    assert "R1             0 | R2          0" in cli("table", THIRDS)[1]
    assert cli("run", THIRDS, "--set", "x=101", "--format", "csv")[1] == "t,x,y,state\n0,1,0,R0\n1,0,0,R1\n2,1,0,R2\n"
    assert "state  R0 R1 R2" in cli("run", THIRDS, "--set", "x=101")[1]
    assert json.loads(cli("dynamics", THIRDS, "--json")[1])["attractors"][0]["states"] == ["R1", "R2"]


def test_the_state_diagram_has_inputs_on_its_arrows_and_keeps_names_as_text(cli):
    Path("m.csv").write_text('state,0,1\n"<b>&amp;",B/0,B/1\nB,B/1,B/0\n')
    assert cli("draw", "m.csv", "--states", "-o", "m.svg")[0] == 0
    texts = {text.text for text in ET.parse("m.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert {"<b>&amp;", "B", "0 / 0", "1 / 1"} <= texts


def test_port_selection_applies_to_the_state_table(read_table):
    spec = read_table("state,a,b,next,p,q\nS,1,-,S,1,0\nS,0,-,S,0,1\n", inputs="b,a", outputs="q")
    assert spec.table.transitions == (("-1", "S", "S", "0"), ("-0", "S", "S", "1"))


def simulate_outputs(spec, inputs):
    run = mplogic.run(spec, inputs)
    return {name: "".join(map(str, run[name].tolist())) for name in spec.outputs}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("state,next x=0,next x=1,z1 x=0,z1 x=1,z2 x=0,z2 x=1", ("z1", "z2")),
        ("state,x=0,x=1,output p (x=0),output p (x=1),output q (x=0),output q (x=1)", ("p", "q")),
        ("state,Q+ x=0,Q+ x=1,busy x=0,busy x=1,done x=0,done x=1", ("busy", "done")),
        ("state,0,1,z1(0),z1(1),z2(0),z2(1)", ("z1", "z2")),
        ("state,Input 0,Input 1,p for input 0,p for input 1,q for input 0,q for input 1", ("p", "q")),
        ("Present state,Next state,,Output z1,,Output z2,\n,x=0,x=1,x=0,x=1,x=0,x=1", ("z1", "z2")),
        ("Present state,Next state,,z1,,z2,\n,0,1,0,1,0,1", ("z1", "z2")),
    ],
)
def test_every_mealy_output_is_kept(read_table, header, names):
    spec = read_table(f"{header}\nA,A,B,0,1,0,0\nB,A,B,0,0,1,0\n")
    assert simulate_outputs(spec, {"x": "0110"}) == dict(zip(names, ["0100", "0001"], strict=True))


@pytest.mark.parametrize("separator", ["", "/", ",", " "])
def test_a_cell_may_hold_several_outputs(read_table, separator):
    spec = read_table("state;0;1\nA;A/0~0;B/1~0\nB;A/0~1;B/0~0\n".replace("~", separator))
    assert simulate_outputs(spec, {"x": "0110"}) == {"y1": "0100", "y2": "0001"}


@pytest.mark.parametrize(
    "header",
    [
        "state,Input 0,Input 1",
        "state,input_0,input_1",
        "state,Input: 0,Input: 1",
        "state,on 0,on 1",
        "state,x 0,x 1",
        "state,x=0,1",
        "state,'0','1'",
        "state,Next state for input 0,Next state for input 1",
        "state,Next state (input 0),Next state (input 1)",
        'state,"δ(q,0)","δ(q,1)"',
        "State\\Input,0,1",
        "State,Input,\n,0,1",
        ",Input,\nState,0,1",
        "Next state table,,\nState,0,1",
    ],
)
@pytest.mark.parametrize("rows", ["E,E/0,O/1\nO,O/1,E/0", "→E,E,O\n*O,O,E"])
def test_headings_give_the_input_value(read_table, header, rows):
    spec = read_table(f"{header}\n{rows}\n")
    assert len(spec.inputs) == 1 and mplogic.verify(spec, MEALY)


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("state,0,1,start,accept\nO,O,E,0,1\nE,E,O,1,0\n", MEALY),
        ("state,Initial?,Final?,0,1\nO,,x,O,E\nE,x,,E,O\n", MEALY),
        ("state,0,1,is_start,accepting state\nO,O,E,no,yes\nE,E,O,yes,no\n", MEALY),
        ("state,0,1,start\nO,O/1,E/0,0\nE,E/0,O/1,1\n", MEALY),
        ("state,0,1,start,y\nO,O,E,0,1\nE,E,O,1,0\n", MOORE),
        ("state,x,next,y,start\nO,0,O,1,\nO,1,E,0,\nE,0,E,0,yes\nE,1,O,1,\n", MEALY),
        ("state,0,1,start,accept\n1,1,0,0,1\n0,0,1,1,0\n", MEALY),
        ('present state,0,1\n0,"0,0","1,1"\n1,"1,1","0,0"\n', MEALY),
        (",state,0,1,y\n,O,O,E,1\n→,E,E,O,0\n", MOORE),
        (",state,0,1\n*,O,O,E\n->,E,E,O\n", MEALY),
        ("state,0,1\n*O,O,E\n⇒E,E,O\n", MEALY),
        ("state,x,next,accept\nE,0,E,0\nE,1,O,1\nO,0,O,1\nO,1,E,0\n", "accept(t) = accept(t-1) ^ x"),
        ("state,start,next,y\nE,0,E,0\nE,1,O,1\nO,0,O,1\nO,1,E,0\n", "y(t) = y(t-1) ^ start"),
        ("state,x,output y,next\nE,0,0,E\nE,1,1,O\nO,0,1,O\nO,1,0,E\n", MEALY),
        ("state,next,input go,y\nE,E,0,0\nE,O,1,1\nO,O,0,1\nO,E,1,0\n", "y(t) = y(t-1) ^ go"),
        ("state,x,next/y\nE,0,E/0\nE,1,O/1\nO,0,O/1\nO,1,E/0\n", MEALY),
        ("state,x,next,y\nE,0,E,0\n,1,O,\nO,0,O,1\n,1,E,\n", MOORE),
        ("state,x,y,next,z\nS,0,-,S,0\nS,1,0,S,0\nS,1,1,S,1\n", "z = x & y"),
        ("state,a=0 b=0,a=0 b=1,a=1 b=0,a=1 b=1\nS,S/0,S/0,S/1,S/0\n", "y = a & ~b"),
    ],
)
def test_each_column_gets_its_role(read_table, text, expression):
    spec, expected = read_table(text), mplogic.read(expression)
    assert (spec.inputs, spec.outputs) == (expected.inputs, expected.outputs) and mplogic.verify(spec, expected)


def test_numbered_outputs_belong_to_the_state(read_table):
    spec = read_table("state,0,1,output 1,output 2\nE,E,O,0,1\nO,O,E,1,0\n")
    assert simulate_outputs(spec, {"x": "110"}) == {"output 1": "010", "output 2": "101"}


@pytest.mark.parametrize(("first", "second"), ["ND", "HT", "LF", "xy", "+-", ("coin", "note"), ("start", "stop")])
def test_symbols_that_resemble_truth_values_or_headings_are_letters(read_table, first, second):
    texts = [f"state,{first},{second}\ns0,s5/0,s0/1\ns5,s0/1,s0/1\n"]
    texts += [f"state,c,next,y\ns0,{first},s5,0\ns0,{second},s0,1\ns5,-,s0,1\n"] * (second != "-")
    for spec in map(read_table, texts):
        assert spec.inputs == (first, second)
        assert simulate_outputs(spec, {first: "1011", second: "0100"}) == {"y": "0101"}


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ('state,a,b\n->q0,"q0, q1",q0\nq1,,q2\n*q2,,\n', "ab"),
        ('δ,0,1\n→p,"{p,q}",{p}\nq,∅,{r}\n*r,∅,{}\n', "01"),
        ("state\t0\t1\n→p\tp q\tp\nq\tΦ\tr\n*r\t-\t-\n", "01"),
        ("| | a | b |\n|---|---|---|\n| → 0 | 0, 1 | 0 |\n| 1 | - | 2 |\n| *2 | - | - |\n", "ab"),
        ("state,input,next\n→p,a,p\np,a,q\np,b,p\nq,b,r\n*r,,\n", "ab"),
        ("state,a,b,ε\n→p,p,,q\n*q,,q,\n", "^a*b*"),
        ("state,0,1,λ\n→p,,,q\nq,q,,r\n*r,,r,p\n", "^.*"),
        ("state,x,next\n→p,0,p\np,eps,q\n*q,1,q\n", "^0*1*"),
        ("state,a,b\n→*p,p,\n→*q,,q\n", "^(a*|b*)"),
        ("state,a,b\n->q0,q1,\nq1,,q2\n*q2,q1,\n", "^(ab)+"),
        ("state,x,next\n→p,1,q\n*q,0,p\n", "^1(01)*"),
        ("state,a,b,c,d\n→p,q,,,\n*q,p,q,q,q\n", "^a([bcd]|aa)*"),
        ('state,0,1\n→{p},"{q, p}",∅\n"*{p,q}",{p},{}\n∅,∅,∅\n', "^0(00)*"),
    ],
)
def test_an_acceptor_is_determinized_and_completed(read_table, text, pattern):
    spec = read_table(text)
    # Every output is specified, so the comparison cannot pass through a don't care.
    assert all(row.next != "*" and "-" not in row.outputs for row in spec.table.transitions)
    covered_count = sum(1 << row.inputs.count("-") for row in spec.table.transitions)
    assert covered_count == len(spec.table.states) * max(2, len(spec.inputs))
    assert mplogic.verify(spec, f"regex:{pattern}")
    assert mplogic.verify(read_table("\n".join(mplogic.automaton(spec).lines("csv"))), f"regex:{pattern}")


def test_a_compiled_acceptor_always_rejects_after_a_missing_transition(read_table):
    text = "state,a,b\n->q0,q1,\nq1,,q2\n*q2,q1,\n"
    assert mplogic.compile(read_table(text), effort="fast").run("babab")["y"].tolist() == [0] * 5
    assert simulate_outputs(read_table(text, inputs="a,b,c"), "abcab") == {"y": "01000"}


@pytest.mark.parametrize("seed", range(25))
def test_a_random_nfa_accepts_its_language(read_table, seed):
    random, states = Random(seed), [f"q{index}" for index in range(5)]
    moves = {(state, x): random.sample(states, random.choice([0, 0, 1, 1, 2])) for state in states for x in "abε"}
    marks = {"q0": "→", "q4": "*"}
    rows = [";".join([marks.get(q, "") + q, *(",".join(moves[q, x]) for x in "abε")]) for q in states]
    word, current, expected = "".join(random.choices("ab", k=12)), {"q0"}, ""

    def compute_closure(subset):
        for _ in states:
            subset = subset | {target for state in subset for target in moves[state, "ε"]}
        return subset

    for letter in word:
        current = compute_closure({target for state in compute_closure(current) for target in moves[state, letter]})
        expected += str(int("q4" in current))
    assert simulate_outputs(read_table("\n".join(["state;a;b;ε", *rows])), word) == {"y": expected}


def test_a_subset_construction_past_the_limit_is_rejected(read_table):
    rows = [f"q{index},q{index + 1},q{index + 1}" for index in range(1, 40)]
    with pytest.raises(mplogic.LimitError, match="determinized table"):
        read_table("\n".join(["state,a,b", '→q0,"q0,q1",q0', *rows, "*q40,,"]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,0,1,start,done\nA,A,B,0,1\nB,A,B,1,0\n", "line 1: .* may mark the start state or be a signal"),
        ("state,start,next,y\nA,1,B,0\nB,0,A,1\n", "may mark the start state or be a signal"),
        ("state,0,1,initial\n→*A,A,B,0\nB,A,B,1\n", "line 3: .* but the arrow marks another"),
        ("state,y,x,next,z\nA,0,0,A,0\nA,0,1,A,1\n", "'y' may be an input or an output"),
        ("state,a,b,led,y\n→0,1,2,0,0\n1,2,0,1,0\n2,0,0,1,1\n", "'led' may be the next state .* or an output"),
        ("state,0,1,out_0,out_1\nA,A,B,0,1\nB,A,B,1,1\n", "one output for each input symbol, or several"),
        ("state,x=0,x=1,z x=0\nA,A,B,0\nB,A,B,1\n", "an output needs one column for each"),
        ("state,a=0,b=1\nA,A/0,B/1\nB,A/0,B/1\n", "must give one value to each input: a, b"),
        ('state,a,b,y\nA,"A,B",B,0\nB,A,B,1\n', "line 2: for the several next states .* write A/B"),
        ("state,a,ε,y\nA,A,B,0\nB,A,B,1\n", "for moves on the empty string, .* for the letter ε"),
        ("state,a,b,e\n→A,A,,B\n*B,,B,\n", "write ε for e; for the letter e"),
        ('state,a,b\n→A,"{A,C}",A\n*B,,\n', "line 2: the next state 'C' has no row"),
        ("state,x,next\n→A,-,A\nA,1,B\n*B,-,B\n", "line 3: this row and the one on line 2"),
        ("state,a,b\n→A,A,B\nA,B,B\n*B,A,B\n", "line 3: the state 'A' has a second row"),
        ('state,a,b,z\n→A,"A,B",A,0\n*B,A,B,1\n', "remove its other outputs"),
    ],
)
def test_an_ambiguous_table_is_rejected_with_its_interpretations(read_table, text, message):
    with pytest.raises(mplogic.InputError, match=message):
        read_table(text)
