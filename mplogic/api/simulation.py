"""Simulating a source, and analyzing its states and faults."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mplogic.api.compilation import read_or_compile, to_net
from mplogic.api.options import filter_state_options, get_compile_keywords, pop_source_options
from mplogic.api.reading import read
from mplogic.base.errors import InputError
from mplogic.base.keywords import COMPILE_OPTIONS, READING_OPTIONS, accept_keywords, keep_annotations_unevaluated

if TYPE_CHECKING:
    import networkx

    from mplogic.simulation.automata import Automaton
    from mplogic.simulation.fault_injection import Damage
    from mplogic.simulation.runs import Run
    from mplogic.verification.dynamics import Dynamics


@keep_annotations_unevaluated
def simulate(net: Any, values: Mapping[Any, Any] | None = None, /, **named: Any) -> networkx.DiGraph:
    """Evaluate one input unit by unit, and return a new networkx graph annotated with the results.

    Each node gets a `value`, and each unit also `sum` and `vetoed`. With delays, the graph shows the last step, and
    each node has the `history` of its values. Where `value` is one sample of a stochastic net, the node also has its
    `mean` and the `probability` that it is on.

    Args:
        net: A networkx graph as `Net.from_networkx` accepts it, or any source, which is compiled unless it is a net.
        values: The value of each input, keyed by name. With delays, a sequence for each input.
        **named: Input values as keywords.

    >>> graph = simulate("a & b", a=1, b=0)
    >>> [graph.nodes["y"][key] for key in ("sum", "threshold", "vetoed", "value")]
    [1, 2, False, 0]
    """
    import networkx

    from mplogic.simulation import reference

    if not isinstance(values, Mapping | None):
        raise InputError(f'values must be a mapping such as {{"a": 1, "b": 0}}, got {type(values).__name__}')
    if duplicates := [str(name) for name in values or () if str(name) in named]:
        raise InputError(f"the input {duplicates[0]} is given twice")
    return reference.simulate_network(
        net if isinstance(net, networkx.Graph) else to_net(net), {**(values or {}), **named}
    )


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS, "simulation.stepping:run_source", extra=["input_names"])
def run(source: Any, inputs: Any = None, steps: int | None = None, **options: Any) -> Run:
    """Simulate `source` step by step, and return the recorded signals.

    Args:
        source: Any source. It is compiled only if an option of `compile` is given, or an option that concerns units.
        inputs: The values of each input at each step, as in `{"x": "0110"}`.
        steps: The step count. The default is the length of `inputs`.
        **options: `order`, `seed`, `start`, `temperature`, `units` and `random`, as in
            `mplogic.simulation.stepping.run_source`; and the keywords of `read` and `compile`, with `input_names` for
            their `inputs`.

    >>> run("y(t) = x(t-1)", {"x": "1100"})["y"].tolist()
    [0, 1, 1, 0]
    """
    from mplogic.simulation import stepping

    source_options = pop_source_options(options)
    needs_net = stepping.needs_units(options) or not source_options.keys().isdisjoint(get_compile_keywords())
    return stepping.run_source(
        to_net(source, **source_options) if needs_net else read(source, **source_options), inputs, steps, **options
    )


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS, "verification.dynamics:analyze_dynamics", extra=["input_names"])
def dynamics(source: Any, inputs: Mapping[str, Any] | None = None, **options: Any) -> Dynamics:
    """Return the equilibria and cycles of `source` under constant inputs.

    The state consists of the source's own variables. With `optimize`, `construction` or `timing`, it consists of the
    compiled net's units.

    Args:
        source: Any source that `read` accepts.
        inputs: The constant value of each input. The default is 0.
        **options: `most`, the maximum number of attractors to list (default 100); `order`, "together" or "random"
            for asynchronous updates; and the keywords of `read` and `compile`, with `input_names` for their `inputs`.
    """
    from mplogic.verification.dynamics import analyze_dynamics

    source_options = pop_source_options(options, include_seed=True)
    return analyze_dynamics(read_or_compile(source, filter_state_options(source_options)), inputs, **options)


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS)
def automaton(source: Any, **options: Any) -> Automaton:
    """Return `source` as a state machine, which prints as a state table and draws as a state diagram.

    Args:
        source: Any source with memory. It is compiled only if an option of `compile` is given.
        **options: The keywords of `read` and `compile`.

    >>> automaton("regex:(a|b)*abb").states
    ['q0', 'q1', 'q2', 'q3']
    """
    from mplogic.simulation.automata import build_automaton

    return build_automaton(read_or_compile(source, options))


@accept_keywords(READING_OPTIONS, COMPILE_OPTIONS, "simulation.fault_injection:inject_faults", extra=["input_names"])
def damage(source: Any, rows: Any = None, **options: Any) -> Damage:
    """Return the output error rates with each unit stuck off and on, and with randomly varied weights.

    Args:
        source: Any source. It is compiled unless it is a net.
        rows: The inputs to test: an array, a data frame or a table file. The default is all rows, or a random sample.
        **options: `vary`, `trials`, `samples`, `steps` and `seed`, as in
            `mplogic.simulation.fault_injection.inject_faults`; and the keywords of `read` and `compile`, with
            `input_names` for their `inputs`.
    """
    from mplogic.simulation.fault_injection import inject_faults
    from mplogic.sources.data import read_rows

    source_options = pop_source_options(options)
    net = to_net(source, **source_options)
    return inject_faults(
        net, rows if rows is None else read_rows(net, rows, encoding=source_options.get("encoding")), **options
    )
