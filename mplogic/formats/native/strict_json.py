"""Parse hand-edited JSON strictly: duplicate, unknown and missing keys are errors, reported with line and column.

The standard parser keeps no positions, so an error carries the path of its value, and `locate_value` finds that in the
text afterwards. Comments, which Yosys writes, and Markdown code fences count as white space.
"""

import json
import re
import sys
from collections.abc import Collection, Iterator
from typing import Any

from mplogic.base.errors import InputError, LimitError, Location
from mplogic.base.messages import format_suggestion
from mplogic.net.validation import JsonPath, make_net_error

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s"\[\]{},:]+')
_CODE_AND_COMMENT = re.compile(r'(?s)((?:[^"/`]++|"(?:[^"\\]++|\\.)*+")*+)(?:(//[^\r\n]*+|/\*.*?\*/|```\w*+)|.*)')
"""Matches text up to and including a comment or code fence. Without one it matches the rest, so a scan is linear."""
_TYPE_DESCRIPTIONS: dict[type, str] = {dict: "an object in { }", list: "a list in [ ]"}
_MAX_NET_NESTING = 20


class _DuplicateKeyObject(dict[str, Any]):
    """A JSON object in which `duplicate_key` appears more than once."""

    duplicate_key: str


def parse_json(text: str, file_name: str) -> Any:
    """Return the value of the JSON `text`. Duplicate keys are only recorded here, and `expect_type` rejects them."""
    try:
        return json.loads(_blank_comments(text), object_pairs_hook=_create_object)
    except json.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        if text[: error.pos].rstrip().endswith(",") and text[error.pos : error.pos + 1] in ("]", "}"):
            reason = "a comma is not allowed before a closing bracket"
        raise InputError(
            f"this is not JSON: {reason[0].lower()}{reason[1:]}", _locate_offset(text, error.pos, file_name)
        ) from None
    except RecursionError:
        offset = next((token.start() for path, token in _iterate_values(text) if len(path) > _MAX_NET_NESTING), 0)
        raise LimitError(
            "the brackets are nested deeper than in any net or netlist", _locate_offset(text, offset, file_name)
        ) from None
    except ValueError:
        offset = next(token.start() for _, token in _iterate_values(text) if _is_overlong_number(token[0]))
        raise LimitError("this number has too many digits", _locate_offset(text, offset, file_name)) from None


def expect_type(value: Any, expected_type: type, path: JsonPath, description: str | None = None) -> Any:
    """Return `value` if it has `expected_type` (`list` or `dict`) and no duplicate key, and raise otherwise.

    `path` locates `value` in the document. `description` names it in the error, and defaults to its key.
    """
    if type(value) is expected_type:
        return value
    if expected_type is dict and isinstance(value, _DuplicateKeyObject):
        raise make_net_error(f"the key {value.duplicate_key!r} appears twice", *path, value.duplicate_key)
    raise make_net_error(f"{description or repr(path[-1])} must be {_TYPE_DESCRIPTIONS[expected_type]}", *path)


def expect_keys(
    value: Any, description: str, path: JsonPath, required: Collection[str], optional: Collection[str]
) -> dict[str, Any]:
    """Return `value` if it is an object with all `required` keys and no others but `optional` ones, or raise.

    See `expect_type` for `description` and `path`.
    """
    for key in expect_type(value, dict, path, description):
        if key not in required and key not in optional:
            allowed_keys = [*required, *optional]
            suggestion_text = format_suggestion(key, allowed_keys) or f"; its keys are {', '.join(allowed_keys)}"
            raise make_net_error(f"{description} has no key {key[:100]!r}{suggestion_text}", *path, key)
    for key in required:
        if key not in value:
            raise make_net_error(f"{description} needs the key {key!r}", *path)
    return value


def locate_value(target_path: JsonPath, text: str, file_name: str) -> Location:
    """Return the location of the value at `target_path`, or of its nearest ancestor if it is missing.

    If a key is duplicated, its last occurrence is used.
    """
    depth = offset = 0
    for path, token in _iterate_values(text):
        if depth <= len(path) <= len(target_path) and tuple(path) == target_path[: len(path)]:
            depth, offset = len(path), token.start()
    return _locate_offset(text, offset, file_name)


def _blank_comments(text: str) -> str:
    """Return `text` with each comment and code fence replaced by as many spaces, which preserves all offsets."""
    if "/" not in text and "`" not in text:
        return text
    return _CODE_AND_COMMENT.sub(lambda match: match[1].ljust(len(match[0])) if match[2] else match[0], text)


def _create_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) == len(pairs):
        return entries
    result, unseen = _DuplicateKeyObject(entries), set(entries)
    for key, _ in pairs:
        if key not in unseen:
            result.duplicate_key = key
        unseen.discard(key)
    return result


def _iterate_values(text: str) -> Iterator[tuple[list[Any], re.Match[str]]]:
    """Yield the path and the first token of each value in `text`. The path list is mutated between iterations."""
    path: list[Any] = []  # In an object, None marks a key that has not been read yet.
    for token in _TOKEN.finditer(_blank_comments(text)):
        lexeme = token[0]
        if lexeme in ("]", "}"):
            path.pop()
        elif path and path[-1] is None:
            path[-1] = json.loads(lexeme)
            continue
        else:
            yield path, token
            if lexeme in ("[", "{"):
                path.append(0 if lexeme == "[" else None)
                continue
        if path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None


def _is_overlong_number(lexeme: str) -> bool:
    return len(lexeme) > sys.get_int_max_str_digits() and not lexeme.startswith('"')


def _locate_offset(text: str, offset: int, file_name: str) -> Location:
    line_start = text.rfind("\n", 0, offset) + 1
    return Location(
        file_name,
        text.count("\n", 0, offset) + 1,
        offset - line_start + 1,
        text[line_start : offset + 200].partition("\n")[0].rstrip(),
    )
