"""The flows of the search loop, recombination, and multiplexer networks."""

from dataclasses import replace

import numpy as np
import pytest

import mplogic
from mplogic.base.deadline import Deadline
from mplogic.formats.native.proof import get_proof
from mplogic.formats.netlists.cell_library import load_library
from mplogic.synthesis.constraints import is_legal_net
from mplogic.synthesis.efforts import Budget
from mplogic.synthesis.final_check import build_verified_net
from mplogic.synthesis.initial_graphs import InitialGraph
from mplogic.synthesis.options import Options
from mplogic.synthesis.structural import optimizer
from mplogic.synthesis.structural.passes.drivers import map_to_units
from mplogic.synthesis.structural.search.flows import FLOWS, TRAINING_FLOW
from mplogic.synthesis.structural.search.loop import Lanes
from mplogic.synthesis.structural.search.recombination import recombine_networks
from mplogic.verification.certificate import checker
from mplogic.verification.proof_replay import verify_by_proof
from tests.random_netlists import build_spec, create_table_network


def create_job(**options):
    return optimizer.OptimizationJob(Options(**options), np.zeros((0, 1), np.int64), True, Deadline(), [], True)


def map_text(text):
    spec = mplogic.read(text, inputs=list("abcdefgh"))
    rewriter = optimizer._create_gate_rewriter(InitialGraph(spec.logic), create_job(model="threshold", max_fanin=2))
    map_to_units(rewriter)
    return rewriter


def test_recombination_takes_the_smaller_region_of_each_network():
    first = map_text("y = a & (b | c | d); z = e & f | e & g | e & h")
    second = map_text("y = a & b | a & c | a & d; z = e & (f | g | h)")
    assert min(first.unit_count, second.unit_count) > 6
    merged = recombine_networks(first, second)
    assert merged.unit_count == 6 and merged.proof and not merged.proof_errors
    assert recombine_networks(merged, second) is merged


def test_recombination_takes_nothing_from_a_donor_with_another_function():
    base, donor = map_text("y = a & b | a & c | a & d"), map_text("y = a & (b | c | e)")
    assert donor.unit_count < base.unit_count == recombine_networks(base, donor).unit_count


@pytest.mark.parametrize(
    "options",
    [
        {"model": "threshold"},
        {"model": "mp"},
        {"model": "threshold", "cells": load_library("majority", None)},
        {"model": "threshold", "max_fanin": 4, "max_depth": 12},
        {"model": "mp", "optimize": "synapses", "tolerate": 10},
        {"model": "threshold", "optimize": "weights"},
        {"model": "threshold", "optimize": "depth"},
    ],
    ids=lambda options: "-".join(map(str, options)),
)
def test_every_flow_keeps_the_proof_and_the_limits_and_the_loop_gains(options):
    spec, job = create_table_network(5), create_job(**options)
    search = optimizer.create_search(job)
    optimizer.add_best_graphs(search, [InitialGraph(spec.logic)], create_job(**options, effort="fast"), None)
    costs = [search.compute_cost(search.best)]
    budget = Budget(0, 1e9, max_work=2e8, flow_work_per_sqrt_node=2e6)
    search.run_flows(FLOWS, budget, Lanes(3), job.deadline, lambda: costs.append(search.compute_cost(search.best)))
    assert len(costs) > 1 and all(runs for flow, runs in search._runs.items() if flow is not TRAINING_FLOW)
    result = optimizer.finish_search(search, job)
    net = result.net.to_net(spec.inputs, spec.outputs)
    assert not job.proof_errors and result.proof.check_net(net, result.proof_nodes, job.options.model == "mp")
    assert is_legal_net(result.net, replace(job.options, cells=None))
    assert mplogic.verify(spec, net)


def build_rotator(stage_count):
    """Return a rotator in which each output is a sum of products of its own."""

    def build_outputs(builder, inputs):
        controls, data = inputs[:stage_count], inputs[stage_count:]
        selects = [
            builder.create_and([control ^ (amount >> bit & 1 == 0) for bit, control in enumerate(controls)])
            for amount in range(len(data))
        ]
        return [
            builder.create_or([builder.create_and([x, data[index - amount]]) for amount, x in enumerate(selects)])
            for index in range(len(data))
        ]

    return build_spec(stage_count + (1 << stage_count), build_outputs)


@pytest.mark.parametrize(("options", "max_units"), [({}, 6 * 32 + 8), ({"cells": "majority"}, 12 * 32)])
def test_a_flat_rotator_becomes_a_logarithmic_one(options, max_units):
    spec = build_rotator(5)
    net = mplogic.compile(spec, model="threshold", **options)
    assert len(net.units) <= max_units
    assert verify_by_proof(spec, net, get_proof(net), None, "normal", Deadline())


def build_maximum_tree(width):
    """Return the maximum of four words, as three comparators and three multiplexers."""

    def build_outputs(builder, inputs):
        def build_maximum(first, second):
            is_greater = 0
            for a, b in zip(first, second, strict=True):
                is_greater = builder.create_ite(builder.create_xor([a, b]), a, is_greater)
            return [builder.create_ite(is_greater, a, b) for a, b in zip(first, second, strict=True)]

        a, b, c, d = (inputs[index::4] for index in range(4))
        return build_maximum(build_maximum(a, b), build_maximum(c, d))

    return build_spec(4 * width, build_outputs)


def test_a_tree_of_maxima_becomes_one_selection():
    spec = build_maximum_tree(32)
    net = mplogic.compile(spec, model="threshold")
    assert len(net.units) < 5.5 * 32  # three stages of multiplexers take six units for each bit
    assert verify_by_proof(spec, net, get_proof(net), None, "normal", Deadline())


def test_a_long_derivation_is_checked_but_not_kept(monkeypatch):
    monkeypatch.setattr(checker, "MAX_RETAINED_REWRITES", 0)
    spec, job = create_table_network(5), create_job(model="threshold", effort="fast")
    search = optimizer.create_search(job)
    optimizer.add_best_graphs(search, [InitialGraph(spec.logic)], job, None)
    budget = Budget(0, 1e9, max_work=1e8, flow_work_per_sqrt_node=2e6)
    search.run_flows(FLOWS, budget, Lanes(), job.deadline, lambda: None)
    report = build_verified_net(spec, optimizer.finish_search(search, job), job.options, False).report
    assert "rewrites" in report.verdict.method and report.is_derivation_discarded and report.derivation is None
