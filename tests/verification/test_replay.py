"""The compiled replay kernel, tested against truth tables on steps that no synthesis pass would emit."""

import random as chance

import numpy as np
import pytest

from mplogic.jit import kernels
from mplogic.verification.certificate import solver
from mplogic.verification.certificate.replay import create_replay_context, replay_steps
from mplogic.verification.certificate.steps import NO_WINDOW, Steps
from mplogic.verification.certificate.validation import validate_steps

NODES = 40


class Derivation:
    """A list of steps, of which only the accepted ones take effect, and each node's value on every row."""

    def __init__(self, inputs):
        self.inputs = inputs
        self.value = list(np.arange(1 << inputs) >> np.arange(inputs)[:, None] & 1)
        self.step_lists = Steps([], [0], [], [], [], [], [], [0, 0])
        self.context = create_replay_context(NODES + inputs, inputs)
        for node in range(inputs):
            self.append_step(node, [], 0)

    def compute_margin(self, terms, threshold):
        return sum((weight * self.value[source] for source, weight in terms), np.zeros_like(self.value[0])) - threshold

    def is_true(self, node, terms, threshold, linear):
        margin = self.compute_margin(terms, threshold)
        return bool((self.value[node] == (margin + 1 if linear else margin >= 0)).all())

    def append_step(self, node, terms, threshold, linear=False, leaves=None):
        lists = self.step_lists
        lists.source.extend(source for source, _ in terms)
        lists.weight.extend(weight for _, weight in terms)
        window = NO_WINDOW if leaves is None else len(lists.window_data)
        for numbers, number in zip(lists, (node, len(lists.source), threshold, linear, window), strict=False):
            numbers.append(number)
        lists.window_data.extend([] if leaves is None else [len(leaves), len(leaves), *leaves])
        return Steps(*(np.array(numbers, np.int64) for numbers in lists))

    def try_step(self, *step):
        steps = self.append_step(*step)
        validate_steps(steps, 0)
        last, self.context.state.work = len(steps.subject), 0
        return kernels.get_compiled(replay_steps)(steps, self.context, self.inputs, last - 1, last) == last

    def define_node(self, terms, threshold):
        assert self.try_step(len(self.value), terms, threshold)
        self.value.append(1 * (self.compute_margin(terms, threshold) >= 0))

    def get_equation(self, node):
        step, lists = self.context.definition[node], self.step_lists
        span = slice(lists.start[step], lists.start[step + 1])
        return list(zip(lists.source[span], lists.weight[span], strict=True)), lists.threshold[step]


def generate_inequality(random, nodes, max_fanin=6):
    """Return random terms and a threshold. The terms may repeat a source and have weights of 0."""
    terms = [(random.randrange(nodes), random.randint(-3, 3)) for _ in range(random.randint(0, max_fanin))]
    return terms, sum(weight for _, weight in terms) // 2 + random.randint(0, 1)


def generate_derivation(random, inputs, gates):
    derivation = Derivation(inputs)
    for _ in range(gates):
        derivation.define_node(*generate_inequality(random, len(derivation.value)))
    return derivation


def generate_claim(random, derivation, sources):
    """Return a claim about a random node, over the first `sources` nodes, that is often true."""
    node = random.randrange(derivation.inputs, len(derivation.value))
    sources = sources or node
    terms, threshold = derivation.get_equation(node)
    kind = random.randrange(4)
    if kind == 0:
        terms, threshold = generate_inequality(random, sources, 3)
    elif kind == 1:
        terms, threshold = [(random.randrange(sources), 1)], 1
    elif kind == 2:
        terms = [(source, 2 * weight) for source, weight in terms[:5]] + generate_inequality(random, sources, 1)[0]
        threshold = 2 * threshold - random.randint(0, 2)
    else:
        terms = [(random.randrange(sources) if random.random() < 0.2 else x, weight) for x, weight in terms]
    return node, terms, threshold, random.random() < 0.2


@pytest.fixture(params=["", "checked"])
def kernel_mode(request, monkeypatch):
    """Run with normal kernels, and with kernels that check every index and overflow."""
    monkeypatch.setenv("MPLOGIC_KERNELS", request.param)


@pytest.mark.parametrize("seed", range(20))
def test_the_solver_accepts_exactly_the_true_steps(seed):
    random, verdicts = chance.Random(seed), set()
    derivation = generate_derivation(random, random.randint(3, 10), 30)
    for _ in range(100):
        claim = generate_claim(random, derivation, sources=None)
        verdicts.add(is_true := derivation.is_true(*claim))
        assert derivation.try_step(*claim) == is_true
    assert verdicts == {False, True}


@pytest.mark.parametrize("seed", range(10))
def test_the_solver_shows_an_input_on_which_a_false_step_fails(seed):
    random = chance.Random(seed)
    derivation = generate_derivation(random, 6, 20)
    for _ in range(20):
        node, terms, threshold, _ = generate_claim(random, derivation, sources=None)
        steps, solver_state, definition = (
            derivation.append_step(node, terms, threshold),
            derivation.context.solver,
            derivation.context.definition,
        )
        answer = solver.decide_claim(
            steps, definition, 6, solver_state, definition[node], len(steps.subject) - 1, 10_000
        )
        assert answer == (solver.HOLDS if derivation.is_true(node, terms, threshold, False) else solver.FAILS)
        if answer == solver.FAILS:
            bits = {
                x: solver_state.value[solver_state.variable[x]]
                for x in range(6)
                if solver_state.stamp[x] == solver_state.state.stamp
            }
            row = sum(1 << x for x, bit in bits.items() if bit == 1)
            assert (derivation.compute_margin(terms, threshold)[row] >= 0) != derivation.value[node][row]


@pytest.mark.parametrize("seed", range(15))
def test_no_false_step_passes_though_equations_read_themselves_and_each_other(kernel_mode, seed):
    random, passed = chance.Random(seed), 0
    derivation = generate_derivation(random, random.randint(2, 7), 25)
    nodes = len(derivation.value)
    for _ in range(200):
        claim = generate_claim(random, derivation, nodes)
        width = random.choice([0, 2, 5, 14, 15, 20])
        leaves = random.choice([None, range(derivation.inputs), random.choices(range(nodes), k=width)])
        accepted = derivation.try_step(*claim, leaves)
        assert derivation.is_true(*claim) or not accepted
        passed += accepted
        derivation.context.state.window = -1
    assert passed > 5


def test_a_node_that_is_said_to_equal_itself_keeps_its_function(kernel_mode):
    derivation = Derivation(2)
    derivation.define_node([(0, 1), (1, 1)], 2)
    assert derivation.try_step(2, [(2, 1)], 1, False, None)
    for leaves in None, [], [0, 1], [2], [0, 1, 2] * 5:
        assert not derivation.try_step(2, [(0, 1), (1, 1)], 1, False, leaves)
        assert not derivation.try_step(2, [(2, -1)], 0, False, leaves)


@pytest.mark.parametrize("weight", [1 << 29, (1 << 30) - 3, 1 << 31, 1 << 32, 1 << 57])
@pytest.mark.parametrize("leaves", [None, [0, 1], [0, 1] * 8])
def test_large_weights_do_not_overflow(kernel_mode, weight, leaves):
    derivation = Derivation(2)
    derivation.define_node([(0, 1), (1, weight)], 1)
    assert not derivation.try_step(2, [(0, 1)], 1, False, leaves)
    assert not derivation.try_step(2, [(0, 1), (1, -weight)], 1, False, leaves)


def test_a_constant_may_have_a_very_large_threshold():
    derivation = Derivation(1)
    derivation.define_node([], 1 << 29)
    derivation.define_node([(0, 1), (1, -8)], 1)
    assert derivation.try_step(2, [(0, 1)], 1, False, [])
