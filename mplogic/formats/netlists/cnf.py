"""Read DIMACS CNF as one output that is 1 where every clause holds."""

import re
from collections.abc import Iterator

from mplogic.base import limits
from mplogic.formats.names import NameAllocator
from mplogic.formats.netlists.netlist import build_and, build_or, build_xor
from mplogic.formats.source_file import SourceFile, warn_truncated
from mplogic.graph.builder import GraphBuilder
from mplogic.spec.names import generate_output_names
from mplogic.spec.spec import Spec

_HEADER = re.compile(r"p\s++cnf\s++([0-9]{1,18})\s++([0-9]{1,18})", re.IGNORECASE)
_LITERAL = re.compile(r"[-+]?[0-9]{1,18}")
_NAME_COMMENT = re.compile(r"c (?:input|output) ([0-9]{1,18}) (.+)")
_COUNTING_COMMENT = re.compile(r"c\s++(?:ind\s++[0-9]|p\s++(?:show|weight)\s)", re.IGNORECASE)


def read_cnf(file: SourceFile) -> Spec:
    """Return the spec in a DIMACS file. Variable `k` is the input `xk`, unless mplogic named it in a comment.

    >>> read_cnf(SourceFile("or.cnf", b"p cnf 2 1\\n1 -2 0\\n")).inputs
    ('x1', 'x2')
    """
    lines = [(number, text) for number, line in enumerate(file.lines, 1) if (text := line.strip())]
    comments = [text for _, text in lines if text[0] in "cC"]
    statements = [(number, text) for number, text in lines if text[0] not in "cC"]
    header_line, header_text = statements[0] if statements else (None, "")
    if not (header := _HEADER.fullmatch(header_text)):
        raise file.make_error("expected the header p cnf VARIABLES CLAUSES, or c and a comment", header_line)
    variable_count, clause_count = map(int, header.groups())
    limits.check_limit(variable_count, limits.PORTS, "variables", file.get_location(header_line))
    limits.check_limit(clause_count, limits.NODES, "clauses", file.get_location(header_line))

    builder = GraphBuilder()
    variables = [0, *(builder.create_input() for _ in range(variable_count))]
    clauses: list[int] = []
    notes = ["the comments that give a projection or weights are not applied"] * any(
        map(_COUNTING_COMMENT.match, comments)
    )
    for line, is_xor, numbers in _iterate_clauses(file, statements[1:], variable_count, notes):
        if len(clauses) == clause_count:
            raise file.make_error(f"this clause exceeds the header's count of {clause_count:,}", line)
        literals = [variables[abs(number)] ^ (number < 0) for number in numbers]
        clauses.append((build_xor if is_xor else build_or)(builder, literals))
    if len(clauses) < clause_count:
        message = (
            f"the header's clause count is {clause_count:,}, but the file has {len(clauses):,}; it may be truncated"
        )
        raise file.make_error(message, header_line)
    names = {int(match[1]): match[2] for match in map(_NAME_COMMENT.fullmatch, comments) if match}
    allocator = NameAllocator()
    names = dict(zip(names, allocator.allocate_names(list(names.values())), strict=True))
    inputs = tuple(names.get(index) or allocator.allocate_name(f"x{index}") for index in range(1, variable_count + 1))
    graph = builder.build_graph([build_and(builder, clauses)])
    return Spec(inputs, tuple(generate_output_names(1, set(inputs))), graph, notes=tuple(notes))


def _iterate_clauses(
    file: SourceFile, statements: list[tuple[int, str]], variable_count: int, notes: list[str]
) -> Iterator[tuple[int, bool, list[int]]]:
    """Yield the line, whether it is an XOR, and the literals of each clause. A missing last 0 adds to `notes`."""
    numbers: list[int] = []
    is_xor, line = False, 0
    if [text for _, text in statements[-2:]] == ["%", "0"]:  # SATLIB's files end this way.
        statements = statements[:-2]
    for line, text in statements:
        if text[0] in "xX" and not numbers:
            is_xor, text = True, text[1:]
        for word in text.split():
            if not _LITERAL.fullmatch(word):
                raise file.make_error(f"expected a literal such as 3 or -3, or 0, but found {word[:50]!r}", line)
            if abs(number := int(word)) > variable_count:
                raise file.make_error(f"variable {abs(number)} exceeds the header's count of {variable_count}", line)
            if number:
                numbers.append(number)
            else:
                yield line, is_xor, numbers
                is_xor, numbers = False, []
    if numbers or is_xor:
        notes.append(warn_truncated("the last clause has no closing 0, so the file may be truncated", file))
        yield line, is_xor, numbers
