"""The bit-parallel simulator, which evaluates a graph on 64 rows per word."""

import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from mplogic.graph.bits import ONES, Words, count_words, create_input_words
from mplogic.graph.graph import Graph
from mplogic.jit import kernels
from mplogic.jit.threads import count_cores
from mplogic.simulation.program import (
    AND2,
    AND3,
    LOAD,
    NOT_A,
    NOT_B,
    NOT_C,
    NOT_INNER,
    STORE,
    XOR2,
    XOR3,
    Program,
    compile_program,
)

# Work is counted in instructions times words.
_INSTRUCTION_OVERHEAD = 400  # the fixed cost of one interpreted instruction
_MIN_COMPILE_WORK = 1_000_000_000  # interpreted work that takes as long as compiling the kernel
_MIN_CACHE_LOAD_WORK = 10_000_000  # interpreted work that takes as long as loading it from the cache
_MIN_THREADED_WORK = 5_000_000
_CACHE_WORDS = 1 << 18
_WORK_PER_SLICE = 200_000_000  # a few hundredths of a second, after which Ctrl-C is handled

_program_cache: dict[tuple[int, ...], tuple[Any, Program]] = {}
_interpreted_work = 0


def simulate_graph(graph: Graph, inputs: Words) -> Words:
    """Map (inputs, words) `inputs` to the (outputs, words) values of the combinational `graph`.

    >>> from mplogic.graph.gates import GateBuilder
    >>> gates = GateBuilder(2)
    >>> xor = gates.build_graph([gates.create_xor(*gates.inputs)])
    >>> simulate_graph(xor, np.array([[0b1100], [0b1010]], np.uint64)).tolist()
    [[6]]
    """
    return run_program(get_program(graph), inputs)


def get_program(graph: Graph) -> Program:
    """Return the program of the combinational `graph`, which is cached for the lifetime of the graph's arrays."""
    key = graph.input_count, *map(id, graph[1:7])
    if key not in _program_cache:
        weak_references = [
            weakref.ref(array, lambda _, cache=_program_cache: cache.pop(key, None))  # type: ignore[misc]
            for array in graph[1:7]
        ]
        _program_cache[key] = weak_references, compile_program(graph)
    return _program_cache[key][1]


def run_program(program: Program, inputs: Words, remaining_words: int = 0) -> Words:
    """Map (inputs, words) `inputs` to (outputs, words).

    `remaining_words` is the size of the larger job, if there is one.
    """
    inputs = np.ascontiguousarray(inputs, np.uint64)
    if len(inputs) != program.input_count:
        raise ValueError(f"inputs must have {program.input_count} rows, got {len(inputs)}")
    words = inputs.shape[1]
    outputs = np.empty((program.output_count, words), np.uint64)
    if outputs.size:
        (_run_compiled if _should_use_jit(program, words, remaining_words) else _run_interpreted)(
            program, inputs, outputs
        )
    return outputs


def iterate_table_blocks(*programs: Program) -> Iterator[tuple[int, list[Words]]]:
    """Yield the truth tables of `programs`, which share their inputs, in blocks of (first word index, outputs)."""
    input_count = programs[0].input_count
    total_words = count_words(1 << input_count)
    instruction_count, output_count = (
        1 + sum(len(p.instructions) for p in programs),
        1 + sum(p.output_count for p in programs),
    )
    max_block_words = min(2 * _WORK_PER_SLICE // instruction_count, (1 << 21) // output_count, 1 << 15)
    block_words = min(total_words, 1 << max(max_block_words.bit_length() - 1, 7))
    columns = create_input_words(input_count, 0, block_words)
    for first_word in range(0, total_words, block_words):
        # Update only the inputs that changed since the previous block.
        for bit in range(block_words.bit_length() - 1, (first_word & -first_word).bit_length()):
            columns[-7 - bit] = ONES if first_word >> bit & 1 else 0
        yield first_word, [run_program(program, columns, total_words - first_word) for program in programs]


def _should_use_jit(program: Program, words: int, remaining_words: int) -> bool:
    """Record this call's work, and return whether past and remaining work outweigh the cost of compiling or loading."""
    global _interpreted_work
    _interpreted_work += len(program.instructions) * (words + _INSTRUCTION_OVERHEAD)
    expected_work = _interpreted_work + len(program.instructions) * max(remaining_words - words, 0)
    if not _MIN_CACHE_LOAD_WORK < expected_work <= _MIN_COMPILE_WORK:
        return expected_work > _MIN_COMPILE_WORK
    rows = np.zeros((2, 2), np.uint64)
    if kernels.is_cached(execute_instructions, program.instructions, rows[0], rows, rows, 0, 0, 0):
        _interpreted_work += _MIN_COMPILE_WORK
    return _interpreted_work > _MIN_COMPILE_WORK


def _run_interpreted(program: Program, inputs: Words, outputs: Words) -> None:
    """Fill `outputs` without the JIT.

    A slot is a Python integer if there are few words, or else a cache-sized array.
    """
    words = inputs.shape[1]
    if words <= 256:
        row_bytes, data = 8 * words, inputs.tobytes()
        rows = [
            int.from_bytes(data[offset : offset + row_bytes], "little") for offset in range(0, len(data), row_bytes)
        ]
        results = [0] * len(outputs)
        _interpret_program(program, rows, results, (1 << 8 * row_bytes) - 1)
        outputs.reshape(-1)[:] = np.frombuffer(
            b"".join([row.to_bytes(row_bytes, "little") for row in results]), np.uint64
        )
        return
    block_words = max(256, min(8192, (1 << 23) // program.slot_count))
    for first_word in range(0, words, block_words):
        _interpret_program(
            program,
            inputs[:, first_word : first_word + block_words],
            outputs[:, first_word : first_word + block_words],
            ONES,
        )


def _interpret_program(program: Program, inputs: Any, outputs: Any, ones: Any) -> None:
    """Execute `program` on integers or arrays. `ones` is the value with every bit set."""
    slots = [ones ^ ones] * program.slot_count
    for operation, flips, target, a, b, c in program.instructions.tolist():
        if operation == LOAD:
            slots[target] = inputs[a]
            continue
        x = slots[a] ^ ones if flips & NOT_A else slots[a]
        y = slots[b] ^ ones if flips & NOT_B else slots[b]
        z = slots[c] ^ ones if flips & NOT_C else slots[c]
        if operation == AND2:
            slots[target] = x & y
        elif operation == AND3:
            slots[target] = (x & y ^ ones if flips & NOT_INNER else x & y) & z
        elif operation == XOR2:
            slots[target] = x ^ y
        elif operation == XOR3:
            slots[target] = x ^ y ^ z
        elif operation == STORE:
            outputs[target] = x
        else:
            slots[target] = x & y | (x | y) & z


def _run_compiled(program: Program, inputs: Words, outputs: Words) -> None:
    """Execute `program` on `inputs` as machine code, on several threads if the job is large, and fill `outputs`."""
    kernel = kernels.get_compiled(execute_instructions)
    instruction_count, words = len(program.instructions), inputs.shape[1]
    block_words = min(words, 1 << min(max((_CACHE_WORDS // program.slot_count).bit_length() - 1, 5), 8))
    cores = min(8, count_cores()) if instruction_count * words > _MIN_THREADED_WORK else 1
    chunk_words = block_words * max(
        1, min(_WORK_PER_SLICE // instruction_count // block_words, -(-words // (block_words * cores)))
    )

    def run_chunk(first_word: int) -> None:
        kernel(
            program.instructions,
            allocate_slots(program, block_words),
            inputs,
            outputs,
            first_word,
            min(first_word + chunk_words, words),
            block_words,
        )

    if cores == 1:
        for first_word in range(0, words, chunk_words):
            run_chunk(first_word)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(run_chunk, range(0, words, chunk_words)))


def allocate_slots(program: Program, block_words: int) -> Words:
    """Return slot storage for `execute_instructions` on `block_words` words at a time, aligned to a cache line."""
    buffer = np.zeros(program.slot_count * block_words + 8, np.uint64)
    return buffer[-buffer.ctypes.data % 64 // 8 :]


def execute_instructions(
    instructions: np.ndarray,
    slots: Words,
    inputs: Words,
    outputs: Words,
    first_word: int,
    end_word: int,
    block_words: int,
) -> None:
    """Kernel: compute the output words in `range(first_word, end_word)`, in blocks that fit the CPU cache.

    Indices are unsigned, which avoids the check for negative indices and lets the loops vectorize.
    """
    stride, zero = np.uint64(block_words), np.uint64(0)
    for start in range(first_word, end_word, block_words):
        offset, count = np.uint64(start), np.uint64(min(block_words, end_word - start))
        for index in range(len(instructions)):
            operation, flips, target, source = (
                instructions[index, 0],
                instructions[index, 1],
                instructions[index, 2],
                instructions[index, 3],
            )
            destination, a, b, c = (
                target * stride,
                source * stride,
                instructions[index, 4] * stride,
                instructions[index, 5] * stride,
            )
            not_a, not_b = ONES if flips & NOT_A else zero, ONES if flips & NOT_B else zero
            not_c, not_inner = ONES if flips & NOT_C else zero, ONES if flips & NOT_INNER else zero
            if operation == AND2:
                for i in range(count):
                    slots[destination + i] = (slots[a + i] ^ not_a) & (slots[b + i] ^ not_b)
            elif operation == AND3:
                for i in range(count):
                    inner = (slots[a + i] ^ not_a) & (slots[b + i] ^ not_b)
                    slots[destination + i] = (inner ^ not_inner) & (slots[c + i] ^ not_c)
            elif operation == XOR2:
                for i in range(count):
                    slots[destination + i] = slots[a + i] ^ slots[b + i]
            elif operation == XOR3:
                for i in range(count):
                    slots[destination + i] = slots[a + i] ^ slots[b + i] ^ slots[c + i]
            elif operation == LOAD:
                for i in range(count):
                    slots[destination + i] = inputs[source, offset + i]
            elif operation == STORE:
                for i in range(count):
                    outputs[target, offset + i] = slots[a + i] ^ not_a
            else:
                for i in range(count):
                    x, y = slots[a + i] ^ not_a, slots[b + i] ^ not_b
                    slots[destination + i] = x & y | (x | y) & (slots[c + i] ^ not_c)
