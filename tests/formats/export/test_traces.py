import csv

import numpy as np
import pytest

import mplogic
from mplogic import Net, Synapse, Unit
from mplogic.formats.export import traces


def read_vcd(path, step_count):
    """Return each variable's value at each step, as parsed by pyvcd."""
    reader = pytest.importorskip("vcd.reader")
    names, values, time, scope = {}, {}, 0, None
    with open(path, "rb") as file:
        for token in reader.tokenize(file):
            if token.kind is reader.TokenKind.SCOPE:
                scope = token.scope.ident
            elif token.kind is reader.TokenKind.VAR:
                names[token.var.id_code] = f"{scope}.{token.var.ref_str}"
            elif token.kind is reader.TokenKind.CHANGE_TIME:
                time = token.time_change
            elif token.kind in (reader.TokenKind.CHANGE_SCALAR, reader.TokenKind.CHANGE_REAL):
                row = values.setdefault(names[token.data.id_code], [None] * step_count)
                row[time:] = [float(token.data.value)] * (step_count - time)
    assert time == step_count
    return values


def test_pyvcd_reads_back_every_value(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "_BLOCK_VALUES", 100)
    inputs = np.random.default_rng(0).integers(0, 2, (20, 50, 2))
    run = mplogic.run("q(t) = (set(t-1) | q(t-1)) & ~reset(t-1)", inputs)
    run.save(tmp_path / "run.vcd")
    expected = {f"run{index}.{name}": values[index].tolist() for index in range(20) for name, values in run.signals}
    assert read_vcd(tmp_path / "run.vcd", 50) == expected


def test_special_names_and_real_values_are_written(tmp_path):
    half = Unit("h", 0, [Synapse("a b", 0.5, delay=1)], transfer="linear")
    run = Net(["a b", "a_b", "输入", "x[3]"], {'$end,"': "h"}, [half]).run(
        [[1, 0, 1, 0], [0.25, 1, 1, 0], [0, 0, 0, 0]]
    )
    run.save(tmp_path / "run.vcd")
    assert list(read_vcd(tmp_path / "run.vcd", 3).values()) == [values.tolist() for _, values in run.signals]
    run.save(tmp_path / "run.csv")
    rows = list(csv.reader((tmp_path / "run.csv").read_text("utf-8").splitlines()))
    assert rows[0] == ["t", "a b", "a_b", "输入", "x[3]", '$end,"'] and rows[2] == ["1", "0.25", "1", "1", "0", "0.5"]


def test_batched_runs_are_numbered_in_the_csv():
    lines = "\n".join(traces.format_csv_lines(mplogic.run("y(t) = x(t-1)", {"x": ["10", "01"]})))
    assert lines == "run,t,x,y\n0,0,1,0\n0,1,0,1\n1,0,0,0\n1,1,1,0"
