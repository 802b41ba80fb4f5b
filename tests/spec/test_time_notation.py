import pytest

from mplogic.base.errors import InputError
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.spec.expressions import read_expressions
from mplogic.spec.spec import Spec
from mplogic.spec.symbolic.reader import from_sympy
from mplogic.spec.symbolic.writer import to_sympy


def simulate_waveform(spec, step_count=6, **inputs):
    """Return the last output at each step, computed by evaluating the combinational graph on inputs and state."""
    graph = spec.logic.to_combinational()
    one_step = Spec(tuple(map(str, range(graph.input_count))), tuple(map(str, range(len(graph.outputs)))), graph)
    state, bits = spec.logic.initial.tolist(), ""
    for step in range(step_count):
        values = evaluate_rows(one_step, [[int(inputs[name][step]) for name in spec.inputs] + state])[0].tolist()
        bits, state = bits + str(values[len(spec.outputs) - 1]), values[len(spec.outputs) :]
    return bits


CASES = [
    ("y(t) = x(t-2)", {"x": "101100"}, "001011"),
    ("y = ~x(t-1)", {"x": "101100"}, "101001"),
    ("y = x'(t - 1)", {"x": "101100"}, "101001"),
    ("y[n] = x[n-1] ^ y[n-1]", {"x": "101100"}, "011011"),
    (r"y_t = x_{t-1} \land x_t", {"x": "101100"}, "000100"),
    ("y = (x & x(t-1))(t-1)", {"x": "101100"}, "000010"),
    ("y = x(t-2); x(-1) = 1", {"x": "000100"}, "010001"),
    ("q(t) = (set(t-1) | q(t-1)) & ~reset(t-1)", {"set": "100000", "reset": "000100"}, "011100"),
    ("q(t) = ~q(t-1)", {}, "101010"),
    ("q(t) = ~q(t-1); q(-1) = 1", {}, "010101"),
    ("q(t) = ~q(t-1); q(0) = 0", {}, "010101"),
    ("q(t) = q(t-1) ^ q(t-2); q(0) = 0; q(1) = 1", {}, "011011"),
    ("q(t+1) = ~q(t)", {}, "010101"),
    ("q(t+1) = ~q; q(0) = true", {}, "101010"),
    ("y(t+2) = x(t+1) & x(t)", {"x": "101100"}, "000010"),
    ("y(t+2) = x(t); y(1) = 1", {"x": "001000"}, "010010"),
    ("Q+ = JQ' + K'Q", {"J": "100110", "K": "001110"}, "011010"),
    (r"Q^{n+1} = J\overline{Q^n} + \overline{K}Q^n", {"J": "100110", "K": "001110"}, "011010"),
    ("_a(t) = ~b(t-1); b(t) = _a(t-1)", {}, "011001"),
]


@pytest.mark.parametrize(("text", "inputs", "expected"), CASES)
def test_time_notation_gives_the_expected_waveform(text, inputs, expected):
    spec = read_expressions(text)
    assert simulate_waveform(spec, **inputs) == expected
    assert simulate_waveform(read_expressions("\n".join(spec.reading)), **inputs) == expected
    assert simulate_waveform(from_sympy(to_sympy(spec)), **inputs) == expected


def test_a_signal_has_one_delay_line():
    assert read_expressions("y = x(t-3) & x(t-1); z = x(t-2)").logic.delay_count == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y(t) = x(t+1)", r"y\(t\) cannot depend on x\(t\+1\)"),
        ("y = z & a; z = ~y", "loop y -> z -> y has no delay"),
        ("q(t+1) = s | q(t+1)", "loop q -> q"),
        ("y = x(t-1); x(-2) = 1", r"nothing uses the start value x\(-2\)"),
        ("y = x(t-1); x(-1) = 1; x(-1) = 0", "given twice"),
        ("y(0) = a & b", "start value"),
        ("y += a", "left of ="),
    ],
)
def test_invalid_time_notation_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        read_expressions(text)
