import numpy as np
import pytest

from mplogic.base.deadline import Deadline
from mplogic.simulation.evaluate import evaluate_rows
from mplogic.synthesis.functional.candidates import find_candidates, search_smaller_net
from mplogic.synthesis.options import Options


def assert_equivalent(spec, net):
    rng = np.random.default_rng(0)
    rows = rng.random((3_000, len(spec.inputs))) < rng.choice([0.03, 0.1, 0.5, 0.9, 0.97], (3_000, 1))
    assert (evaluate_rows(net.to_net(spec.inputs, spec.outputs), rows) == evaluate_rows(spec, rows)).all()


def build_priority_encoder(builder, inputs, active=1):
    """Return the number, from 1, of the first active input in a shuffled order. Bit 2 is complemented."""
    bits = [0] * 5
    for number, x in enumerate(np.random.default_rng(0).permutation(inputs).tolist(), 1):
        bits = [builder.create_ite(x ^ 1 ^ active, number >> position & 1, bit) for position, bit in enumerate(bits)]
    return [bit ^ (position == 2) for position, bit in enumerate(bits)]


def build_parity(builder, inputs):
    for x in inputs[1:]:
        inputs[0] = builder.create_xor([inputs[0], x])
    return [inputs[0]]


@pytest.mark.parametrize(
    ("options", "active", "max_units"),
    [
        (Options("threshold"), 1, 10),
        (Options("threshold"), 0, 10),
        (Options("threshold", max_fanin=6, max_weight=5), 1, 40),
        (Options("mp"), 1, 32),
    ],
)
def test_a_priority_encoder_is_inferred_from_samples(build_wide_spec, options, active, max_units):
    spec = build_wide_spec(31, lambda builder, inputs: build_priority_encoder(builder, inputs, active))
    [(net, _, _)] = find_candidates(spec, options, Deadline())
    assert_equivalent(spec, net)
    assert len(net.units) <= max_units
    assert max(len(unit.terms) for unit in net.units) <= (options.max_fanin or 31)
    assert max(abs(weight) for unit in net.units for _, weight in unit.terms) <= options.max_weight


def test_a_priority_encoder_can_have_two_layers(build_wide_spec):
    spec = build_wide_spec(31, build_priority_encoder)
    [(net, _, _)] = find_candidates(spec, Options("threshold", optimize="depth"), Deadline())
    assert_equivalent(spec, net)
    assert net.depth == 2


def test_a_wide_parity_takes_a_unit_for_each_bit_of_the_count(build_wide_spec):
    spec = build_wide_spec(24, lambda builder, inputs: build_parity(builder, inputs[2:]))
    [(net, minimal, _)] = find_candidates(spec, Options("threshold"), Deadline())
    assert_equivalent(spec, net)
    assert (len(net.units), minimal) == (5, False)
    assert search_smaller_net(spec, net, Options("threshold"), Deadline()) == (net, False, None)


def test_a_hypothesis_that_is_wrong_on_one_row_is_rejected(build_wide_spec):
    def build_or_with_one_exception(builder, inputs):
        rare = builder.create_and([x ^ (position % 3 == 0) for position, x in enumerate(inputs)])
        return [builder.create_and([builder.create_or(inputs), rare ^ 1])]

    assert find_candidates(build_wide_spec(30, build_or_with_one_exception), Options("threshold"), Deadline()) == []


def test_an_ordinary_wide_spec_has_no_candidate(build_wide_spec):
    spec = build_wide_spec(
        40, lambda builder, xs: [builder.create_xor([*map(builder.create_and, zip(xs[::2], xs[1::2], strict=True))])]
    )
    assert find_candidates(spec, Options(), Deadline()) == []
