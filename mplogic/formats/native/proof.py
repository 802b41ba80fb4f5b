"""Read and write `.proof` files: a header line followed by one zlib stream.

The stream contains one line of JSON, with an object per record of a `SavedProof`, followed by the binary arrays.
This reader checks only types. Values are validated by `verification.certificate`.
"""

import json
import os
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.net.net import Net
from mplogic.verification.certificate.identities import Identity, Move
from mplogic.verification.certificate.linear_forms import Delay
from mplogic.verification.certificate.saved_proof import SavedProof, UnitCopy
from mplogic.verification.certificate.segments import (
    Claims,
    IdentitySegment,
    Premise,
    RestatementSegment,
    RewriteSegment,
    SpliceSegment,
    narrow_integers,
)

_MAGIC = b"mplogic proof "
_HEADER = _MAGIC + b"1\n"
_COMPRESSION_LEVEL = 1
"""This is zlib's fastest level."""

_Reader = Callable[[Any], Any]


class _CorruptProofError(Exception):
    pass


def get_proof(net: Net) -> SavedProof:
    """Return the proof of `net`. Raise `InputError` unless `net` was compiled and proved in this process."""
    if net.report is None:
        raise InputError("only a net that has just been compiled has a proof, not one that was loaded or learned")
    if not net.report.verdict:
        raise InputError(f"the net has no proof: its comparison with the source is {net.report.verdict}")
    return net.report.derivation or SavedProof.from_net(net)


def write_proof(net: Net) -> bytes:
    return serialize_proof(get_proof(net))


def serialize_proof(proof: SavedProof) -> bytes:
    """Return the contents of the `.proof` file for `proof`."""
    array_buffers: list[bytes] = []

    def encode_value(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            limits.check_limit(len(value), limits.PROOF_LIST, "numbers in one list of a proof")
            width = narrow_integers(value).itemsize
            array_buffers.append(value.astype(f"<i{width}").tobytes())
            return {"count": len(value), "bytes": width}
        if type(value) in _RECORD_SCHEMAS:
            return dict(zip(_RECORD_SCHEMAS[type(value)], map(encode_value, value), strict=True))
        return [*map(encode_value, value)] if isinstance(value, list | tuple) else value

    json_line = json.dumps(encode_value(proof), separators=(",", ":"), default=int).encode() + b"\n"
    limits.check_limit(len(json_line), limits.PROOF_OUTLINE, "bytes of JSON in a proof")
    limits.check_limit(len(json_line) + sum(map(len, array_buffers)), limits.FILE_BYTES, "bytes in a proof")
    stream = zlib.compressobj(_COMPRESSION_LEVEL)
    return b"".join([_HEADER, *map(stream.compress, [json_line, *array_buffers]), stream.flush()])


def load_proof(source: Any, extra_bytes: int) -> SavedProof:
    """Return the proof of `source`, a path or a compiled net. See `deserialize_proof` for `extra_bytes`."""
    if isinstance(source, Net):
        return get_proof(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"proof must be the path of a .proof file or a compiled net, got {type(source).__name__}")
    return deserialize_proof(files.read_bytes(source), Location(os.fspath(source)), extra_bytes)


def deserialize_proof(
    data: bytes, location: Location | None = None, extra_bytes: int = limits.PROOF_BASE_BYTES
) -> SavedProof:
    """Parse `data`, which may decompress to at most `PROOF_EXPANSION` times its size plus `extra_bytes`.

    `location` identifies the file in error messages.
    """
    if not data.startswith(_HEADER):
        is_other_version = data.startswith(_MAGIC) and data[len(_MAGIC) :].partition(b"\n")[0].isdigit()
        problem = (
            "this proof is of a version that this mplogic cannot read"
            if is_other_version
            else "this is not a .proof file"
        )
        has_crlf = data.startswith(_HEADER[:-1] + b"\r")
        raise InputError("the proof was changed by being saved or sent as text" if has_crlf else problem, location)
    stream = zlib.decompressobj()
    byte_limit = min(limits.PROOF_EXPANSION * len(data) + extra_bytes, limits.FILE_BYTES)
    try:
        content = stream.decompress(memoryview(data)[len(_HEADER) :], byte_limit + 1)
        limits.check_limit(
            len(content), byte_limit, f"bytes or more unpacked from a proof of {len(data):,} bytes", location
        )
        if not stream.eof or stream.unused_data:
            raise _CorruptProofError("something follows its end" if stream.eof else "it is cut short")
        return _create_record_reader(SavedProof)(_parse_payload(content, location))
    except zlib.error:
        raise InputError("the proof is damaged: it cannot be decompressed", location) from None
    except _CorruptProofError as problem:
        raise InputError(f"the proof is damaged: {problem}", location) from None


def _parse_payload(content: bytes, location: Location | None) -> Any:
    """Return the JSON line of the decompressed `content`, with each array descriptor replaced by its array."""
    offset = json_length = content.find(b"\n") + 1
    limits.check_limit(json_length, limits.PROOF_OUTLINE, "bytes of JSON in the proof", location)

    def resolve_array(entry: dict[str, Any]) -> Any:
        nonlocal offset
        if entry.keys() != {"count", "bytes"}:
            return entry
        count, width = (_read_integer(entry[key]) for key in ("count", "bytes"))
        if width not in (1, 2, 4, 8) or not 0 <= count * width <= len(content) - offset:
            raise _CorruptProofError("a list of numbers has an impossible size")
        limits.check_limit(count, limits.PROOF_LIST, "numbers in one list of the proof", location)
        numbers, offset = np.frombuffer(content, f"<i{width}", count, offset), offset + count * width
        return numbers

    try:
        document = json.loads(content[:json_length], object_hook=resolve_array)
    except InputError:
        raise
    except ValueError, RecursionError:
        raise _CorruptProofError("it does not begin with a line of JSON") from None
    if offset < len(content):
        raise _CorruptProofError("it contains more numbers than its JSON line declares")
    return document


def _create_value_reader(expected_type: type, type_name: str) -> _Reader:
    """Return a reader that accepts only values of exactly `expected_type`."""

    def read_value(value: Any) -> Any:
        if type(value) is not expected_type:
            raise _CorruptProofError(f"a value that should be of the type {type_name} is not")
        return value

    return read_value


def _create_list_reader(read_item: _Reader) -> _Reader:
    return lambda value: [*map(read_item, _read_list(value))]


def _create_record_reader(*record_types: type) -> _Reader:
    """Return a reader that constructs the one of `record_types` whose schema has exactly the object's keys."""

    def read_record(value: Any) -> Any:
        for record_type in record_types:
            schema = _RECORD_SCHEMAS[record_type]
            if type(value) is dict and value.keys() == schema.keys():
                return record_type(*[read_field(value[key]) for key, read_field in schema.items()])
        expected_keys = " or ".join(", ".join(_RECORD_SCHEMAS[record_type]) for record_type in record_types)
        raise _CorruptProofError(f"an object should have the keys {expected_keys}")

    return read_record


_read_integer = _create_value_reader(int, "int")
_read_boolean = _create_value_reader(bool, "bool")
_read_string = _create_value_reader(str, "str")
_read_list = _create_value_reader(list, "list")
_read_array = _create_value_reader(np.ndarray, "ndarray")
_read_integers = _create_list_reader(_read_integer)
_read_claims = _create_record_reader(Claims)
_read_premise = _create_record_reader(Premise)

_RECORD_SCHEMAS: dict[type, dict[str, _Reader]] = {
    SavedProof: {
        "inputs": _create_list_reader(_read_string),
        "outputs": _create_list_reader(_read_string),
        "delays": _create_list_reader(_create_record_reader(Delay)),
        "premise": _read_premise,
        "chapters": _create_list_reader(
            _create_record_reader(RewriteSegment, SpliceSegment, IdentitySegment, RestatementSegment)
        ),
        "units": _read_array,
        "vetoes": _read_boolean,
        "copies": _create_list_reader(_create_record_reader(UnitCopy)),
    },
    Delay: {"steps": _read_integer, "initial": _read_integer},
    UnitCopy: {"unit": _read_string, "node": _read_integer, "lag": _read_integer},
    Premise: dict.fromkeys(["size", "threshold", "source", "weight", "whole"], _read_array),
    Claims: dict.fromkeys(
        ["subject", "size", "threshold", "linear", "window", "source", "weight", "hint"], _read_array
    ),
    RewriteSegment: {"steps": _read_claims, "kept": _read_array},
    SpliceSegment: {"first": _read_claims, "second": _read_claims, "from_second": _read_array},
    IdentitySegment: {"steps": _read_claims, "identities": _create_list_reader(_create_record_reader(Identity))},
    RestatementSegment: {"units": _read_array, "vetoes": _read_boolean, "equations": _read_premise},
    Identity: {
        "old": _read_integers,
        "new": _read_integers,
        "blocks": _create_list_reader(_read_integers),
        "moves": _create_list_reader(_create_record_reader(Move)),
    },
    Move: {"kind": _read_integer, "node": _read_integer, "leaves": _read_integers},
}
"""The stored keys of each record type and their readers, in constructor order. The keys are part of the file format."""
