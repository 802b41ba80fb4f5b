"""All limits on input size. Exceeding one raises a `LimitError` immediately."""

from mplogic.base.errors import LimitError, Location

FILE_BYTES = 512 << 20
"""Bytes in one file, on standard input, or in a decompressed saved proof."""
NODES = 20_000_000
"""Gates, inputs, outputs or registers that a source may declare or expand to."""
PORTS = 1_000_000
"""Inputs or outputs that an AIGER, PLA, DIMACS or EQN file may declare, and bits in the ports of a module."""
EXPANDED_WIRES = 5_000_000
"""Gates and their connections that instances of modules, or Verilog's vectors and arithmetic, may expand to.

It also limits the connections in one module of Yosys JSON.
"""
VECTOR_BITS = 1 << 16
"""Bits in one Verilog vector or expression."""
LUT_INPUTS = 16
"""Inputs of one look-up table in a .bench file."""
CELL_INPUTS = 16
"""Inputs of one cell of a library."""
PROJECT_FILES = 10_000
"""Source files, and included files, of one Verilog project."""
YOSYS_SECONDS = 300
"""Seconds that Yosys may take to read behavioural Verilog, or to turn Yosys JSON into gates."""
MATRIX_ENTRIES = 100_000_000
"""Entries in all the weight matrices of one net."""
IMPORTED_SYNAPSES = 10_000_000
"""Synapses that the layers of a trained network expand to, and values in a constant that it computes."""
TENSOR_VALUES = 1_000_000
"""Inputs of a trained network, or values in one of its layers."""
ACTIVATION_LEVELS = 256
"""Levels of a quantized activation. Each level above the first takes a unit."""
SOLUTION_BITS = 1 << 28
"""Solutions times inputs that `solve` lists."""
PROOF_LIST = 1 << 25
"""Numbers in one list of a saved proof."""
PROOF_OUTLINE = 64 << 20
"""Bytes of JSON in a saved proof."""
PROOF_EXPANSION = 32
"""Decompressed bytes of a saved proof, per byte of its file and per element of the two sources that it compares."""
PROOF_BASE_BYTES = 1 << 20
"""Decompressed bytes that any saved proof may have, in addition to those that `PROOF_EXPANSION` allows."""
EXPRESSION_CHARACTERS = 20_000_000
"""Characters in one text of expressions."""
NUMBER_DIGITS = 100
"""Digits of one number in an expression."""
TERM_LITERALS = 2_000_000
"""Rows in all the minterm and maxterm lists of one text, times their inputs."""
TEXT_REGISTERS = 1_000_000
"""Steps of delay in one text of expressions, summed over its signals."""
ROW_INPUTS = 24
"""Inputs of a truth table that is given as rows or as a Python function."""
ROW_CELLS = 1 << 28
"""Rows times outputs of a table given as rows or as a function, and the rows that don't-care inputs expand to."""
BUS_BITS = 256
"""Bits in one column of a truth table, such as `a[7..0]`."""
WORKBOOK_CELLS = 30_000_000
"""Cells in an .xlsx workbook."""
SYMPY_SIZE = 50_000
"""Symbols in the fully expanded expressions that `to_sympy` returns."""
SYMPY_DEPTH = 60
"""Nesting depth of the expressions that `to_sympy` returns."""
NESTING = 1_000
"""Nesting depth of brackets, and of modules."""
LISTING_NESTING = 100
"""Nesting depth of brackets, and of named sums, in a net that is written as text."""
TABLE_INPUTS = 30
"""Inputs of a truth table held in memory."""
TABLE_CELLS = 1 << 35
"""Rows times outputs of a truth table held in memory."""
STREAMED_TABLE_INPUTS = 40
"""Inputs of a truth table that is printed row by row."""
WEIGHT_SUM = 1 << 62
"""Sum of a unit's absolute weights and threshold, so that no sum overflows."""
NIR_WEIGHT_SUM = 1 << 18
"""Sum of a unit's absolute weights and threshold in NIR, so that float32 arithmetic cannot change a spike."""
DELAY = 100_000
"""Steps of delay on one synapse."""
RELAYS = 2_000_000
"""Relays that stepped timing may add to a net."""

RELAYS_AFTER_TIME_LIMIT = 200_000
"""Relays that stepped timing may add after the time limit. Building and checking that many takes several seconds."""

LEARNED_TABLE_INPUTS = 20
"""Inputs of a Boolean source that a net learns from."""
LEARNED_SYNAPSES = 10_000_000
"""Synapses in a learned net."""
LEARNED_ANSWERS = 200_000_000
"""Training samples times the classes in one label column."""
BATCH_ROWS = 100_000
"""Sources times configurations times seeds in one batch."""
GRADED_INPUTS = 16
"""Inputs of a key for which all mismatching rows are listed. With more, a proof decides and one row is shown."""
GRADED_DELAY = 256
"""Steps of delay on one synapse, of latency or of period, in a net that is graded."""
SUBMISSION_BYTES = 1_000_000
"""Bytes in one text that is graded."""
DOCUMENT_BYTES = 50_000_000
"""Bytes in one Word or HTML file that is graded, packed or unpacked."""
ARCHIVE_BYTES = 2_000_000_000
"""Unpacked bytes in a zip archive of submissions, with the archives in it."""
ARCHIVE_ENTRIES = 50_000
"""Entries in a zip archive of submissions, with the archives in it."""
ARCHIVE_NESTING = 4
"""Nesting depth of zip archives of submissions."""
DECODER_INPUTS = 16
"""Inputs of a source whose decoder net is built."""
KARNAUGH_INPUTS = 4
"""Inputs of a Karnaugh map."""
DRAWN_UNITS = 200
"""Units that are drawn individually. A larger net is not rejected, but drawn as a summary by layer."""
DRAWN_SYNAPSES = 1_000
"""Synapses that are drawn individually. A larger net is drawn as a summary."""
DRAWN_WIRE_LENGTH = 20_000
"""Layers spanned, summed over all signals. A larger net is drawn as a summary."""
PAGE_SYNAPSES = 30_000
"""Synapses, units and ports that the interactive page simulates. A larger net's page shows only its summary."""
GRAPHVIZ_SIZE = 30_000
"""Synapses, units, inputs and outputs of a net that Graphviz lays out."""
PLOTTED_PANELS = 12
"""Units, or steps of learning, that one figure plots."""
LAYOUT_SECONDS = 30
"""Seconds that Graphviz may take for one picture."""
REGEX_NESTING = 100
"""Nesting depth of groups in a regular expression."""
REGEX_SIZE = 100_000
"""Symbols and operators of a regular expression, with its counted repeats expanded."""
AUTOMATON_PATTERN = 10_000
"""Symbols and operators of an expanded regular expression whose states are listed or drawn."""
STATE_TABLE_ROWS = 100_000
"""Rows of a state table that is derived from registers, a regular expression or a nondeterministic table."""
SUBSET_VISITS = 10_000_000
"""Visits to transitions while a nondeterministic table is determinized."""
MACHINE_PORTS = 100_000
"""Inputs, or outputs, of a KISS2 state machine."""
RUN_VALUES = 1 << 31
"""Runs times steps times recorded signals, in one call of `run` or `damage`."""
GRAPHED_STATES = 1 << 18
"""States of a state graph in networkx."""
DRAWN_STATES = 512
"""States of a state graph that is drawn."""


def check_limit(count: int, limit: int, description: str, location: Location | None = None) -> None:
    """Raise `LimitError` if `count` exceeds `limit`. `description` is a plural noun phrase for what is counted."""
    if count > limit:
        formatted_count = f"{count:,}" if count < 1 << 100 else "too many"
        raise LimitError(f"{formatted_count} {description}: the limit is {limit:,}", location)
