from collections import Counter

import numpy as np
import pytest

from mplogic.synthesis.functional.four_inputs.enumeration import ROUNDS, generate_table_lines
from mplogic.synthesis.functional.four_inputs.lookup import get_minimal_net, get_table_path
from mplogic.synthesis.indexed_net import IndexedUnit
from mplogic.synthesis.options import Options

MODELS = ["mp", "threshold"]
ALL_TABLES = (np.arange(1 << 16)[:, None] >> np.arange(16) & 1).astype(np.uint8)
WIRES = {0xFF00, 0xF0F0, 0xCCCC, 0xAAAA}


@pytest.fixture(scope="module")
def nets():
    return {model: [get_minimal_net(table, model) for table in ALL_TABLES] for model in MODELS}


@pytest.mark.parametrize(
    ("model", "counts"),
    [("threshold", {1: 1878, 2: 50284, 3: 13370}), ("mp", {1: 261, 2: 7158, 3: 46156, 4: 11957})],
)
def test_all_functions_take_the_known_numbers_of_units(nets, model, counts):
    assert Counter(len(net.units) for function, net in enumerate(nets[model]) if function not in WIRES) == counts


@pytest.mark.parametrize("model", MODELS)
def test_every_net_gives_its_function(nets, model):
    weights, thresholds = np.zeros((1 << 16, 4, 8), np.int16), np.zeros((1 << 16, 4), np.int16)
    for function, net in enumerate(nets[model]):
        for index, (terms, thresholds[function, index], vetoes) in enumerate(net.units):
            for x, weight in (*terms, *((x, -999) for x in vetoes)):
                weights[function, index, x] = weight
    signals = np.zeros((1 << 16, 8, 16), np.int16)
    signals[:, :4] = np.arange(16) >> np.arange(3, -1, -1)[:, None] & 1
    for index in range(4):
        signals[:, 4 + index] = np.einsum("fs,fsr->fr", weights[:, index], signals) >= thresholds[:, index, None]
    assert (signals[np.arange(1 << 16), [net.outputs[0] for net in nets[model]]] == ALL_TABLES).all()
    assert set(np.unique(weights[weights < 0])) == {-999} if model == "mp" else weights.min() > -999


@pytest.mark.parametrize("model", MODELS)
def test_dont_cares_get_the_best_completion(nets, model, assert_implements):
    rng = np.random.default_rng(1)
    for _ in range(40):
        table = rng.choice(np.array([0, 1, 2], np.uint8), 16, p=[0.35, 0.35, 0.3])
        completions = np.flatnonzero(((table == ALL_TABLES) | (table == 2)).all(axis=1))
        net = get_minimal_net(table, model)
        assert_implements(net, table, Options(model))
        assert net.size == min(nets[model][function].size for function in completions)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("inputs", range(4))
def test_functions_of_fewer_inputs_are_looked_up(model, inputs, assert_implements):
    for table in ALL_TABLES[: 1 << (1 << inputs), : 1 << inputs]:
        assert_implements(get_minimal_net(table, model), table, Options(model))


def test_the_textbook_gates_are_the_textbook_units(synthesize):
    assert synthesize([0, 0, 0, 1]).net.units == (IndexedUnit(((0, 1), (1, 1)), 2),)
    assert synthesize([0, 1, 1, 1]).net.units == (IndexedUnit(((0, 1), (1, 1)), 1),)
    assert synthesize([1, 0]).net.units == (IndexedUnit((), 0, (0,)),)


@pytest.mark.parametrize("model", MODELS)
def test_the_script_writes_the_table(model):
    """The last round is omitted, since it takes minutes."""
    lines = generate_table_lines(model, ROUNDS[model][:-1])
    stored_lines = get_table_path(model).read_text().splitlines()
    assert lines == stored_lines[: len(lines)]
    assert len(stored_lines[len(lines)].split()) == 1 + len(ROUNDS[model])
