"""The signal values that a diagram shows: for one input row, or at the last step of an input sequence."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mplogic.diagrams.render.typography import format_display_number
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS, VETO_LEVEL

if TYPE_CHECKING:
    from mplogic.simulation.probability import Distribution


class Activity:
    """The signals of `net` for the input `values`, in the form that `run` accepts. Unused inputs may be omitted.

    >>> from mplogic.net.unit import Unit
    >>> activity = Activity(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]), {"a": 1, "b": 0})
    >>> activity.get_state("y"), activity.format_unit_sum("y")
    ('quiet', '1 < 2')
    """

    def __init__(self, net: Net, values: Mapping[str, Any]) -> None:
        from mplogic.simulation.probability import ScenarioSimulator
        from mplogic.simulation.reference import build_annotated_graph, parse_input_steps

        self._two_valued = find_two_valued_signals(net)
        rows = parse_input_steps(net, values).tolist()
        self._nodes = build_annotated_graph(net, rows).nodes
        self.distributions, self._random_sums, self._random_vetoes = ScenarioSimulator(net).find_random_signals(rows)
        """The random signals, by name and delay. For these, `get_value` returns one draw."""
        self.step = len(rows) - 1
        self.raw_inputs = {name: self.get_value(name) for name in net.input_signals}
        """The input values at the last step, before scaling."""
        self.raw_inputs.update(zip(net.inputs, rows[-1], strict=True))

    def get_value(self, name: str, delay: int = 0) -> float:
        """Return the value of signal `name`, `delay` steps before the last; for a random signal, one sample."""
        node = self._nodes[name]
        if not delay:
            return node["value"]
        return node["history"][self.step - delay] if delay <= self.step else node.get("start", 0)

    def is_signal_on(self, name: str, delay: int) -> bool | None:
        """Return whether signal `name` was on `delay` steps ago, or None if it is random or real-valued."""
        is_known = name in self._two_valued and (name, delay) not in self.distributions
        return self.get_value(name, delay) >= VETO_LEVEL if is_known else None

    def format_value(self, name: str) -> str:
        """Return the value of signal `name` as text, or a description of its distribution if it is random."""
        if distribution := self.distributions.get((name, 0)):
            return describe_distribution(distribution, name in self._two_valued)
        return format_display_number(self.get_value(name))

    def get_state(self, name: str) -> str | None:
        """Return "fires", "quiet" or "vetoed" for unit `name`, or None if its value is random."""
        if (name, 0) in self.distributions:
            return None
        is_vetoed = self._nodes[name]["vetoed"] and name not in self._random_vetoes
        return "vetoed" if is_vetoed else "fires" if self.get_value(name) >= VETO_LEVEL else "quiet"

    def format_unit_sum(self, name: str) -> str:
        """Return the sum of unit `name` compared with its threshold, or its value if that is not decisive."""
        unit, state = self._nodes[name], self.get_state(name)
        if distribution := self.distributions.get((name, 0)):
            return format_distribution(distribution, name in self._two_valued)
        if state == "vetoed":
            return "vetoed"
        if unit["transfer"] not in ("step", "sign") or name in self._random_sums:
            return f"gives {format_display_number(self.get_value(name))}"
        signs = "≥<" if unit["transfer"] == "step" else ">≤"
        return (
            f"{format_display_number(unit['sum'])} {signs[state != 'fires']} {format_display_number(unit['threshold'])}"
        )


def format_probability(probability: float) -> str:
    """Format `probability` with three significant digits, or more if three would round it to 1.

    >>> format_probability(0.26894), format_probability(0.99996)
    ('0.269', '0.99996')
    """
    texts = (f"{probability:.{digits}g}" for digits in range(3, 13))
    return next((text for text in texts if text != "1"), "1")


def format_distribution(distribution: Distribution, is_two_valued: bool) -> str:
    """Return the short description of `distribution`, such as `p = 0.269` or `mean ≈ 1.4`."""
    sign = "=" if distribution.is_exact else "≈"
    if is_two_valued:
        return f"p {sign} {format_probability(distribution.probability)}"
    return f"mean {sign} {format_display_number(distribution.mean)}"


def describe_distribution(distribution: Distribution, is_two_valued: bool) -> str:
    """Return the long description of `distribution`, such as `1 with probability 0.269` or `about 1.4 on average`."""
    qualifier = "" if distribution.is_exact else "about "
    if is_two_valued:
        return f"1 with probability {qualifier}{format_probability(distribution.probability)}"
    return f"{qualifier}{format_display_number(distribution.mean)} on average"


def find_two_valued_signals(net: Net) -> set[str]:
    """Return the names of the inputs and units of `net` that take only two values."""
    inputs = [name for name in net.inputs if net.domain != "real" and name not in net.scaling]
    return {*inputs, *(unit.name for unit in net.units if TRANSFERS[unit.transfer].is_two_valued)}
