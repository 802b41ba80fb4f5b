"""Read the `.truth` files of the IWLS contests, which ABC reads with `read_truth -xf`."""

import re

import numpy as np

from mplogic.base import limits
from mplogic.formats.names import assign_port_names
from mplogic.formats.source_file import SourceFile
from mplogic.spec.spec import Spec
from mplogic.spec.table import TruthTable

_INVALID_CHARACTER = re.compile(r"[^01\s-]")
_CODES = bytes.maketrans(b"01-", bytes([0, 1, 2]))


def read_iwls_truth_table(file: SourceFile) -> Spec:
    """Return the spec in `file`. Each line is one output, from the row of all ones down to the row of all zeros.

    `x0` changes fastest.

    >>> read_iwls_truth_table(SourceFile("half_adder.truth", b"0110\\n1000\\n")).outputs
    ('y0', 'y1')
    """
    lines = _read_columns(file)
    input_count = len(lines[0]).bit_length() - 1
    limits.check_limit(input_count, limits.ROW_INPUTS, "inputs of a truth table", file.get_location())
    limits.check_limit(len(lines), limits.PORTS, "outputs", file.get_location())
    codes = np.frombuffer("".join(lines).encode().translate(_CODES), np.uint8).reshape(len(lines), -1)
    # `TruthTable` rows count upwards, with the first input changing slowest.
    codes = (
        codes[:, ::-1].reshape(-1, *[2] * input_count).transpose(0, *range(input_count, 0, -1)).reshape(len(lines), -1)
    )
    inputs, outputs = (
        assign_port_names([None] * input_count, "inputs", []),
        assign_port_names([None] * len(lines), "outputs", []),
    )
    spec = TruthTable.from_codes(inputs, outputs, codes).to_spec()
    return Spec(inputs, outputs, spec.logic, spec.dont_care, named=False)


def _read_columns(file: SourceFile) -> list[str]:
    """Return the values of each output as a string. All have the same length, a power of two."""
    columns: list[str] = []
    for line_number, line in enumerate(file.lines, 1):
        line = line.partition("#")[0]
        if invalid := _INVALID_CHARACTER.search(line):
            raise file.make_error(
                f"a line must hold only 0, 1 and -, got {invalid[0]!r}", line_number, invalid.start() + 1
            )
        if not (column := "".join(line.split())):
            continue
        if columns and len(column) != len(columns[0]):
            raise file.make_error(
                f"this line has {len(column):,} values, but the first has {len(columns[0]):,}", line_number
            )
        if len(column).bit_count() != 1:
            raise file.make_error(f"this line has {len(column):,} values; an output of n inputs has 2^n", line_number)
        columns.append(column)
    if not columns:
        raise file.make_error("the file is empty; it needs one line of 0 and 1 for each output")
    return columns
