"""Join the files of a Verilog project into one text, and locate the files that they include."""

import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from mplogic.base import files, limits
from mplogic.base.errors import Location
from mplogic.formats.netlists.verilog.preprocessing import remove_line_directives
from mplogic.formats.netlists.verilog.tokens import TOKEN, TokenStream
from mplogic.formats.source_file import SourceFile

_INCLUDE_OR_TOKEN = re.compile(rf'`include\s*+"(?P<path>[^"\n]++)" | {TOKEN.pattern}', TOKEN.flags)


@dataclass(frozen=True)
class ProjectFile(SourceFile):
    """The concatenation of `parts`, with the name of the first. A location refers to the part that has its line."""

    parts: tuple[SourceFile, ...] = ()

    @staticmethod
    def from_parts(parts: Sequence[SourceFile]) -> ProjectFile:
        for part in parts:
            TokenStream(part)  # This rejects a comment that would continue into the next file.
        return ProjectFile(parts[0].name, b"", parts[0].options, tuple(parts))

    @cached_property
    def text(self) -> str:
        return "\n".join(line for part in self.parts for line in part.lines)

    def get_location(self, line: int | None = None, column: int | None = None) -> Location:
        if not line:
            return super().get_location()
        line_offsets = [0, *accumulate(len(part.lines) for part in self.parts)]
        index = bisect_right(line_offsets, line - 1) - 1
        return self.parts[index].get_location(line - line_offsets[index], column)


def get_parts(file: SourceFile) -> Sequence[SourceFile]:
    return file.parts if isinstance(file, ProjectFile) else [file]


class IncludeStager:
    """Copies included files to `directory` under generated names, so that no user's path is part of a Yosys script."""

    def __init__(self, file: SourceFile, directory: Path) -> None:
        self._file, self._directory = file, directory
        self._search_path = [*file.options.verilog.include_directories, os.path.dirname(file.name)]
        self._copy_names: dict[str, str] = {}
        self._pending: list[tuple[str, str]] = []
        self.original_names: dict[str, str] = {}
        """This maps the name of each copy to the name in its first include directive."""
        self.included_texts: list[str] = []

    def stage_project(self) -> str:
        """Copy every file that the project may include, and return its text with the directives redirected."""
        texts = [self._redirect_includes("\n".join(part.lines), part.name) for part in get_parts(self._file)]
        while self._pending:
            path, copy_name = self._pending.pop()
            self.included_texts.append(text := files.read_bytes(path).decode("utf-8-sig", "replace"))
            (self._directory / copy_name).write_text(self._redirect_includes(text, path), "utf-8", newline="")
        return "\n".join([*texts, ""])

    def _redirect_includes(self, text: str, including_path: str) -> str:
        """Return `text` with each include directive naming a copy. Yosys reports a missing file if it needs it."""

        def redirect_include(match: re.Match[str]) -> str:
            directories = [os.path.dirname(including_path), *self._search_path] if match["path"] else []
            path = next(filter(os.path.isfile, (os.path.join(name, match["path"]) for name in directories)), None)
            if path is None:
                return match[0]
            if (real_path := os.path.realpath(path)) not in self._copy_names:
                count = len(self._copy_names) + 1
                limits.check_limit(count, limits.PROJECT_FILES, "included files", Location(including_path))
                copy_name = self._copy_names[real_path] = f"included_{count}.vh"
                self.original_names[copy_name] = match["path"]
                self._pending.append((path, copy_name))
            copy_path = (self._directory / self._copy_names[real_path]).as_posix()
            return match[0].replace(f'"{match["path"]}"', f'"{copy_path}"')

        return remove_line_directives(_INCLUDE_OR_TOKEN.sub(redirect_include, text) if "`include" in text else text)
