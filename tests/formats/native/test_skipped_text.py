"""Text that the readers of listings and expressions skip or rewrite: reports, titles, declarations and subscripts."""

import pytest

import mplogic
from mplogic import InputError, Net, Unit
from mplogic.formats.native.listing.reader import read_listing
from mplogic.spec.expressions import read_expressions

SIZE_LINE = "1 unit, 2 synapses, depth 1"
NET = "y fires when alarm + a + b >= 2"


@pytest.mark.parametrize(
    "line",
    [
        "z=a+b>=2",
        "z: a + b >= 2",
        "1. z = a + b >= 2",
        "Neuron z Fires when a + b >= 2",
        "note: a + b >= 2",
        "wrote = step(a + b - 1.5)",
        "   unless b",
        "   - c",
        "Domain bipolar",
        "z fires when a >= 1  # $ mplogic compile a",
    ],
)
def test_a_line_added_to_a_report_is_read(line):
    text = f"y = a + b >= 1\n{line}\n"
    assert read_listing(f"read as: y = a | b\n\n{text}\n{SIZE_LINE}\n").net == read_listing(text).net


@pytest.mark.parametrize("line", ["z when a and b", "z = a ^ b", f"{SIZE_LINE}; z = a >= 1"])
def test_an_unknown_line_in_a_report_is_rejected(line):
    with pytest.raises(InputError) as error_info:
        read_listing(f"y = a + b >= 1\n{SIZE_LINE}\n{line}\n")
    assert error_info.value.place.line == 3


@pytest.mark.parametrize(
    "arguments",
    [
        ["compile", "y = a ^ b; z = ~(a & b); w = a & b", "--explain", "--verbose"],
        ["compile", "Alarm fires when the door opens\ny = a & b | c & d", "--explain", "--cells", "majority"],
        ["compile", "q(t) = q(t-1) ^ x(t) ^ w(t)", "--timing", "stepped", "--explain"],
        ["learn", "a ^ b", "--rule", "perceptron", "--epochs", "3", "--history"],
        ["learn", "a & b", "--rule", "perceptron", "--epochs", "1", "--format", "csv"],
        ["learn", "a & b", "--rule", "hebb", "--format", "markdown"],
        ["learn", "a & b", "--rule", "adaline", "--format", "latex"],
        ["learn", "data.csv", "--rule", "perceptron", "--epochs", "2", "--history"],
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_complete_terminal_transcript_reads_back(cli, tmp_path, arguments, newline):
    (tmp_path / "data.csv").write_text("age,pay\n20,<=50K\n20,>50K\n40,>50K\n60,<=50K\n")
    _, out, err = cli(*arguments)
    expected = read_listing("\n".join(line for line in out.split("\n") + err.split("\n") if is_net_line(line))).net
    listing = read_listing(f"me@host:~$ mplogic {arguments[0]} ...\n{err}wrote net.json\n{out}".replace("\n", newline))
    assert (listing.net, listing.notes) == (expected, ())


@pytest.mark.parametrize(
    "line",
    [
        "[3 s] optimising 4 units",
        "the proof checker rejected a rewrite: the cone differs",
        "the proof checker refused a rewrite: the cone differs",
        "the first 2 attempts misclassified samples, so training restarted from new random weights",
        "the first try left samples wrong, so training began again from other random weights",
        "the net misclassifies 1 sample after epoch 3; try more epochs",
        "the outputs miss 1 sample after epoch 3; try more epochs",
    ],
)
def test_every_wording_of_a_report_line_is_skipped(line):
    assert read_listing(f"{NET}\n{SIZE_LINE}\n{line}\n")[:2] == read_listing(NET)[:2]


def is_net_line(line):
    keywords = " fires ", " = step(", " = sign(", " = linear(", "  outputs ", "  domain ", "  classes ", "  latency "
    return line.startswith("  ") and any(keyword in line for keyword in (*keywords, "  period ", "(t)  is "))


@pytest.mark.parametrize(
    "line",
    [
        "alarm when door and not key",
        "alarm door key",
        "alarm:",
        "z when door and key",
        "Siren when door and key",
        "z(t) when door(t-1)",
        "z fire door and key",
        "z firse",
        "z turns on if door",
        "z a b 2",
        "z door and key",
        "z: door & key",
        "- z door + key",
        "1. z a nad b",
        "Neuron 1: a and b, threshold 2",
        "z when a and b:",
        "inptus b, a, alarm",
        "ouputs y",
        "Domian bipolar",
        "latancy 2",
        "domain bipolar:",
    ],
)
def test_a_mistyped_first_line_of_a_net_is_rejected(line):
    with pytest.raises(InputError) as error_info:
        read_listing(f"Ann Lee\n{line}\n{NET}")
    assert error_info.value.place.line == 2


@pytest.mark.parametrize(
    "line",
    [
        "Homework 3: XOR",
        "Name: 李明",
        "李明 20230101",
        "Ann Lee & Bo Chen",
        "Ann Lee | CS101",
        "XOR of a and b",
        "Question 1 (a)",
        "Exercise 2: a XOR b",
        "Part b",
        "Class 3",
        "a net for the alarm",
        "my first net",
        "My solution for y",
        "simple xor net",
        "Alarm system",
        "2024-10-03",
        "- second attempt -",
        "Hidden layer:",
        "Output layer:",
    ],
)
def test_a_title_of_a_net_is_skipped_with_a_note(line):
    listing = read_listing(f"{line}\n{NET}")
    assert (listing.net, listing.notes) == (read_listing(NET).net, (f"'{line}' was taken as a title",))


@pytest.mark.parametrize(
    "line", ["alarm when door and not key", "alarm door key", "z fires when c and d", "z a nad b", "inptus b, a"]
)
def test_a_mistyped_first_definition_is_rejected(line):
    with pytest.raises(InputError) as error_info:
        read_expressions(f"{line}\ny = alarm & a | b")
    assert error_info.value.place.line == 1


def test_every_title_of_an_expression_is_in_the_note():
    notes = read_expressions("Ann Lee\nOutput logic\ny = a & b").notes
    assert notes == ("'Ann Lee', 'Output logic' were taken as titles",)


@pytest.mark.parametrize(
    "text", ["y = a\n``` z = b", r"y = \begin{cases} a & s \\ b & \neg s \end{cases}", "y = a\noutputs z"]
)
def test_markup_never_hides_a_statement(text):
    with pytest.raises(InputError):
        read_expressions(text)


def test_the_column_specification_of_a_latex_array_is_not_a_signal():
    assert read_expressions(r"\begin{array}{l} a \land b \end{array}").reading == ("y = a & b",)


def test_units_marked_as_output_or_hidden():
    text = "output c = a + b >= 2\noutput s = a + b - 2c >= 1\nhidden h = a >= 1"
    assert list(read_listing(text).net.outputs) == ["c", "s"]


@pytest.mark.parametrize(
    "text", ["y(unless b) = a >= 1", "y(t-d) = a >= 1", "clocked by c\nclocked by k\ny = a(t-1) >= 1"]
)
def test_no_part_of_a_listing_is_ignored(text):
    with pytest.raises(InputError):
        read_listing(text)


@pytest.mark.parametrize("extension", [".txt", ".logic"])
@pytest.mark.parametrize(
    "text",
    [
        "# Equations\nINORDER = q\n p;\nOUTORDER = f;\nnew_n4_ = !q;\nf = p * new_n4_;\n",
        "inputs q, p\noutputs f\nn = ~q\nf = p & n\n",
        "My gate\ninputs q, p\nf = p &\n  ~q\n",
        "input q, p;\noutput f;\nassign f = p\n  & ~q;\n",
    ],
)
def test_declarations_give_the_ports(tmp_path, text, extension):
    (path := tmp_path / f"gate{extension}").write_text(text)
    table = mplogic.truth_table(path)
    assert (table.inputs, table.outputs, table["f"].tolist()) == (("q", "p"), ("f",), [0, 1, 0, 0])


@pytest.mark.parametrize(
    ("first_spelling", "second_spelling"), [("g_1", "g1"), ("g1", "g₁"), ("g[1]", "g_1"), ("c_in", "cin")]
)
@pytest.mark.parametrize(
    "template",
    [
        "{0} fires when a + b >= 2\ny fires when a + b >= 1, unless {1}",
        "y fires when {0} + {1} >= 2",
        "{0} = a & b; y = a | {1}",
        "y = {0} & ~{1}",
    ],
)
def test_two_spellings_of_a_subscript_are_rejected(template, first_spelling, second_spelling):
    with pytest.raises(InputError, match="may be one signal or two"):
        mplogic.read(template.format(first_spelling, second_spelling))


def test_declared_or_saved_names_may_differ_only_in_their_subscript():
    net = Net(["a", "g1"], {"g_1": "g_1"}, [Unit("g_1", 2, ["a", "g1"])])
    assert str(net).startswith("inputs a, g1") and mplogic.read(str(net)) == net
    assert read_listing("g_1  fires when a + g1 >= 2\n").net == net
    assert read_expressions("inputs x1, x_1\ny = x1 & x_1").inputs == ("x1", "x_1")
