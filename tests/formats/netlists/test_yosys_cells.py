"""Check Yosys's built-in cells against its own simulation models, run in Icarus Verilog."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import mplogic
from mplogic.formats.registry import read_source
from mplogic.formats.source_file import SourceFile


def test_every_gate_and_flip_flop_matches_its_model(run_tool, tmp_path):
    models = Path(shutil.which("yosys") or "/").resolve().parent.parent / "share/yosys/simcells.v"
    if not models.exists():
        pytest.skip("Yosys is not installed")
    cells = re.findall(r"(?m)^module \\(\S+) \((.*)\);", models.read_text())
    cells = [(kind, pins.split(", ")) for kind, pins in cells if not re.search("LATCH|_SR_|TBUF|_FF_", kind)]
    names = sorted({pin for _, pins in cells for pin in pins} - {"Y", "Q"})
    rows = np.random.default_rng(0).integers(0, 2, (150, len(names)))
    blif, bench = [f".inputs clk {' '.join(names)}", ".names clk inverse\n0 1"], []
    for index, (kind, pins) in enumerate(cells):
        wires = {pin: f"y{index}" if pin in "YQ" else pin for pin in pins}
        if "Q" in pins:
            wires["C"] = "inverse" if kind.split("_")[2][0] == "N" else "clk"
        blif.append(f".outputs y{index}\n.subckt {kind} {' '.join(f'{p}={w}' for p, w in wires.items())}")
        bench.append(f"wire y{index}; \\{kind} c{index}({', '.join(f'.{p}({w})' for p, w in wires.items())});")
    display_step = f'#1 $display("%b", {{{", ".join(f"y{n}" for n in range(len(cells)))}}}); clk = 1; #1 clk = 0; #1'
    steps = [f"{{{', '.join(names)}}} = 'b{''.join(map(str, row))}; {display_step}" for row in rows]
    header = f"module bench; reg clk = 0, {', '.join(names)}; wire inverse = ~clk;"
    (tmp_path / "bench.v").write_text("\n".join([header, *bench, "initial begin #1", *steps, "; end endmodule\n"]))
    run_tool("iverilog", "-s", "bench", "-o", "bench", "bench.v", str(models))
    expected = np.array([list(step) for step in run_tool("vvp", "-n", "bench").split()])[30:]

    spec = read_source(SourceFile("cells.blif", "\n".join([*blif, ".end\n"]).encode()))
    run = mplogic.run(spec, dict(zip(names, rows.T, strict=True)) | {"clk": [0] * len(rows)})
    # A model is edge-triggered, so it misses a set that outlasts a reset, and data that changes during a load.
    previous, current = (dict(zip(names, part.T, strict=True)) for part in (rows[29:-1], rows[30:]))
    for index, (kind, _) in enumerate(cells):
        asynchronous_pin = "S" if "DFFSR" in kind else "L" if "ALDFF" in kind else None
        active_level = asynchronous_pin and kind.split("_")[2][1] == "P"
        compared = (
            ~((previous[asynchronous_pin] == active_level) & (current[asynchronous_pin] == active_level))
            if asynchronous_pin
            else slice(None)
        )
        assert (run[f"y{index}"][30:].astype(str) == expected[:, index])[compared].all(), kind
    assert len(cells) > 100
