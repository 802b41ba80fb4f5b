"""Synthesize behavioural Verilog to gates with Yosys. It runs in a subprocess, because a syntax error terminates it."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from shutil import copyfile, which
from tempfile import TemporaryDirectory
from typing import Any

from mplogic.base import files, limits, progress
from mplogic.base.errors import InputError, LimitError, MissingDependencyError
from mplogic.base.messages import format_list, format_option
from mplogic.formats.names import NameAllocator
from mplogic.formats.netlists.verilog.declarations import (
    describe_unused_macros,
    describe_unused_modules,
    find_instantiated_modules,
    find_modules,
    find_required_modules,
)
from mplogic.formats.netlists.verilog.parameters import find_parameters, override_parameters
from mplogic.formats.netlists.verilog.preprocessing import (
    remove_assertions,
    remove_case_pragmas,
    remove_line_directives,
    remove_translate_off,
    rename_module,
)
from mplogic.formats.netlists.verilog.project import IncludeStager
from mplogic.formats.netlists.verilog.tokens import TOKEN, NotStructuralError, TokenStream
from mplogic.formats.netlists.verilog.yosys_netlist import SOURCE_LINE, LatchError, to_spec
from mplogic.formats.netlists.yosys_cells import IGNORED_CELLS, TRI_STATE_MESSAGE, UNCHECKED_ASSERTIONS_NOTE
from mplogic.formats.source_file import SourceFile
from mplogic.spec.spec import Spec

_PYOSYS_LAUNCHER = "import sys; from pyosys import libyosys; libyosys.run_pass(sys.argv[1], libyosys.Design())"
# `insbuf` keeps two drivers of one wire distinct, so that `check` reports them. `logger -werror` promotes warnings
# after which Yosys would continue with a guess. `-keepdc` stops passes from exploiting an x.
_SYNTHESIS_SCRIPT = """
logger -werror "out of bounds" -werror "tri-state" -werror "conflicting" -werror "Driver-driver"
{reader} "{directory}/to_gates.v"
hierarchy -check -top {top}
select -count t:$shl r:A_WIDTH=2 r:A_WIDTH>32 %u %i
insbuf
proc
setattr -mod -unset keep_hierarchy
setattr -unset keep_hierarchy
flatten
delete {without_logic}
insbuf
check
opt_clean
memory_collect
memory_nordff
techmap -max_iter 1 -map "{directory}/operators.v"
opt_expr -keepdc
opt_clean
techmap
opt_expr -keepdc
opt_merge -keepdc
opt_clean
write_json "{directory}/output"
"""
_SUSPECT_POWER_COUNT = re.compile(r"^[1-9]\d* objects", re.MULTILINE)
"""Yosys reads `c ** x` as `1 << x` if the low 32 bits of c equal 2, even for `2'sb10`, which is -2.

The script's `select -count` counts such shifts. `-noopt` prevents them, but is used only then, because it also keeps
dead branches.
"""
_PREPROCESS_SCRIPT = """
read_verilog -defer -sv "{directory}/defines.v"
read_verilog -defer -sv -ppdump "{directory}/to_gates.v"
"""
_VERILOG_READER = "read_verilog -defer -icells -noblackbox -nopp"
_ASSERTION_AS_TASK = re.compile(r"resolve task name `(?:assert|assume|cover|restrict)'")
"""Plain Verilog parses an assertion as a task call, so this error means that the file is SystemVerilog."""
_PREPROCESSOR_DUMP = re.compile(r"-- Verilog code after preprocessor --\n(.*)-- END OF DUMP --", re.DOTALL)
_ERROR = re.compile(r"^(?:(.*?):([0-9]+)\S*: )?ERROR: ?(.*)", re.MULTILINE)


def read_through_yosys(file: SourceFile, reason: NotStructuralError) -> Spec:
    """Return the spec of the top module, with its clock still among the inputs.

    `reason` is the error with which the structural reader rejected `file`.
    """
    with start_yosys(file, reason) as yosys:
        # Macros, conditionals and includes can change any construct, so everything below uses the preprocessed text.
        tokens = TokenStream(file, yosys.run_preprocessor())
        text, excluded_lines = remove_translate_off(tokens)
        tokens = tokens if text == tokens.text else TokenStream(file, text)
        if "`file_notfound" in tokens.lexemes:
            raise _make_include_error(tokens, tokens.lexemes.index("`file_notfound"))
        spans = find_modules(tokens)
        required = find_required_modules(tokens, spans)
        spec = _read_any_dialect(yosys, *_prepare_top_module(tokens, required[0], spans[required[0]]))
    assert spec.module
    values, parameter_names = dict(spec.module.parameters), find_parameters(tokens, spans[required[0]])
    parameters = tuple((name, values[name]) for name in parameter_names if name in values)
    notes = ["Yosys turned the behavioural Verilog into gates", *spec.notes, *describe_unused_modules(tokens, required)]
    notes += describe_unused_macros(file, [file.text, *yosys.stager.included_texts])
    if excluded_lines:
        locations = [file.get_location(line) for line in excluded_lines]
        lines = [f"{line}{f' of {name}' * (name != file.name)}" for name, line, *_ in locations]
        notes.append(f"the text after translate_off on {format_list('line', lines)} is left out")
    return replace(spec, notes=tuple(notes), module=spec.module._replace(name=required[0], parameters=parameters))


@contextmanager
def start_yosys(file: SourceFile, reason: NotStructuralError) -> Iterator[_YosysRunner]:
    """Provide a runner for `file`. If Yosys is not installed, the error gives the `reason` why `file` needs it."""
    command = _find_yosys_command()
    if command is None:
        suggestion = (
            "to read behavioural Verilog, put yosys on the PATH,"
            ' or on Python 3.14 run pip install ".[verilog]" in a clone of mplogic'
        )
        raise MissingDependencyError(f"{reason.message}; {suggestion}", reason.place)
    progress.report_progress("reading Verilog with Yosys")
    with TemporaryDirectory() as directory:
        yield _YosysRunner(command, Path(directory), file, reason)


def _make_include_error(tokens: TokenStream, index: int) -> InputError:
    """Return the error for the token at `index`, which Yosys puts before the name of a file that it cannot open."""
    name = re.match(r".*", tokens.text[tokens.spans[index][1] :].lstrip(" "))
    message = f"cannot open an included file, {name and name[0].strip()!r}; name its directory with "
    return tokens.file.make_error(message + format_option("include_directory"), tokens.lines[index])


def _prepare_top_module(tokens: TokenStream, top: str, span: range) -> tuple[TokenStream, str]:
    """Return the tokens and the name of the module `top`, which is at `span`, with `--parameter` applied.

    Only a plain identifier is safe in a Yosys script. Instances of a recursive module keep its original parameters.
    """
    file, values = tokens.file, dict(tokens.file.options.verilog.parameters)
    if not values and re.fullmatch(r"[A-Za-z_]\w*", top, re.ASCII):
        return tokens, top
    alias = NameAllocator(lexeme.removeprefix("\\") for lexeme in tokens.lexemes).allocate_name("top")
    text = rename_module(TokenStream(file, override_parameters(tokens, top, span, values)), top, alias)
    body = tokens.lexemes[span.start : span.stop]
    if "endmodule" in body and find_instantiated_modules(tokens, span, {top: span}):
        end = span.start + body.index("endmodule")
        text += "\n" + tokens.text[tokens.spans[span.start - 2][0] : tokens.spans[end][1]]
    return TokenStream(file, text), alias


class _DialectError(InputError):
    """A syntax error in one dialect. The other dialect may accept the text."""


def _read_any_dialect(yosys: _YosysRunner, tokens: TokenStream, top: str) -> Spec:
    """Read the module `top` as SystemVerilog, or else as plain Verilog, in which `bit` and `cover` are identifiers."""
    errors = []
    for is_system_verilog in True, False:
        try:
            return _read_dialect(yosys, tokens, top, is_system_verilog)
        except _DialectError as error:
            errors.append(error)
        except InputError as error:
            if not (errors and _ASSERTION_AS_TASK.search(error.message)):
                raise
    latest_error = max(errors, key=lambda error: (error.place and error.place.line) or 0)
    raise InputError(latest_error.message, latest_error.place)


def _read_dialect(yosys: _YosysRunner, tokens: TokenStream, top: str, is_system_verilog: bool) -> Spec:
    """Read the module `top` in one dialect. `full_case` is honoured only if the design would otherwise have a latch."""
    try:
        text, has_assertions = remove_assertions(tokens, is_system_verilog)
    except InputError as error:
        raise _DialectError(error.message, error.place) from None
    tokens = tokens if text == tokens.text else TokenStream(tokens.file, text)
    notes = [UNCHECKED_ASSERTIONS_NOTE] * has_assertions
    text, reader = remove_case_pragmas(tokens, is_system_verilog), _VERILOG_READER + " -sv" * is_system_verilog
    try:
        spec = to_spec(yosys.synthesize_netlist(text, top, reader), top, tokens.file)
    except LatchError:
        if (full_case_text := remove_case_pragmas(tokens, is_system_verilog, keep_full_case=True)) == text:
            raise
        spec = to_spec(yosys.synthesize_netlist(full_case_text, top, reader), top, tokens.file)
        notes.append("a case that is declared full omits some values; Yosys chose the results for those")
    return replace(spec, notes=(*notes, *spec.notes))


def _find_yosys_command() -> list[str] | None:
    """Return the command prefix that runs a Yosys script, or None if neither yosys nor pyosys is installed."""
    if program := which("yosys"):
        return [os.path.abspath(program), "-Q", "-p"]
    return [sys.executable, "-P", "-c", _PYOSYS_LAUNCHER] if find_spec("pyosys") else None


class _YosysRunner:
    """Runs Yosys scripts on `file`, with temporary files in `work_directory`."""

    def __init__(self, command: list[str], work_directory: Path, file: SourceFile, reason: NotStructuralError) -> None:
        self._command, self._work_directory, self._file, self._reason = command, work_directory, file, reason
        copyfile(Path(__file__).with_name("operators.v"), work_directory / "operators.v")
        self.stager = IncludeStager(file, work_directory)

    def run_preprocessor(self) -> str:
        """Return the output of the Yosys preprocessor. It marks included text, so lines keep their numbers."""
        defines = "".join(f"`define {name} {value}\n" for name, value in self._file.options.verilog.defines)
        (self._work_directory / "defines.v").write_text(defines, encoding="utf-8")
        result = self._run_script(_PREPROCESS_SCRIPT, self.stager.stage_project())
        # After a syntax error, Yosys 0.23 flushes its log file but not its stdout. pyosys writes no log file.
        log_path = self._work_directory / "log"
        log = log_path.read_text("utf-8", "replace") if log_path.exists() else result.stdout
        if not (dump := _PREPROCESSOR_DUMP.search(log)):
            raise self._parse_error(f"{result.stdout}\n{result.stderr}")
        for name in re.findall(r'`file_push "(.+)"', dump[1]):
            files.register_input(os.path.join(os.path.dirname(self._file.name), name))
        return remove_line_directives(dump[1])

    def synthesize_netlist(self, text: str, top: str, reader: str) -> dict[str, Any]:
        """Return the module `top` of `text` as Yosys JSON of gates. `reader` is the command that parses `text`."""
        result = self._run_script(_SYNTHESIS_SCRIPT, text, top, reader)
        if not result.returncode and _SUSPECT_POWER_COUNT.search(result.stdout) and "**" in TOKEN.findall(text):
            result = self._run_script(_SYNTHESIS_SCRIPT, text, top, f"{reader} -noopt")
        if result.returncode:
            raise self._parse_error(f"{result.stdout}\n{result.stderr}")
        modules = json.loads((self._work_directory / "output").read_text("utf-8", "replace"), strict=False)["modules"]
        return next(module for module in modules.values() if "top" in module["attributes"])

    def _run_script(self, script: str, text: str, top: str = "", reader: str = "") -> subprocess.CompletedProcess[str]:
        """Run `script` on `text`, in the first source file's directory so that `$readmemh` finds relative paths."""
        (self._work_directory / "to_gates.v").write_text(text, encoding="utf-8")
        work_directory, source_directory = self._work_directory.as_posix(), os.path.dirname(self._file.name)
        cells = " ".join(f"t:{kind}" for kind in IGNORED_CELLS)
        commands = (
            script.format(reader=reader, directory=work_directory, top=top, without_logic=cells).strip().split("\n")
        )
        try:
            return subprocess.run(
                [*self._command, "; ".join(commands), "-l", f"{work_directory}/log"],
                cwd=source_directory if os.path.isdir(source_directory) else None,
                stdin=subprocess.DEVNULL,
                # If stderr were merged into stdout, an error message could interrupt the preprocessor's output.
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=limits.YOSYS_SECONDS,
            )
        except subprocess.TimeoutExpired:
            message = f"Yosys took longer than the limit of {limits.YOSYS_SECONDS} seconds"
            raise LimitError(message, self._file.get_location()) from None
        except OSError as error:
            raise MissingDependencyError(f"cannot run {self._command[0]}: {error.strerror}") from None

    def _parse_error(self, log: str) -> InputError:
        """Return the error in the Yosys `log`, located in the user's file."""
        file, reason, log = self._file, self._reason, log.replace(f"{self._work_directory.as_posix()}/", "")
        log = re.sub(r"included_\d+\.vh", lambda match: self.stager.original_names.get(match[0], match[0]), log)
        match = _ERROR.search(log)
        if not match:
            return file.make_error(f"Yosys failed: {log.strip()[-300:] or 'it gave no reason'}")
        message = re.sub(r"\\(?=\w)", "", match[3]).replace("to_gates.v", os.path.basename(file.name)).rstrip(":")
        source, reported_line = (match[1] or "").strip('"'), match[2]
        if source not in ("", "to_gates.v") and int(reported_line):
            message, reported_line = f"{source}, line {reported_line}: {message}", "0"
        line = (
            min(int(reported_line or next(iter(SOURCE_LINE.findall(log[match.start() :])), 0)), len(file.lines)) or None
        )
        if "tri-state" in message:
            return file.make_error(TRI_STATE_MESSAGE, line)
        if "syntax error" not in message:
            return file.make_error(f"Yosys: {message}", line)
        is_same_error = reason.message.startswith("expected") and reason.place == file.get_location(line)
        return _DialectError(reason.message if is_same_error else f"Yosys: {message}", file.get_location(line))
