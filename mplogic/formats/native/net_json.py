"""Read and write a net as JSON, one unit per line. docs/nets.md describes the keys.

Files of every earlier version must remain readable. A new key needs no new version, but a changed meaning does.
"""

import json
from collections.abc import Iterator
from functools import cache
from json.encoder import encode_basestring
from typing import TYPE_CHECKING, Any

from mplogic.formats.native.strict_json import expect_keys, expect_type, locate_value, parse_json
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.interface import Interface, Port
from mplogic.net.net import Net
from mplogic.net.provenance import Provenance
from mplogic.net.unit import Clock, Synapse, Unit
from mplogic.net.validation import JsonPath, NetError, make_net_error

if TYPE_CHECKING:
    from mplogic.formats.source_file import SourceFile

FORMAT, VERSION = "mplogic-net", 1
_NET_DEFAULTS = {"latency": 0, "period": 1, "domain": "binary"}
_UNIT_DEFAULTS = {"start": 0, "transfer": "step", "gain": 1}
_SYNAPSE_DEFAULTS = {"weight": 1, "inhibits": False, "delay": 0}
_READOUT_DEFAULTS = {"by": "sum", "reject": False}
_SCALING_DEFAULTS = {"offset": 0, "scale": 1}
_LIFTING_DEFAULTS = {"radius": None}
_PORT_DEFAULTS = {"range": None, "signed": False}
_CLOCK_DEFAULTS = {"falling": False}
"""Each table of defaults lists the optional stored keys in constructor order."""
_SYNAPSE_KEYS = {"from", *_SYNAPSE_DEFAULTS}
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def read_net_json(file: SourceFile) -> Net:
    return decode_net_file(file, parse_json(file.text, file.name))


def decode_net_file(file: SourceFile, document: Any) -> Net:
    """Return the net in `document`, the parsed `file`. Anything that the format does not define is a located error."""
    try:
        return _decode_net(document)
    except NetError as error:
        raise NetError(error.message, locate_value(error.path, file.text, file.name)) from None


def write_net_json(net: Net) -> str:
    """Return the text of the net file for `net`.

    >>> print(write_net_json(Net(["a"], {"y": "not"}, [Unit("not", 0, [Synapse("a", inhibits=True)])])))
    {"format": "mplogic-net", "version": 1,
     "inputs": ["a"],
     "outputs": {"y": "not"},
     "units": [
      {"name": "not", "threshold": 0, "synapses": [{"from": "a", "inhibits": true}]}]}
    <BLANKLINE>
    """
    settings = _omit_defaults(_NET_DEFAULTS, net.latency, net.period, net.domain)
    entries: dict[str, Any] = {"inputs": net.inputs, "outputs": dict(net.outputs), **settings}
    if net.scaling:
        entries["scaling"] = {
            name: _omit_defaults(_SCALING_DEFAULTS, scaling.offset, scaling.scale)
            for name, scaling in net.scaling.items()
        }
    if net.lifting:
        entries["lifting"] = {"name": net.lifting.name, **_omit_defaults(_LIFTING_DEFAULTS, net.lifting.radius)}
    if net.clock:
        entries["clock"] = _encode_clock(net.clock)
    if net.module:
        entries["module"] = _encode_interface(net.module)
    if provenance := net.provenance:
        entries["provenance"] = provenance.to_dict()
    lines = [f'{{"format": "{FORMAT}", "version": {VERSION}']
    lines += [f'"{key}": {_encode_json(value)}' for key, value in entries.items()]
    if net.readouts:
        lines.append('"readouts": [' + ",".join(f"\n  {_format_readout(readout)}" for readout in net.readouts) + "]")
    lines.append('"units": [' + ",".join(_generate_unit_lines(net)) + "]}\n")
    return ",\n ".join(lines)


def _generate_unit_lines(net: Net) -> Iterator[str]:
    """Yield one line of JSON per unit, without the fields that have their default values."""
    quoted = {name: encode_basestring(name) for name in (*net.input_signals, *(unit.name for unit in net.units))}

    @cache
    def format_synapse_suffix(weight: float, inhibits: bool, delay: int) -> str:
        non_default = _omit_defaults(_SYNAPSE_DEFAULTS, weight, inhibits, delay)
        return "".join(f', "{key}": {"true" if value is True else value}' for key, value in non_default.items()) + "}"

    for unit in net.units:
        has_defaults = unit.transfer == "step" and unit.start == 0 and unit.gain == 1
        optional_fields = (
            ""
            if has_defaults
            else ", " + _encode_json(_omit_defaults(_UNIT_DEFAULTS, unit.start, unit.transfer, unit.gain))[1:-1]
        )
        synapses = ", ".join(
            [f'{{"from": {quoted[source]}{format_synapse_suffix(w, i, d)}' for source, w, i, d in unit.synapses]
        )
        name, threshold = quoted[unit.name], _normalize_number(unit.threshold)
        yield f'\n  {{"name": {name}, "threshold": {threshold}{optional_fields}, "synapses": [{synapses}]}}'


def _encode_clock(clock: Clock) -> dict[str, Any]:
    return {"name": clock.name, **_omit_defaults(_CLOCK_DEFAULTS, clock.falling)}


def _encode_interface(module: Interface) -> dict[str, Any]:
    ports = [
        {"name": port.name, "direction": port.direction, **_omit_defaults(_PORT_DEFAULTS, port.bit_range, port.signed)}
        for port in module.ports
    ]
    optional = {"parameters": dict(module.parameters), "clock": module.clock and _encode_clock(module.clock)}
    return {"name": module.name, "ports": ports} | {key: value for key, value in optional.items() if value}


def _format_readout(readout: Readout) -> str:
    classes = [{"label": label, "units": units} for label, units in readout.classes]
    settings = _omit_defaults(_READOUT_DEFAULTS, readout.by, readout.reject)
    return _encode_json({"name": readout.name, **settings, "classes": classes})


def _omit_defaults(defaults: dict[str, Any], *values: Any) -> dict[str, Any]:
    """Pair the keys of `defaults` with `values` by position, omitting values that equal their default."""
    return {
        key: _normalize_number(value) for key, value in zip(defaults, values, strict=True) if value != defaults[key]
    }


def _get_values(entry: dict[str, Any], defaults: dict[str, Any]) -> list[Any]:
    """Return the value in `entry`, or else the default, for each key of `defaults` in order."""
    return [entry.get(key, default) for key, default in defaults.items()]


def _normalize_number(value: Any) -> Any:
    """Convert a numpy scalar to a Python scalar, and an exactly integral float to `int`. Return other values as is."""
    if type(value) is int:
        return value
    value = value.item() if hasattr(value, "item") else value
    return int(value) if type(value) is float and value.is_integer() and abs(value) <= 2**53 else value


def _decode_net(document: Any) -> Net:
    """Return the net that the parsed JSON `document` describes, after validating its version and keys."""
    _check_version(document)
    optional = [*_NET_DEFAULTS, "scaling", "lifting", "readouts", "clock", "module", "provenance"]
    expect_keys(document, "the net", (), ["format", "version", "inputs", "outputs", "units"], optional)
    lifting = None
    if "lifting" in document:
        entry = expect_keys(document["lifting"], "the lifting", ("lifting",), ["name"], _LIFTING_DEFAULTS)
        lifting = Lifting(entry["name"], *_get_values(entry, _LIFTING_DEFAULTS))
    scaling = {
        name: Scaling(
            *_get_values(expect_keys(entry, "a scaling", ("scaling", name), [], _SCALING_DEFAULTS), _SCALING_DEFAULTS)
        )
        for name, entry in expect_type(document.get("scaling", {}), dict, ("scaling",)).items()
    }
    readouts = expect_type(document.get("readouts", []), list, ("readouts",))
    latency, period, domain = _get_values(document, _NET_DEFAULTS)
    net = Net(
        expect_type(document["inputs"], list, ("inputs",)),
        expect_type(document["outputs"], dict, ("outputs",)),
        [_decode_unit(entry, index) for index, entry in enumerate(expect_type(document["units"], list, ("units",)))],
        scaling=scaling,
        lifting=lifting,
        clock=_decode_clock(document, ()),
        module=_decode_interface(document["module"]) if "module" in document else None,
        readouts=[_decode_readout(entry, index) for index, entry in enumerate(readouts)],
        latency=latency,
        period=period,
        domain=domain,
    )
    return net.with_provenance(_decode_provenance(document["provenance"])) if "provenance" in document else net


def _decode_provenance(entry: Any) -> Provenance:
    expect_keys(entry, "the provenance", ("provenance",), ["version", "options", "seed"], [])
    provenance = Provenance(
        entry["version"], expect_type(entry["options"], dict, ("provenance", "options")), entry["seed"]
    )
    if type(provenance.version) is not str or type(provenance.seed) is not int:
        raise make_net_error('the provenance needs a string as "version" and an integer as "seed"', "provenance")
    return provenance


def _decode_clock(parent: dict[str, Any], parent_path: JsonPath) -> Clock | None:
    if "clock" not in parent:
        return None
    entry = expect_keys(parent["clock"], "the clock", (*parent_path, "clock"), ["name"], _CLOCK_DEFAULTS)
    return Clock(entry["name"], *_get_values(entry, _CLOCK_DEFAULTS))


def _decode_interface(entry: Any) -> Interface:
    expect_keys(entry, "the module", ("module",), ["name"], ["ports", "parameters", "clock"])
    ports = []
    for index, item in enumerate(expect_type(entry.get("ports", []), list, ("module", "ports"))):
        expect_keys(item, "a port", ("module", "ports", index), ["name", "direction"], _PORT_DEFAULTS)
        bit_range, signed = _get_values(item, _PORT_DEFAULTS)
        bit_range = tuple(bit_range) if isinstance(bit_range, list) else bit_range
        ports.append(Port(item["name"], item["direction"], bit_range, signed))
    parameters = expect_type(entry.get("parameters", {}), dict, ("module", "parameters"))
    return Interface(entry["name"], tuple(ports), tuple(parameters.items()), _decode_clock(entry, ("module",)))


def _check_version(document: Any) -> None:
    """Raise unless `document` is a net file of a supported version.

    This runs first, so that a newer file is reported by its version and not by its unknown keys.
    """
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise make_net_error(
            f'this is not a net file, which starts {{"format": "{FORMAT}", "version": {VERSION}', "format"
        )
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise make_net_error(
            f'"version" must be a positive integer, such as {VERSION}, got {version!r:.100}', "version"
        )
    if version > VERSION:
        raise make_net_error(
            f"the file has version {version}, and this mplogic reads up to {VERSION}; upgrade it", "version"
        )


def _decode_unit(entry: Any, index: int) -> Unit:
    expect_keys(entry, "a unit", ("units", index), ["name", "threshold"], ["synapses", *_UNIT_DEFAULTS])
    synapses = []
    for position, item in enumerate(expect_type(entry.get("synapses", []), list, ("units", index, "synapses"))):
        if type(item) is not dict or "from" not in item or not _SYNAPSE_KEYS.issuperset(item):
            expect_keys(item, "a synapse", ("units", index, "synapses", position), ["from"], _SYNAPSE_DEFAULTS)
        synapses.append(Synapse(item["from"], item.get("weight", 1), item.get("inhibits", False), item.get("delay", 0)))
    return Unit(entry["name"], entry["threshold"], synapses, *_get_values(entry, _UNIT_DEFAULTS))


def _decode_readout(entry: Any, index: int) -> Readout:
    path = ("readouts", index)
    expect_keys(entry, "a readout", path, ["name", "classes"], _READOUT_DEFAULTS)
    classes = []
    for position, item in enumerate(expect_type(entry["classes"], list, (*path, "classes"))):
        expect_keys(item, "a class", (*path, "classes", position), ["label"], ["units"])
        classes.append((item["label"], expect_type(item.get("units", []), list, (*path, "classes", position, "units"))))
    return Readout(entry["name"], classes, *_get_values(entry, _READOUT_DEFAULTS))
