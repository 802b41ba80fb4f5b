"""The `threshold_cell` model with wide weights and thresholds, as each Yosys elaborates it."""

import itertools
import random

import pytest

import mplogic
from mplogic import Net, Unit
from mplogic.formats.netlists.verilog import yosys


@pytest.mark.parametrize("backend", ["yosys", "pyosys"])
def test_weights_wider_than_32_bits_keep_their_function(tmp_path, monkeypatch, backend):
    if backend == "pyosys":
        pytest.importorskip("pyosys")
        monkeypatch.setattr(yosys, "which", lambda _: None)
    elif not yosys.which("yosys"):
        pytest.skip("yosys is not installed")
    generator = random.Random(0)
    rules = [((2**32, 1, 0), 2), ((2**31, 1, 1), 2), ((2**33 + 1, -(2**32), 1), 2 - 2**32)]
    while len(rules) < 24:
        magnitudes = generator.choices([1, 3, 2**15, 2**31, 2**32, 2**32 + 1, 2**40, 2**59], k=3)
        weights = [magnitude * generator.choice([1, 1, -1]) for magnitude in magnitudes]
        rules.append((weights, sum(generator.sample(weights, generator.randrange(3))) + generator.randrange(3)))
    units = [
        Unit(f"y{index}", threshold, {name: weight for name, weight in zip("abc", weights, strict=True) if weight})
        for index, (weights, threshold) in enumerate(rules)
    ]
    Net([*"abc"], {unit.name: unit.name for unit in units}, units).save(tmp_path / "net.cells.v")
    table = mplogic.truth_table(mplogic.read(tmp_path / "net.cells.v"))
    for unit, (weights, threshold) in zip(units, rules, strict=True):
        sums = [sum(itertools.compress(weights, row)) for row in itertools.product([0, 1], repeat=3)]
        assert table[unit.name].tolist() == [total >= threshold for total in sums], (weights, threshold)
