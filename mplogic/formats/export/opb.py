"""Write OPB for pseudo-Boolean solvers: two linear constraints per unit, whatever its fan-in."""

from collections.abc import Iterator

from mplogic.formats.signal_map import replace_unprintable, to_logic_net
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net


def write_opb(net: Net) -> list[str]:
    """Return `net` as lines of OPB whose last constraint asserts that at least one output is 1.

    The variables are the inputs, the outputs, then the units.
    """
    net = to_logic_net(net, "OPB", supports_delays=False)
    names_by_kind = {"input": net.inputs, "output": tuple(net.outputs), "unit": [unit.name for unit in net.units]}
    entries = [(kind, name) for kind, names in names_by_kind.items() for name in names]
    variables = {entry: f"x{index}" for index, entry in enumerate(entries, 1)}
    signal_variables = {name: x for (kind, name), x in variables.items() if kind != "output"}
    constraints: list[str] = []
    for unit in net.units:
        constraints += _encode_unit(
            signal_variables[unit.name],
            UnitInequality.from_unit(unit, lambda source, _: signal_variables[source]).eliminate_vetoes(),
        )
    constraints += [
        f"+1 {variables['output', name]} -1 {signal_variables[source]} = 0 ;\n" for name, source in net.outputs.items()
    ]
    constraints += _format_constraint({variables["output", name]: 1 for name in net.outputs}, 1)
    return [
        f"* #variable= {len(entries)} #constraint= {len(constraints)}\n",
        *(f"* {kind} {x} {replace_unprintable(name)}\n" for (kind, name), x in variables.items()),
        "* The last constraint asks that some output is on.\n",
        *constraints,
    ]


def _encode_unit(output_variable: str, inequality: UnitInequality[str]) -> Iterator[str]:
    """Yield big-M constraints that make `output_variable` 1 exactly if `inequality` holds, one per direction."""
    yield from _format_constraint(
        inequality.weights | {output_variable: inequality.min_sum - inequality.threshold}, inequality.min_sum
    )
    negated = {source: -weight for source, weight in inequality.weights.items()}
    yield from _format_constraint(
        negated | {output_variable: inequality.max_sum - inequality.threshold + 1}, 1 - inequality.threshold
    )


def _format_constraint(weights: dict[str, int], bound: int) -> Iterator[str]:
    """Yield the constraint that the weighted sum is at least `bound`, or nothing if all `weights` are 0."""
    if terms := [f"{weight:+} {variable}" for variable, weight in weights.items() if weight]:
        yield f"{' '.join(terms)} >= {bound} ;\n"
