"""Write Verilog with one instance per unit, of a parameterized threshold cell or of a library cell."""

from collections.abc import Iterator
from pathlib import Path

from mplogic.base.errors import InputError
from mplogic.formats.names import NameAllocator
from mplogic.formats.netlists.cubes import compute_prime_cubes
from mplogic.formats.netlists.verilog.identifiers import format_identifier, sanitize_name
from mplogic.formats.netlists.verilog.writer import ModuleWriter, format_inequality, join_terms
from mplogic.net.cells import ONE, ZERO, Cell, Library, Match
from mplogic.net.inequality import UnitInequality
from mplogic.net.net import Net

_DEFAULT_WEIGHT_BITS = 16
"""This is the default of `BITS` in threshold_cell.v."""


def write_cell_instances(net: Net, cells: Library | None = None) -> Iterator[str]:
    """Yield the module of `net`, then a model of each cell that it instantiates.

    `cells` defaults to the library that `net` was compiled for. Without a library, each unit is a `threshold_cell`.

    >>> from mplogic.net.unit import Unit
    >>> print([*write_cell_instances(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]))][1], end="")
      threshold_cell #(.N(2), .WEIGHTS({16'sd1, 16'sd1}), .THRESHOLD(2)) y_unit (.x({a, b}), .veto(1'b0), .y(y));
    """
    options = net.report and net.report.options
    cells = cells or (options.cells if options else None)
    writer = ModuleWriter(net)
    if cells is None:
        if writer.header.name == "threshold_cell":
            raise InputError("the module and its cells are both named threshold_cell; rename the module")
        yield from writer.generate_lines(
            lambda signal, inequality: _format_threshold_instance(writer, signal, inequality)
        )
        yield "\n" + Path(__file__).with_name("threshold_cell.v").read_text()
        return
    # A net of the threshold model was optimized for area with negated cell inputs. Otherwise negation is a fallback.
    models = ["threshold"] if options and options.model == "threshold" else ["mp", "threshold"]
    matches = {}
    for unit in writer.net.units:
        candidates = (cells.match_inequality(writer.signal_map.build_inequality(unit), model) for model in models)
        if (match := next(filter(None, candidates), None)) is None:
            raise InputError(f"no cell of {cells.name} computes unit {unit.name!r}; compile the net for that library")
        matches[writer.signal_map.signal_names[unit.name]] = match
    matched_cells = {match.cell for match in matches.values()}
    used_cells = [cell for cell in cells if cell in matched_cells]
    module_names = dict(
        zip(
            used_cells,
            NameAllocator([writer.header.name]).allocate_names([cell.name for cell in used_cells], sanitize_name),
            strict=True,
        )
    )
    yield from writer.generate_lines(
        lambda signal, _: _format_cell_instance(writer, signal, matches[signal], module_names)
    )
    yield from (_format_cell_model(cell, name) for cell, name in module_names.items())


def _format_instance(writer: ModuleWriter, signal: str, module: str, pins: list[str]) -> str:
    """Return an instance of `module` with the connections `pins`, after declaring `signal` unless it is an output."""
    declaration = "" if signal in writer.header.output_signals else f"  wire {format_identifier(signal)};\n"
    return (
        f"{declaration}  {module} {format_identifier(writer.signal_map.allocator.allocate_name(f'{signal}_unit'))} "
        f"({', '.join(pins)});\n"
    )


def _format_threshold_instance(writer: ModuleWriter, signal: str, inequality: UnitInequality[str]) -> str:
    """Return a `threshold_cell` instance that drives `signal`.

    Inputs are ordered by descending absolute weight, which minimizes the gates that the model synthesizes to.
    """
    sorted_sources = sorted(inequality.weights, key=lambda source: -abs(inequality.weights[source]))
    weights = [inequality.weights[source] for source in sorted_sources] or [0]
    bit_width = max(_DEFAULT_WEIGHT_BITS, *(abs(weight).bit_length() + 1 for weight in weights))
    weight_list = ", ".join([_format_signed_literal(weight, bit_width) for weight in weights])
    threshold = (
        _format_signed_literal(inequality.threshold, 64) if abs(inequality.threshold) >> 31 else inequality.threshold
    )
    parameters = [
        f".N({len(weights)})",
        *[f".BITS({bit_width})"] * (bit_width != _DEFAULT_WEIGHT_BITS),
        f".WEIGHTS({{{weight_list}}})",
    ]
    sources = ", ".join(map(format_identifier, sorted_sources)) or "1'b0"
    veto = join_terms(" | ", list(map(format_identifier, inequality.vetoes))) or "1'b0"
    pins = [f".x({{{sources}}})", f".veto({veto})", f".y({format_identifier(signal)})"]
    return _format_instance(writer, signal, f"threshold_cell #({', '.join(parameters)}, .THRESHOLD({threshold}))", pins)


def _format_signed_literal(number: int, bit_width: int) -> str:
    return f"{'-' * (number < 0)}{bit_width}'sd{abs(number)}"


def _format_cell_instance(writer: ModuleWriter, signal: str, match: Match[str], module_names: dict[Cell, str]) -> str:
    """Return the library cell instance that drives `signal`, or an assignment for a constant that the library lacks."""
    if match.cell in (ZERO, ONE) and match.cell not in module_names:
        return writer.format_assignment(signal, UnitInequality({}, match.cell.threshold, []))
    wires = [
        f"{'~' * is_negated}{format_identifier(source)}"
        for source, is_negated in zip(match.sources, match.negated, strict=True)
    ]
    pins = [
        f".{format_identifier(pin)}({wire})"
        for pin, wire in zip(_get_pin_names(match.cell), [*wires, format_identifier(signal)], strict=True)
    ]
    return _format_instance(writer, signal, format_identifier(module_names[match.cell]), pins)


def _get_pin_names(cell: Cell) -> list[str]:
    """Return valid Verilog names for the inputs of `cell`, followed by its output."""
    return NameAllocator().allocate_names([*cell.pins, "y"], sanitize_name)


def _format_cell_model(cell: Cell, name: str) -> str:
    """Return a module `name` that computes `cell`.

    It uses a sum of products if that is small, since this synthesizes to far fewer gates than an arithmetic sum.
    """
    *inputs, output = _get_pin_names(cell)
    expression = format_inequality(UnitInequality(dict(zip(inputs, cell.weights, strict=True)), cell.threshold, []))
    cubes = [zip(inputs, cube, strict=True) for cube in compute_prime_cubes(cell.weights, cell.threshold) or ()]
    products = [
        " & ".join("~" * (character == "0") + format_identifier(pin) for pin, character in cube if character != "-")
        for cube in cubes
    ]
    ports = ", ".join([*(f"input {format_identifier(pin)}" for pin in inputs), f"output {format_identifier(output)}"])
    body = f"  assign {format_identifier(output)} = {' | '.join(products) or expression};"
    return (
        f"\n// Area {cell.area:g}: {' '.join(expression.split())}\nmodule {format_identifier(name)} "
        f"({ports});\n{body}\nendmodule\n"
    )
