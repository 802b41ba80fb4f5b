"""Read the data of `learn`, `predict` and `damage`: a table in a file, rows in memory, or a source's truth table."""

import os
import warnings
from contextlib import suppress
from typing import Any, Unpack

from mplogic.base import files
from mplogic.base.errors import InputError
from mplogic.base.messages import format_option
from mplogic.base.verilog_sources import is_verilog_list
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.tables.data_file import EXTENSIONS, DataFile
from mplogic.learning.arrays import to_float_array
from mplogic.learning.samples import Samples, make_truth_table_samples
from mplogic.net.net import Net
from mplogic.sources.frames import make_input_rows, make_row_samples
from mplogic.sources.reader import NameList, ReadKeywords, is_file_name, parse_name_option, read, read_standard_input
from mplogic.sources.single_row import is_single_row, parse_single_row
from mplogic.sources.verilog_options import check_unused
from mplogic.spec.spec import Source, Spec


def is_table(data: Any, **reading: Unpack[ReadKeywords]) -> bool:
    """Return whether `data` holds samples row by row. Anything else is a Boolean source."""
    if reading.get("missing") is not None:
        return False
    if not isinstance(data, str | os.PathLike):
        return isinstance(data, list | tuple) and not is_verilog_list(data) or hasattr(data, "__array__")
    read_as = reading.get("read_as")
    extension = f".{read_as.lstrip('.')}" if read_as else os.path.splitext(data)[1]
    is_file = not isinstance(data, str) or data == "-" or is_file_name(data)
    return is_file and extension.lower() in ("", *EXTENSIONS)


def read_samples(
    data: Any,
    labels: Any,
    labelled: bool,
    categories: NameList | None = None,
    skip_missing: bool = False,
    **reading: Unpack[ReadKeywords],
) -> Samples:
    """Return the training samples in `data`. `labels` applies only to rows in memory, and may be None.

    If the rows are not `labelled`, every column is an input unless `outputs` names it. `categories` and `skip_missing`
    are as in `mplogic.learn`.
    """
    category_columns = parse_name_option(categories, "categories") or ()
    in_memory = is_table(data, **reading) and not isinstance(data, str | os.PathLike)
    if in_memory:
        return make_row_samples(data, labels, labelled, _parse_options(**reading), category_columns, skip_missing)
    if labels is not None:
        raise InputError(
            f"{format_option('labels')} applies only to rows in memory; name a file's column with "
            f"{format_option('outputs')}"
        )
    if is_table(data, **reading):
        table = _open_data_file(data, **reading)
        samples = table.read_samples(labelled, category_columns, skip_missing)
        _warn_notes(table)
        return samples
    for option, is_set in ("memory", not labelled), ("categories", categories), ("skip_missing", skip_missing):
        if is_set:
            raise InputError(
                f"{format_option(option)} requires a table of rows, such as a .csv file, got a Boolean source"
            )
    return _make_truth_table_samples(read(data, **reading), notes_reported=isinstance(data, Spec))


def read_rows(net: Net, data: Any, keep_all_rows: bool = False, **reading: Unpack[ReadKeywords]) -> Any:
    """Return the inputs of `net` in each row of the table `data`, or in the single row `data`.

    With `keep_all_rows`, a line that may be a row is never skipped as a comment.
    """
    if is_single_row(net, data):
        if reading.get("inputs"):
            raise InputError(f"{format_option('inputs')} selects the columns of a table, got a single row")
        return to_float_array(make_input_rows(net, [parse_single_row(net, data)], None))
    if isinstance(data, str | os.PathLike):
        table = _open_data_file(data, keep_all_rows, **reading)
        rows = table.read_input_rows(net)
        _warn_notes(table)
        return rows
    return make_input_rows(net, data, _parse_options(**reading).inputs)


def read_labelled_rows(net: Net, data: Any, **reading: Unpack[ReadKeywords]) -> tuple[Any, Any]:
    """Return what `read_rows` does, and the labels: None unless a file has the column that `net` learned."""
    rows = read_rows(net, data, **reading)
    if net.readouts and isinstance(data, str | os.PathLike):
        with suppress(InputError):
            return rows, _open_data_file(
                data, **(reading | {"outputs": [net.readouts[0].name]})
            ).read_samples().columns[0]
    return rows, None


def _make_truth_table_samples(source: Source, notes_reported: bool) -> Samples:
    """Return the truth table of `source` as samples, and emit its notes as warnings unless `notes_reported`."""
    for note in source.notes if isinstance(source, Spec) and not notes_reported else ():
        warnings.warn(note, stacklevel=4)
    return make_truth_table_samples(source)


def _parse_options(**reading: Unpack[ReadKeywords]) -> ReadOptions:
    check_unused(reading)
    inputs, outputs = (
        parse_name_option(reading.get("inputs"), "inputs"),
        parse_name_option(reading.get("outputs"), "outputs"),
    )
    return ReadOptions(inputs, outputs, None, reading.get("encoding"))


def _open_data_file(
    path: str | os.PathLike[str], keep_all_rows: bool = False, **reading: Unpack[ReadKeywords]
) -> DataFile:
    """Return the data file at `path`, where "-" is standard input. See `DataFile` for `keep_all_rows`."""
    name = "standard input" if path == "-" else os.fspath(path)
    data = read_standard_input() if path == "-" else files.read_bytes(name)
    if read_as := reading.get("read_as"):
        name = f"{name} as .{read_as.lstrip('.')}"
    return DataFile(SourceFile(name, data, _parse_options(**reading)), keep_all_rows)


def _warn_notes(table: DataFile) -> None:
    for note in table.notes:
        warnings.warn(note, stacklevel=5)
