"""Allocate unique signal names that a format accepts, and record and restore renamed ports."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mplogic.base.unique_names import make_name_unique
from mplogic.spec.spec import Spec

_JSON_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})++"'
_RENAME_COMMENT = re.compile(f"mplogic renamed the (input|output) ({_JSON_STRING}) to ({_JSON_STRING})")
_LATENCY_COMMENT = re.compile(r"Latency: the outputs lag (\d{1,7}) steps behind the source's\.")
_PERIOD_COMMENT = re.compile(r"Period: hold each input for ([1-9]\d{0,6}) steps\.")


class NameAllocator:
    """Allocates names that differ from each other and from `used_names`.

    >>> names = NameAllocator(["y"])
    >>> names.allocate_name("y"), names.allocate_name("y"), names.allocate_name("z")
    ('y_2', 'y_3', 'z')
    """

    def __init__(self, used_names: Iterable[str] = ()) -> None:
        self._used_names = set(used_names)
        self._last_suffixes: dict[str, int] = {}

    def allocate_name(self, preferred_name: str) -> str:
        """Reserve and return `preferred_name`, with a numeric suffix if it is already in use."""
        name = preferred_name
        while name in self._used_names:
            self._last_suffixes[preferred_name] = self._last_suffixes.get(preferred_name, 1) + 1
            name = f"{preferred_name}_{self._last_suffixes[preferred_name]}"
        self._used_names.add(name)
        return name

    def allocate_names(self, preferred_names: Sequence[str], sanitize: Callable[[str], str] = str) -> list[str]:
        """Reserve and return one name for each of `preferred_names`, after passing it through `sanitize`.

        Names that are unused and that `sanitize` leaves unchanged are reserved first, so they never get a suffix.
        """
        sanitized_names = [sanitize(preferred_name) for preferred_name in preferred_names]
        unchanged_names = [
            self.allocate_name(name) if name == preferred_name and name not in self._used_names else None
            for name, preferred_name in zip(sanitized_names, preferred_names, strict=True)
        ]
        return [
            name or self.allocate_name(sanitized_name)
            for name, sanitized_name in zip(unchanged_names, sanitized_names, strict=True)
        ]

    def find_unused_prefix(self, prefix: str) -> str:
        """Return `prefix`, extended with underscores until no used name consists of it and optional digits."""
        used_prefixes = {name.rstrip("0123456789") for name in self._used_names}
        return make_name_unique(prefix, used_prefixes)


def assign_port_names(declared_names: Sequence[str | None], port_kind: str, notes: list[str]) -> tuple[str, ...]:
    """Return unique port names: `declared_names`, with generated names in place of None.

    `port_kind` is "inputs" or "outputs". A note about renamed duplicates is appended to `notes`.

    >>> assign_port_names(["a", None, "a"], "inputs", [])
    ('a', 'x1', 'a_2')
    """
    present_names = [name for name in declared_names if name]
    allocator = NameAllocator()
    unique_names = allocator.allocate_names(present_names)
    if duplicates := [(old, new) for old, new in zip(present_names, unique_names, strict=True) if old != new]:
        suffix = f", and likewise {len(duplicates) - 1:,} more" if duplicates[1:] else ""
        notes.append(
            f"{duplicates[0][0]!r} appears twice among the {port_kind}; the second is named "
            f"{duplicates[0][1]!r}{suffix}"
        )
    name_iterator, prefix = iter(unique_names), "x" if port_kind == "inputs" else "y"
    return tuple(
        [
            next(name_iterator) if name else allocator.allocate_name(f"{prefix}{index}")
            for index, name in enumerate(declared_names)
        ]
    )


def format_rename_comments(port_kind: str, original_names: Iterable[str], file_names: Iterable[str]) -> list[str]:
    """Return a comment for each port whose name differs in the file. `port_kind` is "input" or "output".

    >>> format_rename_comments("input", ["a", "b c"], ["a", "b_c"])
    ['mplogic renamed the input "b c" to "b_c"']
    """
    pairs = zip(original_names, file_names, strict=True)
    return [
        f"mplogic renamed the {port_kind} {json.dumps(old)} to {json.dumps(new)}" for old, new in pairs if old != new
    ]


def restore_metadata(spec: Spec, text: str) -> Spec:
    """Return `spec` with the port names, latency and period that mplogic recorded in comments in the file's `text`.

    The original names let a written file be matched by name with its source.
    """
    if latency := _LATENCY_COMMENT.search(text):
        spec = replace(spec, latency=int(latency[1]))
    if period := _PERIOD_COMMENT.search(text):
        spec = replace(spec, period=int(period[1]))
    original_names = {
        (port_kind, json.loads(new)): _decode_json_string(old) for port_kind, old, new in _RENAME_COMMENT.findall(text)
    }
    if not original_names:
        return spec
    inputs = assign_port_names([original_names.get(("input", name), name) for name in spec.inputs], "inputs", [])
    outputs = assign_port_names([original_names.get(("output", name), name) for name in spec.outputs], "outputs", [])
    clock = spec.clock and spec.clock._replace(name=inputs[spec.inputs.index(spec.clock.name)])
    return replace(spec, inputs=inputs, outputs=outputs, clock=clock)


def _decode_json_string(quoted: str) -> str:
    """Decode a JSON string, replacing lone surrogates, which cannot be written to a file or terminal."""
    return json.loads(quoted).encode(errors="replace").decode()
