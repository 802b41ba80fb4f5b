"""A seeded fuzzer: a mutated file is either read as a well-formed graph or rejected with an `MplogicError`."""

import random
import re

import numpy as np
import pytest

from mplogic.base.errors import MplogicError
from mplogic.formats.netlists.verilog import yosys
from mplogic.formats.registry import read_source
from mplogic.formats.source_file import SourceFile

SAMPLES = {
    "pla": b"# adder\n.i 3\n.o 2\n.ilb a b c\n.ob s k\n.type fdr\n.p 4\n11- ~1\n100 10\n0\n00|00\n011 -~\n.e\n",
    "blif": b'# mplogic renamed the input "\\u8f93" to "a"\n'
    b".model m\n.clock k\n.inputs a \\\n b\n.outputs y q\n.latch t q re k 1\n.subckt n i=a o=t\n"
    b".names t b q y\n1-0 1\n01- 1\n.exdc\n.inputs a\n.outputs y\n.names a y\n0 0\n.end\n"
    b".model n\n.inputs i\n.outputs o\n.names one\n1\n.conn i p\n.latch p o 2\n.end\n",
    "aag": b"aag 7 2 1 1 3 1\n2\n4\n6 13 1\n14\n7\n14 12 6\n12 9 4\n8 2 7\ni0 a\ni1 b\nl0 q\no0 y\nb0 bad\nc\nnote\n",
    "aig": b"aig 70 66 1 2 3\n139 134\n140\n3\n\x02\x84\x01\x01\x03\x02\x02i0 a\no1 y\nc\n\x00\xff",
    "bench": b"# c\nINPUT(a)\nINPUT(b)\nOUTPUT(y)\nq = DFF(y)\n"
    b"t = LUT 0x6 ( a, q )\nu = vdd\ny = NAND(t, u, n)\nn = NOT(b)\n",
    "th": b"Title\n.model m\n.input a b\n.output y z\n.threshold n y\n1 1\n.threshold CONST1 z\n-1 0\n"
    b".threshold a b n\n2 -1 1\n.end\n",
    "v": b"`timescale 1ns/1ps\nmodule m(clk, a, y, q); /* c */ input clk; input [3:0] a; output [1:0] y; output q;\n"
    b"reg q = 1'b1; wire t = a[0] ? &a[2:1] : 2*a + q >= 4'h3; supply0 g; // c\n nor #1 g1 (u, t, g), (v, \\u , 1);\n"
    b"(* k *) n i(.x({2{v, t}} << a), .z(y)); always @(posedge clk) begin q <= ~y[0] ^ (a - 1 == 0); end endmodule\n"
    b"module n(input [0:3] x, output [1:0] z); assign {z[0], z[1]} = -x * x; endmodule\n",
}
EDGE_CASE_TOKENS = [
    *b"0 1 2 -1 65535 999999 20000000 4294967296 ( ) { } [ ] , ; = \\ # . ' \" /* (* ` \x00 \xff \x80 \xc2\xb2".split(),
    *[b"9" * 30, b"9" * 5000, b"\n", b"\r", b" ", b"\x0c", b"\xe2\x80\xa8", b"\xd9\xa3", b"\xef\xbb\xbf"],
]


def mutate_bytes(data, generator):
    pieces = re.findall(rb"\w+|\W", data)
    for _ in range(generator.choice([1, 1, 2, 3, 8])):
        start = generator.randrange(len(pieces) + 1)
        end, copy_start = start + generator.choice([0, 1, 1, 1, 2, 9]), generator.randrange(len(pieces) + 1)
        copied = pieces[copy_start : copy_start + generator.choice([1, 1, 3, 20])]
        choices = [
            [],
            [],
            [generator.choice(EDGE_CASE_TOKENS)],
            [generator.randbytes(1)],
            copied,
            copied,
            copied * generator.choice([2, 50]),
        ]
        pieces[start : end if generator.random() < 0.97 else None] = generator.choice(choices)
    return b"".join(pieces)


def try_read_and_validate(extension, data):
    """Return whether `data` is accepted, and assert that the resulting graph or error is well formed."""
    try:
        source = read_source(SourceFile(f"file.{extension}", data))
    except MplogicError as error:
        assert f"file.{extension}" in str(error)
        return False
    for graph in filter(None, [source.logic, getattr(source, "dont_care", None)]):
        readers = np.repeat(np.arange(graph.node_count), np.diff(graph.start))
        assert (graph.fanin >= 0).all() and (graph.fanin >> 1 < readers).all()
        assert all(0 <= x < 2 * graph.node_count for x in [*graph.outputs, *graph.delayed])
        assert (graph.first_gate, len(graph.outputs)) == (source.logic.first_gate, len(source.outputs))
    assert source.logic.input_count == len(source.inputs)
    return True


@pytest.mark.parametrize("extension", SAMPLES)
def test_a_mutated_file_gives_a_valid_graph_or_an_error(monkeypatch, extension):
    monkeypatch.setattr(yosys, "_find_yosys_command", lambda: None)
    assert try_read_and_validate(extension, SAMPLES[extension])
    generator = random.Random(0)
    assert {try_read_and_validate(extension, mutate_bytes(SAMPLES[extension], generator)) for _ in range(400)} == {
        True,
        False,
    }
