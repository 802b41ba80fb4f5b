"""Nets as homework has them: named numbers, net inputs, cases, decimal commas and prose."""

import itertools
import math
import re

import pytest

import mplogic
from mplogic import InputError
from mplogic.formats.native.listing.reader import read_listing

ROWS = list(itertools.product([0, 1], repeat=2))
HIDDEN = "h fires when x1 + x2 >= 2\n"
XOR = HIDDEN + "y fires when x1 + x2 - 2*h >= 1\n"
AND_NOT_TEXTS = [
    "w1 = 1\nw2 = -1\nθ = 1\ny_in = w1*x1 + w2*x2\ny = 0 if y_in < θ else 1",
    "w1 = 1, w2 = -1, theta = 1\ny = w1*x1 + w2*x2 >= θ",
    "Weights: w1=1 w2=-1\nThreshold: θ = 1\ny fires when w1x1 + x2w2 ≥ θ",
    "w₁ = 1; w₂ = −w₁; b = -0,5\ny = hardlim(w₁·x1 + w₂·x2 + b)",
    "y = 1 if s >= T else 0, where s = x1 - x2 and T = 1",
    "y fires when w1*x1 + w2*x2 >= θ, with w1 = 1, w2 = -1, θ = 1",
    "Let w = 1/2.\nThen y = (w)(x1) + (-w)(x2) >= w.",
    "y = x1 * 1 + x2 * -1 >= 1",
    "y = 0,5*x1 - 0,5*x2 >= 0,25",
    "y = x1 - x2 >= 1\nI checked every row.",
    "s = x1 - x2\ny = s >= 1",
    "y = x1 - x2\nThreshold: 0,5",
    "s = x1 - x2\nθ = 1\ny = step(s)",
    "n = x1 - x2 - 1\ny = hardlim(n)",
    "f(s) = 1 if s >= θ else 0\nθ = 1\ny_in = x1 - x2\ny = f(y_in)",
    "def step(s):\n    return 1 if s > 0 else 0\ny = step(x1 - x2)",
    "y_in = x1 - x2\ny = f(y_in) = 1 if y_in >= 1, 0 otherwise",
    "s = x1 - x2\ny = 1 if s >= 1\ny = 0 if s < 1",
    "s = x1 - x2\ny = { 1, if s ≥ 1\n      0, otherwise",
    "s = x1 - x2\ny = 1, if s > 0; 0, if s <= 0",
    "s = x1 - x2\nif s >= 1 then y = 1 else y = 0",
    "s = x1 - x2\nif s >= 1:\n    y = 1\nelse:\n    y = 0",
    r"$y = \begin{cases} 1 & \text{if } x1 - x2 \geq 1 \\ 0 & \text{otherwise} \end{cases}$",
    "The output neuron fires when x1 - x2 is greater than 0.",
    "My answer is: y fires only when x1 - x2 >= 1 (x2 is inhibitory)",
    "y fires when x1 >= 1, unless x2. It's off whenever x2 is on, since x2 inhibits y!\nThanks",
    "y fires when x1 - x2 >= 1\n\nx1 x2 | y\n------+--\n0  0  | 0\n1  0  | 1\n(1,1): 1 - 1 = 0 < 1 -> 0",
    "y fires when x1 - x2 >= 1\nCheck: x1=1, x2=0 -> y=1\nSo y = 1 only when x1 is on and x2 is off.",
    "s = x1\t+ 0\ny = 1 if s >= 1 and x2 = 0, else 0   (x2 is an inhibitory input)",
    "y = 1 ⇔ x1 - x2 ≥ 1",
    r"Take $w_1 = 1$, $w_2 = -1$ and $\theta = \frac{1}{2}$.",
    "def gate(x1, x2):\n    s = x1 - x2\n    return int(s >= 1)",
    "y: x1 excitatory, x2 inhibitory, θ = 1",
    "Neuron y: excitatory x1; inhibitory x2; threshold 1",
    "y = x1 (exc), x2 (inh), T=1",
    "I use one neuron. Neuron y is excited by x1 and inhibited by x2, and has a threshold of 1, because x1 is enough.",
    "- output unit `y`\n  - weights: x1 → 2, x2 → -1\n  - threshold: 2",
    "weights are 0,5 and -0,5 and the threshold is 0,25",
    "x0: -1\nw0: 1\nw1: 1\nw2: -1\n# the threshold is w0",
    "| Input | Weight |\n|---|---|\n| x1 | 2 |\n| x2 | -2 |\n\n**Threshold:** 1",
    "y = x1 AND NOT x2\nw1 = 1, w2 = -1, θ = 1\ny fires when x1 - x2 >= 1",
]
XOR_TEXTS = [
    "w1 = w2 = 1\nθ = 2\nnet = w1*x1 + w2*x2\nh = net >= θ\nθ = 1\nnet = x1 + x2 - 2*h\ny = net >= θ",
    "h = s >= T where s = x1 + x2, T = 2\ny = s >= T where s = x1 + x2 - 2h, T = 1",
    "s = x1 + x2\nh = s >= 2\ny = s - 2h >= 1",
    "h = x1 + x2\nθ = 2\ny = x1 + x2 - 2h\nθ = 1",
    "Hidden unit (AND): h = x1 + x2 >= 2\nThis one detects both inputs.\nOutput unit: y = x1 + x2 - 2h >= 1",
    "| Unit | Excited by | Inhibited by | T |\n|-|-|-|-|\n| h | x1, x2 | - | 2 |\n| y | x1, x2 | h | 1 |",
    "neuron\tx1\tx2\th\ttheta\nh\t1\t1\t\t2\ny\t0,5\t0,5\tinh\t0,5",
    "AND neuron h: inputs x1 and x2, threshold 2\nOutput y: x1 and x2 with weight 1, h inhibitory, threshold 1",
    XOR + "The hidden unit has threshold 2, and h inhibits y with weight -2.\ny fires when exactly one input is on.",
]


@pytest.mark.parametrize(
    ("text", "outputs"), [*zip(AND_NOT_TEXTS, itertools.repeat("0010")), *zip(XOR_TEXTS, itertools.repeat("0110"))]
)
def test_homework_is_read_alike_as_a_listing_a_text_file_and_an_argument(tmp_path, text, outputs):
    (path := tmp_path / "answer.txt").write_text(text, encoding="utf-8")
    for source in read_listing(text).net, text, path:
        table = mplogic.truth_table(source)
        assert (table.inputs, len(table.outputs)) == (("x1", "x2"), 1)
        assert "".join(map(str, table[table.outputs[0]].tolist())) == outputs


@pytest.mark.parametrize("text", ["w1 = 1, w2 = -1, θ = 1", "w = [2, -2], b = -1", "w1\tw2\tθ\n1\t-1\t1"])
def test_weights_without_a_rule_are_one_unit(text):
    listing = read_listing(text)
    assert listing.net.evaluate(ROWS).ravel().tolist() == [0, 0, 1, 0] and "one unit" in listing.notes[0]


@pytest.mark.parametrize(
    ("rule", "function"),
    [
        ("hardlim({})", lambda x: int(x >= 0)),
        ("hardlims({})", lambda x: 1 if x >= 0 else -1),
        ("1 if {} >= 0 else -1", lambda x: 1 if x >= 0 else -1),
        ("-1 if {} <= 0 else +1", lambda x: 1 if x > 0 else -1),
        ("sgn({})", lambda x: 1 if x > 0 else -1),
        ("purelin({})", lambda x: x),
        ("satlin({})", lambda x: min(max(x, 0), 1)),
        ("logsig({})", lambda x: 1 / (1 + math.exp(-x))),
        ("tanh({})", math.tanh),
    ],
)
def test_transfer_functions_of_other_books(rule, function):
    net = read_listing("y = " + rule.format("a + 2*b - 1")).net
    assert net.evaluate(ROWS).ravel().tolist() == pytest.approx([function(a + 2 * b - 1) for a, b in ROWS])


@pytest.mark.parametrize("text", ["a - b >= 1", "fires when a - b >= 1"])
def test_a_lone_comparison_is_the_unit_y(text):
    assert read_listing(text).net == read_listing("y fires when a - b >= 1").net


def test_the_delays_of_a_net_input_and_its_reader_add_up():
    net = read_listing("s(t) = a(t-1) + b(t)\ny(t+1) = s(t) >= 2").net
    assert net == read_listing("y(t) = a(t-2) + b(t-1) >= 2").net


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (HIDDEN + "y fires wen x1 + x2 >= 1", 2, "did you mean 'when'"),
        (HIDDEN + "y fires wen -h >= 0", 2, "did you mean 'when'"),
        (HIDDEN + "y fires when x1 + x2 >= 1, unles h", 2, "did you mean 'unless'"),
        ("Title\ny fires when a + b >= 1,500", 2, "may be 1.500 or 1500"),
        ("w = 1\ny fires when w*a >= θ", 2, "θ has no value"),
        ("bias = -1.5\ny = step(a + b)", 1, "no unit uses"),
        ("w = 1\nw = 2\ny fires when w*a >= 1", 1, "defined twice"),
        ("a = 1\nb = 0\ny fires when a + b >= 1", 1, "reads no input"),
        ("y fires when a >= 1\ny = 1", 2, "both a signal and a number"),
        ("s = s + a\ny fires when s >= 1", 1, "sum of itself"),
        ("h = a + b\ny fires when a >= 1 unless h", 2, "cannot inhibit"),
        ("y = 1 if a + b >= 2\ny = 0 if a + b < 1", 2, "opposite of the first"),
        ("Title\ny = 2 if a + b >= 2 else 0", 2, "must be 1 and 0"),
        ("Title\ny = 0 if a >= 1 unless b else 1", 2, "one sum"),
        ("First try: w1 = 1, w2 = 1, θ = 1\nIn the end I used two units.", 1, "may withdraw"),
        (HIDDEN + "y: x1 excitatory, h inhibitory, x2, threshold 1", 2, "join a unit's inputs|missing"),
        ("y = step(a + b)\nthe threshold is two", 2, "may set a threshold to two"),
        ("w1 = 1, w2 = 1, θ = 1\nIt fires if the sum is greater than that.", 2, "may change >= to >"),
        ("domain real\ny = hardlims(a)", 2, "use sign"),
        (HIDDEN + "y fires when x1 + x2 >= 1\nh inhibits y", 3, "may add an inhibitor"),
        (HIDDEN + "y fires when x1 + x2 >= 1\nThe unit h is an inhibitor of y.", 3, "may add an inhibitor"),
        (HIDDEN + "The threshold of the unit is 1.", 2, "may set a threshold to 1"),
        (HIDDEN + "Actually the output should be inverted.", 2, "may correct the net"),
        (HIDDEN + "The output is on if the sum x1 + x2 - 2h >= 1.", 2, "may define a unit"),
        (HIDDEN + "y fires when exactly one of the inputs is on", 2, "may define y"),
        (HIDDEN + "The output fires when one input is on and h is off.", 2, "may define"),
    ],
)
def test_doubtful_homework_is_rejected_with_its_line_and_cause(text, line, message):
    with pytest.raises(InputError) as error_info:
        read_listing(text)
    assert re.search(message, error_info.value.message) and error_info.value.place.line == line, error_info.value


def test_a_misspelled_keyword_in_an_argument_gets_a_suggestion(cli):
    status, _, err = cli("table", "y fires wen a + b >= 2")
    assert status == 2 and "did you mean 'when'?" in err


def test_skipped_prose_is_noted():
    assert read_listing(XOR + "\nI checked every row.").notes == ("skipped prose on line 4",)


def test_an_undecodable_byte_is_an_error_only_in_a_statement(tmp_path):
    (path := tmp_path / "mine.net").write_bytes("# résumé\ny = a + b >= 2  # café".encode("cp1252"))
    assert mplogic.verify(path, "a & b")
    path.write_bytes("# résumé\ny = 2×a + b >= 2".encode("cp1252"))
    with pytest.raises(InputError, match="line 2.*encoding"):
        mplogic.read(path)
