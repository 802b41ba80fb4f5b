"""Sequential nets: long runs against Icarus Verilog, and compiling, proving and exploring nets with feedback."""

import shutil
import subprocess

import numpy as np

import mplogic
from benchmarks import harness
from benchmarks.harness import Row, time_call, time_process
from mplogic import Net, Synapse, Unit

STEP_COUNT = 100_000

_TESTBENCH = """
module bench;
  reg clk = 0;
  reg [{inputs}:1] rows [1:{steps}];
  reg [{inputs}:1] x;
  wire [{outputs}:1] y;
  integer step, trace;
  net under_test (clk, {ports});
  initial begin
    $readmemb("inputs.txt", rows);
    trace = $fopen("outputs.txt");
    for (step = 1; step <= {steps}; step = step + 1) begin
      x = rows[step];
      #1 $fdisplay(trace, "%b", y);
      clk = 1;
      #1 clk = 0;
    end
    $fclose(trace);
  end
endmodule
"""


def generate_recurrent_net(random, unit_count, inputs=8, outputs=8):
    """Return a net whose units each read four signals with delay 1. The weights sum to 0, so activity persists."""
    names = [f"x{i}" for i in range(inputs)] + [f"u{i}" for i in range(unit_count)]

    def generate_synapses():
        sources = random.choice(len(names), 4, replace=False).tolist()
        return [Synapse(names[index], weight, delay=1) for index, weight in zip(sources, (2, 1, -1, -2), strict=True)]

    units = [Unit(name, int(random.integers(2)), generate_synapses()) for name in names[inputs:]]
    return Net(names[:inputs], {f"y{i}": names[-1 - i] for i in range(outputs)}, units)


def run_icarus(net, rows, directory):
    """Return the run time of `vvp` on `rows` and its outputs, or None for both if it is not installed."""
    if not shutil.which("iverilog"):
        return None, None
    net.save(directory / "net.v")
    sizes = {"x": len(net.inputs), "y": len(net.outputs)}
    ports = ", ".join(f"{name}[{bit}]" for name, size in sizes.items() for bit in range(size, 0, -1))
    (directory / "bench.v").write_text(
        _TESTBENCH.format(inputs=sizes["x"], outputs=sizes["y"], steps=len(rows), ports=ports)
    )
    np.savetxt(directory / "inputs.txt", rows, "%d", delimiter="")
    subprocess.run(["iverilog", "-o", "bench.vvp", "bench.v", "net.v"], cwd=directory, check=True)
    run_timing = time_process(["vvp", "-n", "bench.vvp"], repeats=1)
    return run_timing, np.array([list(map(int, line)) for line in (directory / "outputs.txt").read_text().split()])


def benchmark_long_runs(bench):
    net = generate_recurrent_net(bench.random, 1000)
    rows = bench.random.integers(0, 2, (STEP_COUNT, len(net.inputs)), np.uint8)
    peer_timing, expected = run_icarus(net, rows, bench.directory)
    run_timing = time_call(lambda: net.run(rows), repeats=3)
    outputs = np.column_stack(list(run_timing.result.outputs.values()))
    assert expected is None or np.array_equal(outputs, expected)
    note = f"an output changes in {np.mean(outputs[1:] != outputs[:-1]):.0%} of the steps"
    yield Row(f"net.run, 1,000 units, {STEP_COUNT:,} steps", run_timing, "Icarus Verilog", peer_timing, note)
    net.save(bench.directory / "net.json")
    command = harness.build_mplogic_command("run", "net.json", "--random", "--steps", str(STEP_COUNT), "-o", "run.csv")
    yield Row("mplogic run on the same net, to CSV", time_process(command, repeats=3), "Icarus Verilog", peer_timing)
    batch = bench.random.integers(0, 2, (1024, 1000, len(net.inputs)), np.uint8)
    yield Row("net.run, 1,000 units, 1,024 runs of 1,000 steps", time_call(lambda: net.run(batch), repeats=3))


def benchmark_proofs(bench):
    source = generate_recurrent_net(bench.random, 1000)
    source.save(bench.directory / "source.blif")
    compile_timing = time_call(lambda: mplogic.compile("source.blif", model="threshold"), repeats=2, trace_memory=False)
    yield Row(
        "compile a netlist with 1,000 registers", compile_timing, note=f"{len(compile_timing.result.units):,} units"
    )
    compile_timing.result.save(bench.directory / "compiled.blif")
    verify_timing = time_process(
        harness.build_mplogic_command("verify", "source.blif", "compiled.blif"), repeats=2, statuses=(0, 3)
    )
    peer_timing = time_process(harness.build_abc_command("dsec source.blif compiled.blif"), repeats=2)
    yield Row("mplogic verify on the two", verify_timing, "ABC dsec", peer_timing, verify_timing.result.strip())


def benchmark_automata(bench):
    def generate_product():
        return " & ".join(f"{'!' * bench.random.integers(2)}g{gene}" for gene in bench.random.integers(0, 20, 2))

    (bench.directory / "genes.bnet").write_text(
        "".join(f"g{gene}, {generate_product()} | {generate_product()}\n" for gene in range(20))
    )
    yield Row(
        "mplogic dynamics on a network of 20 genes",
        time_process(harness.build_mplogic_command("dynamics", "genes.bnet"), repeats=3),
    )
    rows = [f"r{n},r{2 * n % 499}/{int(n == 0)},r{(2 * n + 1) % 499}/{int(n == 249)}" for n in range(499)]
    (bench.directory / "multiples.csv").write_text("\n".join(["state,0,1", *rows]))
    compile_timing = time_call(
        lambda: mplogic.compile("multiples.csv", construction="minsky", timing="stepped"), repeats=2
    )
    yield Row(
        "Minsky's stepped net for 499 states, proved",
        compile_timing,
        note=f"{len(compile_timing.result.units):,} units",
    )


def run_benchmarks(bench):
    yield from benchmark_automata(bench)
    yield from benchmark_long_runs(bench)
    yield from benchmark_proofs(bench)
    net = generate_recurrent_net(bench.random, 24, inputs=0)
    dynamics_timing = time_call(lambda: mplogic.dynamics(net), repeats=2)
    yield Row(f"dynamics of {len(dynamics_timing.result.bits)} state bits", dynamics_timing)
    net = generate_recurrent_net(bench.random, 1000)
    yield Row("damage, 1,000 units with delays", time_call(lambda: mplogic.damage(net), repeats=2))
