from dataclasses import replace

import pytest

from mplogic.base.errors import InputError
from mplogic.net.net import Net
from mplogic.spec.spec import to_spec
from mplogic.verification.port_matching import match_ports


def create_source(inputs, outputs, named=True):
    return replace(to_spec(Net(list(inputs), dict.fromkeys(outputs, inputs[0]), [])), named=named)


def match_outputs(*arguments):
    matching = match_ports(*arguments)
    return list(zip(matching.left_outputs, matching.right_outputs, strict=True))


def test_names_pair_in_any_order():
    matching = match_ports(create_source("ab", "xy"), create_source("ba", "yx"))
    assert matching == (("a", "b"), (0, 1), (1, 0), (0, 1), (1, 0), ())


def test_an_input_of_one_side_is_free_and_noted():
    matching = match_ports(create_source("ab", "y"), create_source("cb", "y"))
    assert (matching.inputs, matching.right_inputs) == (("a", "b", "c"), (2, 1))
    assert matching.notes == ("only the first source has the input a", "only the second source has the input c")


def test_single_outputs_pair_whatever_their_names():
    assert match_outputs(create_source("a", "x"), create_source("a", "y")) == [(0, 0)]
    assert match_outputs(create_source("a", "sc"), create_source("a", "y"), ["c"]) == [(1, 0)]
    assert match_outputs(create_source("a", "sc"), create_source("a", "yz"), ["c", "y"]) == [(1, 0)]


def test_a_source_without_names_pairs_by_position_and_takes_the_names_of_the_other():
    matching = match_ports(create_source("ab", "xy", named=False), create_source("ba", "yx"))
    assert matching[:5] == (("b", "a"), (0, 1), (0, 1), (0, 1), (0, 1))
    assert match_ports(create_source("ab", "x", named=False), create_source("b", "y")).inputs == ("b", "b_")
    assert match_outputs(create_source("a", "xyz", named=False), create_source("a", "pq"), ["q"]) == [(1, 1)]


def test_outputs_can_be_left_out():
    assert match_outputs(create_source("a", "xyz"), create_source("a", "zwx"), ["z", "x"]) == [(2, 0), (0, 2)]


@pytest.mark.parametrize(
    ("left", "right", "selected_outputs", "message"),
    [
        (
            create_source("a", "xy"),
            create_source("a", "x"),
            None,
            "only the first source has the output y; .* outputs=",
        ),
        (
            create_source("a", "xy"),
            create_source("a", "xz"),
            None,
            "output y, and only the second source has the output z",
        ),
        (create_source("a", "xy"), create_source("a", "xz"), ["y"], "only the first source has the output y"),
        (create_source("a", "xy"), create_source("a", "x"), ["y"], "only the first source has the output y"),
        (create_source("a", "x"), create_source("a", "x"), ["q"], "neither source has the output q"),
        (create_source("a", "x"), create_source("a", "x"), [], "names no output"),
        (create_source("a", "xy", named=False), create_source("a", "x"), None, "the first has 2 and the second 1"),
    ],
)
def test_an_unmatched_output_is_an_error(left, right, selected_outputs, message):
    with pytest.raises(InputError, match=message):
        match_ports(left, right, selected_outputs)


def test_inputs_numbered_from_one_are_positions_unless_both_sides_use_those_numbers():
    numbered = Net(["1", "2"], {"3": "1", "4": "2"}, [])
    assert match_ports(numbered, create_source("ba", "yx"))[:5] == (("b", "a"), (0, 1), (0, 1), (0, 1), (0, 1))
    assert match_ports(numbered, create_source("21", "43"))[:5] == (("1", "2"), (0, 1), (1, 0), (0, 1), (1, 0))
