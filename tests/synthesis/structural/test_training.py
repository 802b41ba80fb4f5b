"""Removing hidden units by training."""

import numpy as np
import pytest

import mplogic
from mplogic.synthesis.functional.byte_tables import DONT_CARE, create_input_columns, evaluate_unit
from mplogic.synthesis.indexed_net import IndexedNet, IndexedUnit
from mplogic.synthesis.options import Options
from mplogic.synthesis.structural.training.trainer import Trainer
from mplogic.synthesis.trainability import allows_training, has_trainable_size
from tests.random_netlists import build_spec


def create_minterm_net(table):
    """Return a net with a unit for each row that has a 1, and an OR for each output."""
    input_count = table.shape[1].bit_length() - 1
    rows, columns = np.flatnonzero((table == 1).any(axis=0)), create_input_columns(input_count).astype(int)
    units = [IndexedUnit(tuple(enumerate((2 * columns[:, x] - 1).tolist())), int(columns[:, x].sum())) for x in rows]
    for output in table:
        units.append(IndexedUnit(tuple((input_count + x, 1) for x in np.flatnonzero(output[rows] == 1).tolist()), 1))
    return IndexedNet(input_count, tuple(units), tuple(range(input_count + len(rows), input_count + len(units))))


def evaluate_net(net):
    signals = list(create_input_columns(net.input_count))
    for unit in net.units:
        signals.append(evaluate_unit(unit, signals, 1 << net.input_count))
    return np.array([signals[x] for x in net.outputs])


def train_until_correct(trainer, round_count):
    return any(not trainer.run_round(index / round_count) for index in range(round_count))


@pytest.mark.parametrize("is_layered", [False, True])
@pytest.mark.parametrize("dont_care_fraction", [0, 0.3])
def test_a_trained_net_computes_the_table_within_the_limits(is_layered, dont_care_fraction):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((2, 32)) < dont_care_fraction, DONT_CARE, rng.integers(2, size=(2, 32))).astype("u1")
    net = create_minterm_net(table)
    net = net._replace(outputs=(*net.outputs, 3, net.outputs[0]))
    table = np.vstack([table, create_input_columns(5)[3], table[0]])
    trainer = Trainer(net, table, len(net.units) - 12, is_layered, 63, rng)
    assert train_until_correct(trainer, 400)
    fine = trainer.extract_net()
    trainer.coarsen_weights()
    coarse = trainer.extract_net()
    assert coarse.size[2] < fine.size[2]
    for trained in fine, coarse:
        assert len(trained.units) == 12 < len(net.units)
        assert not (evaluate_net(trained) + table == 1).any()
        assert max(abs(weight) for unit in trained.units for _, weight in unit.terms) <= 63
        assert (trained.depth == 2) == is_layered


def test_an_error_in_any_block_of_a_long_table_is_noticed():
    and_unit = IndexedUnit(tuple((x, 1) for x in range(13)), 13)
    nor_unit = IndexedUnit(tuple((x, -1) for x in range(13)), 0)
    net = IndexedNet(13, (and_unit, nor_unit, IndexedUnit(((13, 1), (14, 1)), 1)), (15,))
    # No single unit tells whether all inputs are equal, yet a constant is wrong on only two rows.
    assert not train_until_correct(Trainer(net, evaluate_net(net), 2, False, 255, np.random.default_rng(0)), 100)


def test_compile_trains_a_random_table():
    table = np.random.default_rng(0).integers(2, size=(4, 128))

    def build_outputs(builder, inputs):
        minterms = [builder.create_and([x ^ row >> bit & 1 for bit, x in enumerate(inputs)]) for row in range(128)]
        return [builder.create_or([minterms[row] for row in np.flatnonzero(output)]) for output in table]

    net = mplogic.compile(build_spec(7, build_outputs), model="threshold")
    assert net.report.verdict
    assert any(entry.name == "training" and entry.units_after < entry.units_before for entry in net.report.passes)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "mp"},
        {"tolerate": 5},
        {"max_fanout": 4},
        {"max_weight": 4},
        {"optimize": "synapses"},
        {"effort": "fast"},
    ],
    ids=str,
)
def test_training_is_not_used_where_dense_units_do_not_fit(options):
    assert allows_training(Options("threshold"), 8, 8)
    assert not allows_training(Options(**{"model": "threshold"} | options), 8, 8)


def test_the_last_unit_of_a_trained_net_must_fit_the_fan_in():
    assert has_trainable_size(8, 2, 20, max_fanin=26) and not has_trainable_size(8, 2, 20, max_fanin=25)
