"""The `.net` format: hand-written input, printed output, and round trips of any net."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mplogic
from mplogic import InputError, Lifting, Net, Readout, Scaling, Spec, Synapse, Unit
from mplogic.formats.native.listing.reader import read_listing
from mplogic.formats.registry import serialize_net
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Clock

XOR_LISTINGS = [
    "h fires when a + b >= 2\ny fires when a + b >= 1, unless h",
    "y fires when a + b >= 1 unless h\r\nh fires when a + b >= 2\r\n",
    "h Fires If a+b≥2.\ny FIRES IFF a+b≥1 and not h.",
    "h: a + b >= 2\ny: fires when a + b >= 1 but not h",
    "h = a + b >= 2; y = (a + b >= 1) & ~h",
    "h = [a + b ≥ 2], y = [a + b − 2h ≥ 1]",
    "h = (a + b > 1)\ny = (a + b > 0) && !h",
    "h = step(a + b - 1.5)\ny = step(a + b - 2*h - .5)",
    "h = H(1·a + 1·b - 3/2)\ny = θ(a + b + (-2)×h - 1/2)",
    "h = step(a + b >= 2)\ny = step(a + b - 1) and not h",
    "h = 1 if a + b >= 2 else 0\ny = 1 if a + b - h*2 >= 1, 0 otherwise",
    "h = a + b >= 2 ? 1 : 0\ny = 1 <= a + b - 2*h",
    "p = a > b\nq = b > a\ny = p + q > 0.5",
    "p = a + b >= 1\nq = a + b <= 1\ny = 0.5p + 0.5q > 0.5",
    "p = a + (1 - b) >= 2\nq = (1 - a) + b >= 2\ny = 2(p + q) >= 2",
    "p fires when a >= 1 unless b fires\nq fires when b >= 1, inhibited by a\ny fires when p + q >= 1",
    "h = a + b, threshold 2\ny = a + b (threshold = 1), unless h",
    "h: a + b, T = 2\ny: a + b - 2h with threshold 1",
    "n fires unless a or b\nh fires when a + b >= 2\ny fires unless n, h",
    "Homework 3: XOR\nName: 李明\n\n1. h fires when a + b >= 2   # AND\n2. y fires when a + b >= 1  // OR\n   unless h",
    "Hidden layer:\n  h = a + b >= 2\nOutput layer：\n  y = a + b - 2h >= 1",
    "h := int(a + b >= 2)\ny := ~h & (a + b >= 1)",
    "h fires if a + b is at least 2\ny fires if a + b is at least 1, unless h = 1",
    "- h = a + b >= 2\n- y = a + b\n      - 2*h >= 1",
    "Inputs: a, b\nOutput: y\nNeuron h = a + b >= 2\nNeuron y = a + b - 2h >= 1",
    "h(a, b) = a + b >= 2\nOutput: y = a + b - 2h >= 1",
    "h = a + b >= 2\nz = a + b - 2h >= 1\ny = z",
    "```\nh = a + b >= 2;\ny = a + b - 2*h >= 1;\n```",
    r"$h_1 = a + b \geq 2$" "\n" r"$y = a + b - 2 \cdot h_{1} \ge 1$",
    "ｈ　ｆｉｒｅｓ　ｗｈｅｎ　ａ＋ｂ＞＝２；ｙ fires when（a＋b》＝1），unless h。",
    "与门 ＝ step（a＋b－1．5）\n输出 fires when a＋b—2＊与门≥1",
]


@pytest.mark.parametrize("text", XOR_LISTINGS)
def test_exclusive_or_is_read_however_it_is_typed(text):
    net = read_listing(text).net
    assert net.inputs == ("a", "b")
    assert net.evaluate(list(itertools.product([0, 1], repeat=2))).tolist() == [[0], [1], [1], [0]]


def test_a_net_is_read_exactly_as_written():
    net = mplogic.read("z = step(-x1 + 2*x2 + 0*x3 + x1 - 1.5); y fires when 0.25*z >= 0.1, unless x1 or x2")
    synapses = [Synapse("x1", -1), Synapse("x2", 2), Synapse("x3", 0), "x1"]
    vetoes = [Synapse(name, inhibits=True) for name in ("x1", "x2")]
    units = [Unit("z", 1.5, synapses), Unit("y", 0.1, [Synapse("z", 0.25), *vetoes])]
    assert net == Net(["x1", "x2", "x3"], {"y": "y"}, units)


@pytest.mark.parametrize(
    "text",
    [
        "q(t) fires when s(t-2) + q(t-1) >= 1, unless r(t-1); starts at 1",
        "q(t+1) = s(t-1) + q(t) >= 1 unless r(t)\nq(-1) = 1",
        "q[n] = step(s[n-2] + q[n-1] - 1) & ~r[n-1], starts at 1",
        r"q_{t} = s_{t-2} + q_{t-1} >= 1 \land \neg r_{t-1}; starts at 1",
    ],
)
def test_delays_and_start_values(text):
    synapses = [Synapse("s", delay=2), Synapse("q", delay=1), Synapse("r", inhibits=True, delay=1)]
    assert read_listing(text).net == Net(["r", "s"], {"q": "q"}, [Unit("q", 1, synapses, start=1)])


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("", None, "there is no net"),
        ("y = a ^ b", None, r"\^ is logic, and a net is made of units"),
        ("h = a + b >= 2\ny = (a | b) & ~h", 2, r"\| is logic"),
        ("h = a + b >= 2\ny = a + b - 2h", 2, "y has no threshold"),
        ("y = a + b - 1.5", None, "compare the sum with a threshold"),
        ("y fires when a + b => 1", None, "write >="),
        ("y fires when a + b = 1", None, "write >="),
        ("y = a + b == 1", None, "can only test whether its sum reaches"),
        ("y = 1 <= a + b < 2", None, "needs two units"),
        ("y = (a + b >= 1) + (a + b <= 1) >= 2", None, "each comparison is a unit"),
        ("y = (a + b >= 1) & (a + b < 2)", None, "is logic"),
        ("y = a + b >= 1 & ~(a + b >= 2)", None, "other conditions need a unit"),
        ("y fires when a + b >= 1, unless a and b", None, "any one inhibitor vetoes"),
        ("y = (a >= 1) & ~b | c", None, "any one inhibitor vetoes"),
        ("y = a + b - 2*a*b >= 1", None, "cannot multiply"),
        ("y = a + b >= 2 (hidden)", None, "# before a comment"),
        ("y = a >= 1 unless b the veto", None, "# before a comment"),
        ("y = step(a - step(a + b - 2))", None, "is a unit, so give this one a line"),
        ("y = a >= 1 ✓", None, "a unit holds names, numbers"),
        ("y = a + ~b >= 2", None, "cannot negate"),
        ("y = a + b >= 1。5", None, "with a point"),
        ("y = f(a + b - 1)", None, "f is not a function"),
        ("y fire when a >= 1", None, "did you mean 'fires'"),
        ("y fires when", None, "the rule of y is missing"),
        ("y fires when a >= 1 unless", None, "inhibitor is missing"),
        ("y = step(a + b - 1", None, "never closed"),
        ("or = a + b >= 1", None, "or cannot name a unit"),
        ("h = a >= 1\nh = b >= 1", 2, "defined twice"),
        ("h = a + b >= 2\ny = a + b - 2*H >= 1", 2, "the unit is named h"),
        ("inputs a, b\nh1 = a + b >= 2\ny = a + b - 2*hl1 >= 1", 3, "did you mean 'h1'"),
        ("outputs out\noutp = a >= 1", 1, "did you mean 'outp'"),
        ("h = a >= 1\ny = y + h >= 1", 2, r"has no delay.*y\(t-1\)"),
        ("y(t) = a(t+1) >= 1", None, "reads the future"),
        ("p = q(t-1) >= 1\nq = p(t-1) >= 1", 2, "outputs q"),
        ("y = a >= 1, threshold 2", None, "has its threshold already"),
        ("domain real\ny = a > 1", 2, "use sign"),
        ("y = a >= 1\nz when a", 2, "this is not a unit"),
    ],
)
def test_an_error_has_a_suggestion_and_a_line(text, line, message):
    with pytest.raises(InputError) as error_info:
        read_listing(text)
    assert re.search(message, error_info.value.message), error_info.value
    assert error_info.value.place.line == line


def test_a_title_and_inputs_that_differ_only_in_case_are_noted():
    notes = read_listing("My net\ny = a + A >= 1").notes
    assert notes == ("'My net' was taken as a title", "A and a are different inputs: letter case counts")


@pytest.mark.parametrize(
    "text",
    [
        "y = a + b >= 2  # y fires when a + b >= 2",
        "Alarm fires when the door opens\nalarm = door & armed",
        "fires = a & b; y = ~fires",
        "q(t) = step(t - 1) ^ q(t-1)",
        "sign(a, b) = a ^ b; y = sign(a, b)",
    ],
)
def test_expressions_are_not_read_as_a_listing(text):
    assert isinstance(mplogic.read(text), Spec)


@pytest.mark.parametrize("name", ["mine.net", "mine.txt", "mine.logic", "mine"])
def test_every_command_accepts_a_listing_unchanged(cli, tmp_path, name):
    (tmp_path / name).write_text("both fires when a + b >= 1.5\nout fires when a + b >= 1 unless both\n")
    assert cli("verify", name, "a ^ b")[0] == 0
    assert re.search(r"1 1 \| both +1 \+ 1 = 2 +0 +1\.5 +fires", cli("table", name, "--explain")[1])


@pytest.mark.parametrize(
    "arguments",
    [
        ["s = a ^ b; c = a & b", "--explain"],
        ["y = a; z = ~a; one = 1; zero = 0; w = ~a"],
        ["a & ~b", "--inputs", "c,b,a", "--model", "threshold"],
        ["q(t) = q(t-1) ^ x(t); q(-1) = 1", "--timing", "stepped"],
        [" & ".join(f"x{i}" for i in range(60))],
    ],
)
def test_compile_output_reads_back(cli, tmp_path, arguments):
    (tmp_path / "printed.net").write_text(cli("compile", *arguments)[1])
    cli("compile", *arguments, "-o", "net.json", "-o", "net.net")
    assert mplogic.load("printed.net") == mplogic.load("net.net") == mplogic.load("net.json")


@pytest.mark.parametrize("rule", ["perceptron", "hebb", "adaline"])
@pytest.mark.parametrize(
    "data",
    [
        "a,b,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1",
        "a,b,y\n-1,-1,-1\n-1,1,1\n1,-1,1\n1,1,1",
        "day,the kind\n90000001,x\n90000003,o",
    ],
)
def test_learn_output_reads_back_with_the_same_predictions(cli, tmp_path, rule, data):
    (tmp_path / "data.csv").write_text(data)
    printed = cli("learn", "data.csv", "--rule", rule, "--history", "-o", "net.json", "-o", "net.net")[1]
    net, rows = mplogic.load("net.json"), [list(map(float, row.split(",")[:-1])) for row in data.split("\n")[1:]]
    assert mplogic.load("net.net") == net
    assert mplogic.read(printed).predict(rows).tolist() == net.predict(rows).tolist()


SPECIAL_NAMES = re.split(
    " ", "a A b t n e x1 x_1 and not fires is by step H sum pi return inputs output class 1 AvB 与门 非a x̄ ｘ"
)
SPECIAL_NAMES += [
    "a b",
    "a=b",
    'a"',
    "#",
    "x[0]",
    "a\\b",
    "“q”",
    "a\nb",
    " ",
    "true",
    "reject",
    "with",
    "on",
    "T",
    "θ",
    "_",
]
SPECIAL_NAMES += [
    "clocked",
    "classes",
    "outputs",
    "period",
    "cell",
    "Let",
    "assign",
    "x",
    "or",
    "of",
    "at",
    "theta",
    "Σ",
    "d",
    "x_t",
    "e1",
    "threshold",
    "k",
]
names = st.sampled_from(SPECIAL_NAMES) | st.text(st.characters(codec="utf-8"), min_size=1, max_size=4)
numbers = st.integers(-3, 3) | st.integers(-(2**70), 2**70) | st.floats(-1e299, 1e299) | st.floats(-2, 2)
positive_numbers = st.just(1) | st.floats(1e-9, 1e9)


@st.composite
def generate_nets(draw):
    signals = draw(st.lists(names, min_size=3, max_size=7, unique=True))
    input_count, has_delays, has_coding = draw(st.integers(1, 3)), draw(st.booleans()), draw(st.booleans())
    has_lifting = has_coding and input_count > 1 and draw(st.booleans())
    inputs, units = signals[: input_count - has_lifting], []
    for index, name in enumerate(signals[input_count:], input_count):
        synapses = []
        for delay in draw(st.lists(st.integers(0, 2 * has_delays), max_size=4)):
            source, inhibits = draw(st.sampled_from(signals if delay else signals[:index])), draw(st.booleans())
            synapses.append(Synapse(source, 1 if inhibits else draw(numbers), inhibits, delay))
        transfer = draw(st.sampled_from(["step"] * 6 + list(TRANSFERS)))
        units.append(Unit(name, draw(numbers), synapses, draw(st.just(0) | numbers), transfer, draw(positive_numbers)))
    signal_names = st.sampled_from(signals)
    outputs = draw(
        st.lists(signal_names.map(lambda name: (name, name)) | st.tuples(names, signal_names), min_size=1, max_size=3)
    )
    extras = {"latency": draw(st.integers(0, 2)), "period": draw(st.integers(1, 2))} if has_delays else {}
    extras["clock"] = draw(st.none() | st.builds(Clock, names, st.booleans())) if has_delays else None
    if has_coding:
        extras["domain"] = draw(st.sampled_from(["binary", "bipolar", "real"]))
        extras["scaling"] = draw(
            st.dictionaries(st.sampled_from(inputs), st.builds(Scaling, numbers, positive_numbers))
        )
        extras["lifting"] = (
            Lifting(signals[input_count - 1], draw(st.none() | positive_numbers)) if has_lifting else None
        )
        labels = draw(st.lists(names | numbers | st.booleans() | st.just(""), min_size=1, max_size=3, unique=True))
        classes = zip(labels, [[], *([unit.name] for unit in units)], strict=False)
        extras["readouts"] = [Readout(draw(names), classes, reject=draw(st.booleans()))]
    return Net(inputs, dict(outputs), draw(st.permutations(units)), **extras)


@settings(max_examples=150)
@given(generate_nets())
def test_any_net_round_trips(net):
    restored = mplogic.read(str(net))
    assert restored == net and restored.clock == net.clock and list(restored.outputs) == list(net.outputs)
    assert [type(label) for readout in restored.readouts for label in readout.labels] == [
        type(label) for readout in net.readouts for label in readout.labels
    ]


@pytest.mark.parametrize("rule", ["perceptron", "hebb", "adaline", "backprop", "cover"])
@settings(max_examples=4)
@given(table=st.integers(1, 254))
def test_a_net_learned_from_bits_round_trips(rule, table):
    source = f"y(a, b, c) = Σm({', '.join(str(row) for row in range(8) if table >> row & 1)})"
    net = mplogic.learn(source, rule=rule, **({"epochs": 20} if rule in ("backprop", "adaline") else {})).net
    assert serialize_net(mplogic.read(str(net)), ".json") == serialize_net(net, ".json")


@pytest.mark.parametrize("text", ["y fires when a + b >= ½", "y fires when ⅓a + b >= 1", "y = a & ¾"])
def test_a_fraction_character_is_not_an_input_name(text):
    with pytest.raises(mplogic.InputError, match="decimal number|a unit holds names"):
        mplogic.read(text)
