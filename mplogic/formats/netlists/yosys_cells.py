"""Yosys's built-in gates and flip-flops, such as `$_AND_` and `$_DFFE_PP_`, which its netlists use without defining.

Their pins and behaviour follow Yosys's `simcells.v`.
"""

import re
from collections.abc import Hashable, Mapping
from functools import cache

from mplogic.formats.netlists.netlist import (
    GATES,
    Netlist,
    Operator,
    Register,
    build_and,
    build_mux,
    build_or,
    invert_operator,
)

OUTPUT_PINS = ("Y", "Q")
ASSERTION_CELLS = ("$assert", "$assume", "$cover", "$live", "$fair", "$check")
IGNORED_CELLS = (*ASSERTION_CELLS, "$print", "$scopeinfo")
UNCHECKED_ASSERTIONS_NOTE = "assertions are not part of the logic, and were not checked"
TRI_STATE_MESSAGE = "tri-state logic is not supported: every signal is 0 or 1"


def _create_aoi_operator(outer: Operator, inner: Operator) -> Operator:
    """Return the operator of an AOI or OAI cell, which computes `~outer(inner(x[:2]), inner(x[2:]))`."""
    return invert_operator(
        lambda builder, literals: outer(builder, [inner(builder, literals[:2]), inner(builder, literals[2:])])
    )


_GATES: dict[str, tuple[str, Operator]] = {
    **{name.upper(): ("A" if name in ("buf", "not") else "AB", operator) for name, operator in GATES.items()},
    "ANDNOT": ("AB", lambda builder, x: builder.create_and([x[0], x[1] ^ 1])),
    "ORNOT": ("AB", lambda builder, x: builder.create_or([x[0], x[1] ^ 1])),
    "MUX": ("ABS", build_mux),
    "NMUX": ("ABS", invert_operator(build_mux)),
    "MUX4": ("ABCDST", build_mux),
    "MUX8": ("ABCDEFGHSTU", build_mux),
    "MUX16": ("ABCDEFGHIJKLMNOPSTUV", build_mux),
    "AOI3": ("ABC", _create_aoi_operator(build_or, build_and)),
    "AOI4": ("ABCD", _create_aoi_operator(build_or, build_and)),
    "OAI3": ("ABC", _create_aoi_operator(build_and, build_or)),
    "OAI4": ("ABCD", _create_aoi_operator(build_and, build_or)),
}
_FLIP_FLOPS = {
    "DFF": ("C", "CR="),
    "DFFE": ("CE", "CR=E"),
    "SDFF": ("CR=",),
    "SDFFE": ("CR=E",),
    "SDFFCE": ("CR=E",),
    "ALDFF": ("CL",),
    "ALDFFE": ("CLE",),
    "DFFSR": ("CSR",),
    "DFFSRE": ("CSRE",),
}
"""These are the roles of the letters that end a cell type: a pin's polarity (P or N), or for `=` the reset value."""
_LATCH = re.compile(r"\$_(?:DLATCH|DLATCHSR|SR)_[NP01]+_")


def is_yosys_cell(cell_type: str) -> bool:
    return cell_type in (*IGNORED_CELLS, "$_TBUF_") or is_latch(cell_type) or _get_pin_names(cell_type) is not None


def is_latch(cell_type: str) -> bool:
    return bool(_LATCH.fullmatch(cell_type))


def add_yosys_cell(
    netlist: Netlist, cell_type: str, pins: Mapping[str, Hashable], line: int, start: int | None = None
) -> None:
    """Add to `netlist` the logic of a cell for which `is_yosys_cell` is true.

    `pins` maps pin names to signals. `start` is a flip-flop's start value, or None if it is unknown.
    """
    if cell_type in IGNORED_CELLS:
        return
    expected_pins = _get_pin_names(cell_type)
    if expected_pins is None:
        raise netlist.file.make_error(
            format_latch_message(pins.get("Q", cell_type)) if is_latch(cell_type) else TRI_STATE_MESSAGE, line
        )
    if set(pins) - set(OUTPUT_PINS) != set(expected_pins[:-1]) or len(pins) > len(expected_pins) - (
        expected_pins[-1] not in pins
    ):
        raise netlist.file.make_error(
            f"{cell_type} has the pins {', '.join(expected_pins)}, not {', '.join(pins)}", line
        )
    if "Y" in pins:
        netlist.add_gate(pins["Y"], _GATES[cell_type[2:-1]][1], [pins[pin] for pin in expected_pins[:-1]], line)
    elif "Q" in pins:
        _add_flip_flop(netlist, cell_type, pins, line, start)


def format_latch_message(signal: Hashable) -> str:
    return f"{str(signal)!r} is a latch, and only registers that are clocked by an edge are supported"


@cache
def _get_pin_names(cell_type: str) -> tuple[str, ...] | None:
    """Return the input pins followed by the output pin, or None if `cell_type` is not a supported gate or flip-flop."""
    if cell_type[:2] == "$_" and cell_type[-1] == "_" and cell_type[2:-1] in _GATES:
        return *_GATES[cell_type[2:-1]][0], "Y"
    if (options := _parse_flip_flop_type(cell_type)) is None:
        return None
    return *(pin for pin in options if pin != "="), *["AD"] * ("L" in options), "D", "Q"


def _parse_flip_flop_type(cell_type: str) -> dict[str, str] | None:
    """Return the suffix letter of `cell_type` for each role in `_FLIP_FLOPS`, or None if it is not a flip-flop."""
    if cell_type == "$_FF_":
        return {}
    family, letters = match.groups() if (match := re.fullmatch(r"\$_([A-Z]+)_([NP01]+)_", cell_type)) else ("", "")
    for roles in _FLIP_FLOPS.get(family, ()):
        if re.fullmatch("".join("[01]" if role == "=" else "[NP]" for role in roles), letters):
            return dict(zip(roles, letters, strict=True))
    return None


def _add_flip_flop(
    netlist: Netlist, cell_type: str, pins: Mapping[str, Hashable], line: int, start: int | None
) -> None:
    """Add a flip-flop cell. An asynchronous set, reset or load acts within the same step, and is also stored."""
    options = _parse_flip_flop_type(cell_type) or {}

    def to_active_high(pin: str) -> Hashable:
        return netlist.add_anonymous_gate(GATES["buf" if options[pin] == "P" else "not"], [pins[pin]], line)

    def apply_enable(value: Hashable) -> Hashable:
        return (
            netlist.add_anonymous_gate(build_mux, [stored, value, to_active_high("E")], line)
            if "E" in options
            else value
        )

    def apply_overrides(value: Hashable) -> Hashable:
        if "L" in options:
            value = netlist.add_anonymous_gate(build_mux, [value, pins["AD"], to_active_high("L")], line)
        for pin, level in ("S", "1"), ("R", options.get("=", "0")):
            if pin in options:
                value = netlist.add_anonymous_gate(
                    _GATES["OR" if level == "1" else "ANDNOT"][1], [value, to_active_high(pin)], line
                )
        return value

    is_asynchronous = not cell_type.startswith("$_SDFF") and not set(options).isdisjoint("LSR")
    stored = _StoredSignal(pins["Q"]) if is_asynchronous else pins["Q"]
    next_state = (
        apply_enable(apply_overrides(pins["D"]))
        if cell_type.startswith("$_SDFFCE")
        else apply_overrides(apply_enable(pins["D"]))
    )
    netlist.add_register(Register(stored, next_state, start, to_active_high("C") if options else None, line))
    if is_asynchronous:
        netlist.add_gate(pins["Q"], GATES["buf"], [apply_overrides(stored)], line)


class _StoredSignal:
    """The register behind a signal that an asynchronous control overrides. Messages use that signal's name."""

    def __init__(self, signal: Hashable) -> None:
        self._signal = signal

    def __str__(self) -> str:
        return str(self._signal)
