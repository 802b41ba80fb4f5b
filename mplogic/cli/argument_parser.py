"""An argparse parser that accepts `-a | b` as an expression and raises `InputError` for invalid arguments."""

import argparse
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import Any, NoReturn

from mplogic.base.errors import InputError
from mplogic.base.verilog_sources import is_verilog_path

_DASHED_VALUE = r"-(?!-|o\S+\.[a-z]{2,}$)."
"""Matches a value that starts with one dash, but not a file name attached to its flag, as in `-onet.json`."""
_ASSIGNMENT = r"[^\s=-][^\s=]*=[-\d.,]+"


class CommandParser(argparse.ArgumentParser):
    """The parser of one command. The part of `help_text` from `examples:` on is shown below the options."""

    def __init__(self, command: str, help_text: str) -> None:
        description, heading, examples = help_text.partition("examples:")
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            f"mplogic {command}",
            description=description,
            epilog=heading + examples,
            formatter_class=formatter,
            allow_abbrev=False,
            suggest_on_error=False,  # the default differs between Python 3.14 and 3.15
            color=False,  # `console.print_result` escapes control characters
        )

    def parse_arguments(self, argv: Sequence[str]) -> argparse.Namespace:
        """Parse `argv`, in which a value may start with a dash. An unknown option is reported with a suggestion."""
        try:
            return self._parse_exactly(self._repeat_assignment_flags(argv))
        except InputError:
            with suppress(InputError):  # the last assignment may be the source, as in `--set a=1 y=1`
                return self._parse_exactly(argv)
            raise

    def _parse_exactly(self, argv: Sequence[str]) -> argparse.Namespace:
        flags = [flag for action in self._actions for flag in action.option_strings]
        # argparse treats every argument that starts with a dash as a flag, so such values are prefixed with a space.
        dashed = {
            f" {argument}": argument for argument in argv if re.match(_DASHED_VALUE, argument) and argument not in flags
        }
        dashed |= {f" {value}": value for flag, value in pairwise(argv) if self._get_metavar(flag) == "FLAGS"}
        arguments, extra = self.parse_known_args(
            [f" {argument}" if f" {argument}" in dashed else argument for argument in argv]
        )
        for argument in extra:
            if argument.lstrip().startswith("-"):
                self.error(format_unknown_name(argument.lstrip().partition("=")[0], "option", flags))
        if extra := self._group_project_files(arguments, extra):
            self.error(f"unexpected {' '.join(extra)!r}; {self._suggest_correction(argv, extra)}")

        def restore_value(value: Any) -> Any:
            if isinstance(value, list):
                return [restore_value(item) for item in value]
            return dashed.get(value, value) if isinstance(value, str) else value

        return argparse.Namespace(**{name: restore_value(value) for name, value in vars(arguments).items()})

    def _repeat_assignment_flags(self, argv: Sequence[str]) -> list[str]:
        """Return `argv` with `--set a=1 b=0` as `--set a=1 --set b=0`, for each flag whose metavar has an "="."""
        expanded: list[str] = []
        for argument in argv:
            if len(expanded) > 1 and "=" in self._get_metavar(expanded[-2]) and re.fullmatch(_ASSIGNMENT, argument):
                expanded.append(expanded[-2])
            expanded.append(argument)
        return expanded

    def _suggest_correction(self, argv: Sequence[str], extra: Sequence[str]) -> str:
        """Return advice on the positional arguments `extra`, which are those of `argv` that the command cannot take."""
        from mplogic.formats.registry import IMAGE_EXTENSIONS, READABLE_EXTENSIONS, WRITABLE_EXTENSIONS

        extension = os.path.splitext(extra[0])[1].lower()
        is_output = extension in IMAGE_EXTENSIONS or (extension in WRITABLE_EXTENSIONS and not os.path.exists(extra[0]))
        if is_output and self._get_metavar("-o"):
            return f"to write that file, put -o before it: -o {extra[0]}"
        if extension in READABLE_EXTENSIONS + WRITABLE_EXTENSIONS:
            self._set_default_usage()
            return f"the usage is `{self.format_usage().removeprefix('usage: ').strip()}`"
        for flag, value, next_argument in zip(argv, argv[1:], argv[2:], strict=False):
            if next_argument == extra[0] and "," in self._get_metavar(flag):
                names = ",".join(name.strip(",") for name in (value, *extra))
                return f"separate the values with commas and no spaces: {flag} {names}"
        return "put an expression, or a name with spaces, in quotes"

    def _get_metavar(self, flag: str) -> str:
        """Return the placeholder for the value of `flag`, or "" if there is no such flag or it has none."""
        return next((str(action.metavar or "") for action in self._actions if flag in action.option_strings), "")

    def _set_default_usage(self) -> None:
        sources = [str(action.metavar or action.dest) for action in self._actions if not action.option_strings]
        self.usage = self.usage or f"%(prog)s {' '.join(sources)} [options]"

    def _group_project_files(self, arguments: argparse.Namespace, extra: list[str]) -> list[str]:
        """Group the Verilog files that start at the argument `project_argument`, and return the rest of `extra`.

        The positional arguments after it get the values that follow those files.
        """
        positionals = [action.dest for action in self._actions if not action.option_strings]
        name = vars(arguments).pop("project_argument", None)
        names = positionals[positionals.index(name) :] if name else []
        values = [value for name in names if (value := getattr(arguments, name)) is not None] + extra
        paths = list(takewhile(is_verilog_path, values))
        if not names or len(paths) < 2:
            return extra
        vars(arguments).update(zip(names, [paths, *values[len(paths) :], *[None] * len(names)], strict=False))
        return values[len(paths) + len(names) - 1 :]

    def format_help(self) -> str:
        self._set_default_usage()
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        message = message.replace("' -", "'-")  # remove the space that `parse_arguments` added
        raise InputError(f"{message}\nSee `{self.prog} --help`.")


def format_unknown_name(name: str, kind: str, known_names: Iterable[str]) -> str:
    """Return the message for an unknown `name` of `kind` "command" or "option", with the closest of `known_names`."""
    from difflib import get_close_matches

    matches = get_close_matches(name.lower(), list(known_names), 1)
    return f"there is no {kind} {name!r}" + "".join(f"; did you mean {match}?" for match in matches)
