"""The `Net` class."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from mplogic.base.errors import InputError
from mplogic.base.keywords import keep_annotations_unevaluated
from mplogic.graph.graph import Graph
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.costs import Costs, compute_costs
from mplogic.net.interface import Interface
from mplogic.net.lowering import lower_units
from mplogic.net.provenance import Provenance
from mplogic.net.unit import Clock, Unit
from mplogic.net.validation import check_names, check_net, sort_topologically

if TYPE_CHECKING:
    import graphviz
    import networkx
    import numpy as np

    from mplogic.diagrams.drawing import Picture
    from mplogic.spec.table import TruthTable
    from mplogic.synthesis.report import Report


@keep_annotations_unevaluated
@dataclass(frozen=True, repr=False)
class Net:
    """An immutable network of units.

    Args:
        inputs: The input names, in order.
        outputs: The unit or input that drives each output. In a list, each output is named after its driver.
        units: The units, in any order.
        latency: The number of steps by which the outputs lag those of the compiled source.
        period: The number of steps of the net per step of that source.
        report: The report of `compile`, which is not saved.
        domain: The input values: "binary" (0 and 1), "bipolar" (-1 and 1) or "real" (any number).
        scaling: The `Scaling` of each input that is scaled before the units read it.
        lifting: An extra signal that is computed from the inputs.
        readouts: How `predict` derives labels: one `Readout` per label column.
        clock: The clock of the source's registers, which also clocks those of an exported netlist.
        module: The name, ports and parameters of the Verilog module that the net replaces when it is exported.

    >>> net = Net(["a", "b"], {"y": "both"}, [Unit("both", 2, ["a", "b"])])
    >>> net(a=1, b=1)
    {'y': 1}
    """

    inputs: tuple[str, ...]
    outputs: Mapping[str, str] = field(hash=False)
    units: tuple[Unit, ...]
    latency: int
    period: int
    report: Report | None = field(compare=False)
    domain: str
    scaling: Mapping[str, Scaling] = field(hash=False)
    lifting: Lifting | None
    readouts: tuple[Readout, ...]
    clock: Clock | None = field(compare=False)
    module: Interface | None = field(compare=False)

    def __init__(
        self,
        inputs: Iterable[str],
        outputs: Mapping[str, str] | list[str],
        units: Iterable[Unit],
        latency: int = 0,
        period: int = 1,
        report: Report | None = None,
        domain: str = "binary",
        scaling: Mapping[str, Scaling] | None = None,
        lifting: Lifting | None = None,
        readouts: Iterable[Readout] = (),
        clock: Clock | None = None,
        module: Interface | None = None,
    ) -> None:
        if isinstance(inputs, str | set | frozenset | dict) or not isinstance(inputs, Iterable):
            raise InputError(f"inputs must be an ordered list of names, got a {type(inputs).__name__}")
        if isinstance(outputs, list | tuple) and all(isinstance(name, str) for name in outputs):
            check_names(outputs, "outputs")
            outputs = {name: name for name in outputs}
        if not isinstance(outputs, Mapping):
            raise InputError(
                f'outputs must map each name to a unit or input, such as {{"y": "both"}}, got {reprlib.repr(outputs)}'
            )
        if not isinstance(scaling, Mapping | None):
            raise InputError(
                f'scaling must map inputs to a Scaling, such as {{"x": Scaling(5, 2)}}, got {reprlib.repr(scaling)}'
            )
        units = units if isinstance(units, Iterable) else [units]
        readouts = readouts if isinstance(readouts, Iterable) else [readouts]
        vars(self).update(inputs=tuple(inputs), outputs=MappingProxyType(dict(outputs)), units=tuple(units))
        vars(self).update(latency=latency, period=period, report=report, domain=domain, clock=clock, module=module)
        vars(self).update(scaling=MappingProxyType(dict(scaling or {})), lifting=lifting, readouts=tuple(readouts))
        check_net(self)
        vars(self).update(_order=sort_topologically(self.input_signals, self.units))

    def __reduce__(self) -> tuple[Any, ...]:
        values = (getattr(self, net_field.name) for net_field in fields(self))
        return Net, tuple(dict(value) if isinstance(value, Mapping) else value for value in values)

    def __repr__(self) -> str:
        sizes = f"inputs={len(self.inputs)} outputs={len(self.outputs)} units={len(self.units)} depth={self.depth}"
        return f"<Net {sizes}>"

    def __str__(self) -> str:
        """Return the net in the `.net` format, which `mplogic.read` accepts."""
        from mplogic.formats.native.listing.writer import format_listing_lines

        return "\n".join(format_listing_lines(self))

    @keep_annotations_unevaluated
    def with_report(self, report: Report) -> Net:
        """Return a copy with `report` attached. It is not validated again, and keeps the cached properties."""
        return self._copy_with(report=report)

    def with_provenance(self, provenance: Provenance) -> Net:
        """Return a copy with `provenance` attached. A net that is derived from the copy does not inherit it."""
        return self._copy_with(_provenance=provenance)

    def _copy_with(self, **attributes: Any) -> Net:
        copy = object.__new__(Net)
        vars(copy).update(vars(self), **attributes)
        return copy

    @property
    def provenance(self) -> Provenance | None:
        """The version, options and seed of a net that was compiled, or loaded from the `.json` file of one."""
        if self.report and self.report.options:
            return Provenance.from_options(self.report.options)
        return vars(self).get("_provenance")

    @property
    def input_signals(self) -> tuple[str, ...]:
        """The sources other than units: the inputs, then the lifted signal if there is one."""
        return (*self.inputs, self.lifting.name) if self.lifting else self.inputs

    @cached_property
    def bipolar(self) -> frozenset[str]:
        """The inputs and units whose low value is -1, which the logic graph represents as 0."""
        signs = [unit.name for unit in self.units if unit.transfer == "sign"]
        return frozenset([*(self.inputs if self.domain == "bipolar" else ()), *signs])

    @cached_property
    def model(self) -> str:
        """The most restrictive model that the net satisfies.

        "mp" has positive integer weights and vetoes, "threshold" has integer weights and no vetoes, and "mixed" has
        both negative weights and vetoes. All three have step units over bits. Any other net is "real".
        """
        weights = {synapse.weight for unit in self.units for synapse in unit.synapses}
        if (
            self.domain != "binary"
            or self.scaling
            or self.lifting
            or any(weight % 1 for weight in weights)
            or any(unit.transfer != "step" or unit.threshold % 1 or unit.start not in (0, 1) for unit in self.units)
        ):
            return "real"
        if min(weights, default=1) > 0:
            return "mp"
        return "mixed" if any(synapse.inhibits for unit in self.units for synapse in unit.synapses) else "threshold"

    @property
    def ordered_units(self) -> tuple[Unit, ...]:
        """The units in topological order: each follows all that it reads without delay."""
        return vars(self)["_order"]

    @cached_property
    def levels(self) -> Mapping[str, int]:
        """For each input and unit, the maximum number of units on a path to it within one step. Constants have 0."""
        level = dict.fromkeys(self.input_signals, 0)
        for unit in self.ordered_units:
            level[unit.name] = max([1 if s.delay else level[s.source] + 1 for s in unit.synapses], default=0)
        return MappingProxyType(level)

    @cached_property
    def depth(self) -> int:
        """The maximum number of units on a path to an output or a delay within one step."""
        endpoints = [*self.outputs.values(), *(s.source for unit in self.units for s in unit.synapses if s.delay)]
        return max([self.levels[name] for name in endpoints], default=0)

    @cached_property
    def synapse_count(self) -> int:
        return sum(len(unit.synapses) for unit in self.units)

    @cached_property
    def costs(self) -> Costs:
        """Units, synapses, depth, weight sum, largest weight, fan-in, fan-out and tolerance."""
        return compute_costs(self)

    @cached_property
    def has_delays(self) -> bool:
        return any(synapse.delay for unit in self.units for synapse in unit.synapses)

    @cached_property
    def logic(self) -> Graph:
        """The net as a logic graph with the same inputs and outputs, in order. See `to_integers`."""
        integer_net = self.to_integers()
        return lower_units(integer_net.inputs, integer_net.ordered_units, integer_net.outputs.values())

    def to_integers(self) -> Net:
        """Return an equivalent net of step units with integer weights, in which 0 replaces -1.

        Raise `InputError` unless the net has only step or sign units over two-valued inputs.

        >>> from mplogic.net.unit import Synapse
        >>> halves = Net(["a", "b"], {"y": "y"}, [Unit("y", 0.75, [Synapse("a", 0.5), Synapse("b", 0.5)])])
        >>> halves.to_integers().units == (Unit("y", 2, ["a", "b"]),)
        True
        """
        if self.model != "real":
            return self
        from mplogic.net.integer_weights import make_integer_units

        units = make_integer_units(self)
        return Net(self.inputs, self.outputs, units, self.latency, self.period, clock=self.clock, module=self.module)

    def rename(self, names: Mapping[str, str] | None = None, /, **named: str) -> Net:
        """Return a copy in which each input, output, bus or unit that is a key of `names` has its new name."""
        from mplogic.net.renaming import rename_signals

        return rename_signals(self, {**(names or {}), **named})

    def rename_module(self, name: str) -> Net:
        """Return a copy that is written as the Verilog module `name`."""
        check_names([name], "modules")
        return self._copy_with(module=self.module._replace(name=name) if self.module else Interface(name))

    def fix_inputs(self, words: Mapping[str, int] | None = None, /, **named: int) -> Net:
        """Return the net that remains when the inputs or buses in `words` are constant. They are no longer inputs."""
        from mplogic.net.constant_propagation import fix_inputs

        return fix_inputs(self, {**(words or {}), **named})

    def chain(self, second: Net, connections: Mapping[str, str] | None = None, /, **named: str) -> Net:
        """Return the net in which outputs of this net drive inputs of `second`.

        `connections` maps an input or bus of `second` to its driver, and the default driver has the same name. The
        other inputs of both nets are inputs, shared by name. Outputs that drive nothing remain outputs.
        """
        from mplogic.net.composition import chain_nets

        return chain_nets(self, second, {**(connections or {}), **named})

    @property
    @keep_annotations_unevaluated
    def graph(self) -> networkx.MultiDiGraph:
        """A new networkx graph with a node for each input and unit, and an edge for each synapse."""
        from mplogic.net.networkx_bridge import to_networkx

        return to_networkx(self)

    @staticmethod
    @keep_annotations_unevaluated
    def from_networkx(graph: networkx.DiGraph) -> Net:
        """Return the net that `graph` describes, in the format of `Net.graph`."""
        from mplogic.net.networkx_bridge import from_networkx

        return from_networkx(graph)

    def __call__(self, /, *values: Any, **named: Any) -> dict[str, Any]:
        """Return the outputs for one input vector, given by position, by name or as one mapping."""
        from mplogic.simulation.evaluate import evaluate_row

        return evaluate_row(self, values, named)

    @keep_annotations_unevaluated
    def evaluate(self, rows: Any) -> np.ndarray:
        """Return the outputs, of shape (rows, outputs), for `rows` of shape (rows, inputs)."""
        from mplogic.simulation.evaluate import evaluate_rows

        return evaluate_rows(self, rows)

    @keep_annotations_unevaluated
    def evaluate_words(self, words: Mapping[str, Any] | None = None, /, **named: Any) -> dict[str, Any]:
        """Return the integer on each output bus, given that on each input bus, as in `evaluate_words(a=3, b=4)`.

        A sequence has a value for each row, or for each step if the net has delays. The results are then lists.
        """
        from mplogic.simulation.words import evaluate_words

        return evaluate_words(self, {**(words or {}), **named})

    @keep_annotations_unevaluated
    def evaluate_packed(self, words: np.ndarray) -> np.ndarray:
        """Evaluate 64 rows per uint64: map `words` of shape (inputs, words) to an array of shape (outputs, words)."""
        from mplogic.simulation.evaluate import evaluate_packed

        return evaluate_packed(self, words)

    @keep_annotations_unevaluated
    def predict(self, rows: Any, reject: bool | None = None) -> np.ndarray:
        """Return the class label of each of `rows`, or the outputs if the net has no readouts.

        `reject`, unless None, overrides `Readout.reject`.
        """
        from mplogic.simulation.predict import predict_rows

        return predict_rows(self, rows, reject)

    @keep_annotations_unevaluated
    def truth_table(self) -> TruthTable:
        from mplogic.simulation.evaluate import compute_truth_table

        return compute_truth_table(self)

    def run(self, inputs: Any = None, steps: int | None = None, **options: Any) -> Any:
        """Simulate the net on the sequences `inputs` for `steps` time steps. See `mplogic.run` for the `options`."""
        from mplogic.simulation.stepping import run_source

        return run_source(self, inputs, steps, **options)

    def to_sympy(self) -> dict[str, Any]:
        """Return a sympy expression for each output."""
        from mplogic.spec.symbolic.writer import to_sympy

        return to_sympy(self)

    def to_matrices(self) -> Any:
        """Return the weight matrix and thresholds of each layer, as numpy arrays."""
        from mplogic.formats.export.matrices import to_matrices

        return to_matrices(self)

    @keep_annotations_unevaluated
    @staticmethod
    def from_matrices(layers: Iterable[Any], inputs: Any = None, outputs: Any = None, domain: str = "binary") -> Net:
        """Return the net of `layers`. This is the inverse of `to_matrices`; docs/trained.md lists the fields.

        Args:
            layers: Each is a (weights, thresholds) pair, a layer of `to_matrices`, or a dict of fields, which may
                include batch normalization and an argmax. The weights have one row for each unit.
            inputs: The input names. The default is x0, x1 and so on.
            outputs: The output names. The default is the last layer's names, or else y0, y1 and so on.
            domain: The values that the first layer reads: "binary", "bipolar" or "real".

        >>> Net.from_matrices([([[1, 1], [-1, -1]], [1, -1]), ([[1, 1]], [2])], inputs=["a", "b"])(a=1, b=0)
        {'y0': 1}
        """
        from mplogic.formats.trained.matrices import from_matrices

        return from_matrices(layers, inputs, outputs, domain)

    @keep_annotations_unevaluated
    def to_graphviz(self, **options: Any) -> graphviz.Digraph:
        """Return a `graphviz.Digraph`. The `options` are `values`, `outputs`, `names` and `caption`, as for `draw`."""
        from mplogic.diagrams.drawing import build_graphviz_graph

        return build_graphviz_graph(self, **options)

    def to_verilog(self) -> str:
        """Return the text that `save` writes to a `.v` file."""
        from mplogic.formats.registry import serialize_net

        return str(serialize_net(self, ".v"))

    def to_onnx(self) -> Any:
        """Return the net as an `onnx.ModelProto`. This requires the extra `onnx`."""
        from mplogic.formats.export.onnx_model import to_onnx

        return to_onnx(self)

    @keep_annotations_unevaluated
    def draw(self, path: str | os.PathLike[str] | None = None, **options: Any) -> Picture | None:
        """Save a diagram to `path`, in the format of its extension, or return it if `path` is None.

        See `mplogic.draw`.
        """
        from mplogic.diagrams.drawing import draw_net

        return draw_net(self, path, **options)

    def save(self, path: str | os.PathLike[str], *, cells: Any = None) -> None:
        """Save the net to `path` as a net file (`.json`), a netlist or a diagram, according to the extension.

        A `.proof` file holds the proof of a compiled net, for `mplogic.verify`.
        With `cells`, a library as `compile` takes it, Verilog output instantiates one cell per unit.
        """
        from mplogic.formats.registry import save_net

        save_net(self, path, cells)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        from mplogic.diagrams.notebook import build_mime_bundle

        return build_mime_bundle(self)
