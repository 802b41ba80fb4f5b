"""Random cell libraries, combined with goals, tolerances and timing."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import mplogic
from mplogic import Cell
from mplogic.net.cells import Library
from tests.random_netlists import MODELS, create_random_spec
from tests.synthesis.test_constraints import build_adder_spec, has_tolerance, is_cell

VETO_CELLS = {
    "inv": ((-1,), 0), "buf": ((1,), 1), "and2": ((1, 1), 2), "or2": ((1, 1), 1), "nor2": ((-1, -1), 0),
    "andn": ((1, -1), 1), "maj3": ((1, 1, 1), 2), "and3": ((1, 1, 1), 3), "or3": ((1, 1, 1), 1),
    "nor3": ((-1, -1, -1), 0), "ao21": ((2, 1, 1), 2), "maj5": ((1,) * 5, 3),
}  # fmt: skip
CELLS = VETO_CELLS | {
    "nand2": ((-1, -1), -1), "orn": ((1, -1), 0), "aoi21": ((-2, -1, -1), -1), "min3": ((-1, -1, -1), -1),
}  # fmt: skip
SOURCES = [
    "y = a ^ b ^ c; z = ~a",
    "y(t) = a(t-1) ^ y(t-1); z(t) = ~a(t-2) | b(t)",
    build_adder_spec(9),
    create_random_spec(1, 20, 40),
]


def create_library(names):
    return Library("drawn", [Cell(name, *CELLS[name], area=1 + index % 2) for index, name in enumerate(names)])


@settings(max_examples=50)
@given(
    st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=4, unique=True),
    st.sampled_from(SOURCES),
    st.fixed_dictionaries(
        {
            "model": st.sampled_from(MODELS),
            "optimize": st.sampled_from(["units", "depth", "synapses", "weights", "none"]),
            "timing": st.sampled_from(["instant", "stepped"]),
            "max_fanout": st.sampled_from([None, None, 3]),
            "tolerate": st.sampled_from([None, 5, 10]),
        }
    ),
)
def test_every_complete_library_builds_every_source(names, source, options):
    usable = [CELLS[name][0] for name in names if options["model"] == "threshold" or name in VETO_CELLS]
    assume(any(len(weights) > 1 for weights in usable) and any(min(weights) < 0 for weights in usable))
    can_delay = options["model"] == "threshold" or any(max(weights) > 0 for weights in usable)
    assume(can_delay or options["timing"] == "instant")
    net = mplogic.compile(source, effort="fast", cells=create_library(names), **options)
    assert net.report.verdict and mplogic.verify(net, source)
    assert all(is_cell(unit, [CELLS[name] for name in names], options["model"]) for unit in net.units)
    assert all(has_tolerance(unit, options["tolerate"] or 0) for unit in net.units)


def test_the_smallest_of_several_cells_with_one_function_is_used():
    cells = [Cell("inv1", (-1,), 0, area=1), Cell("inv4", (-1,), 0, area=4), Cell("and2", (1, 1), 2, area=2)]
    assert mplogic.compile("~(a & b)", cells=cells).report.area == 3


@pytest.mark.parametrize("percent", [13, 17, 20, 25])
@pytest.mark.parametrize("model", MODELS)
def test_every_tolerance_up_to_that_of_an_and_gate_is_met(model, percent):
    net = mplogic.compile(build_adder_spec(12), model=model, tolerate=percent, effort="fast")
    assert net.report.verdict and all(has_tolerance(unit, percent) for unit in net.units)


@pytest.mark.parametrize(
    ("names", "options", "reason"),
    [
        (["nand2"], {}, "cell 'nand2' has a negated input that is no veto: use model='threshold'"),
        (["and2", "or2"], {}, "no usable cell has a negated input"),
        (["nor2"], {"timing": "stepped"}, "every usable cell inverts"),
        (["nor3"], {"max_fanin": 2}, "cell 'nor3' exceeds max_fanin"),
    ],
)
def test_an_insufficient_library_is_refused_with_the_cause(names, options, reason):
    with pytest.raises(mplogic.InputError, match=reason):
        mplogic.compile("a ^ b", cells=create_library(names), **options)
