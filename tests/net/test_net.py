import pickle
from dataclasses import replace

import pytest

from mplogic.base.errors import InputError
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit
from mplogic.synthesis.report import Report
from mplogic.verification.verdict import Verdict

VETO = Synapse("b", inhibits=True)


def make_single_unit_net(unit, **options):
    return Net(["a", "b"], {"y": "u"}, [unit], **options)


@pytest.mark.parametrize(
    ("net", "model"),
    [
        (make_single_unit_net(Unit("u", 2, [Synapse("a", 2.0), VETO])), "mp"),
        (make_single_unit_net(Unit("u", 0, [Synapse("a", -1)])), "threshold"),
        (make_single_unit_net(Unit("u", 0, [Synapse("a", -1), VETO])), "mixed"),
        (make_single_unit_net(Unit("u", 0.5, ["a"])), "real"),
        (make_single_unit_net(Unit("u", 1, ["a"], transfer="sign")), "real"),
        (make_single_unit_net(Unit("u", 1, ["a"]), domain="bipolar"), "real"),
    ],
)
def test_the_model_is_inferred_from_the_units(net, model):
    assert net.model == model


def test_units_may_come_in_any_order():
    net = Net(["a"], {"y": "late"}, [Unit("late", 1, ["early"]), Unit("early", 1, ["a"]), Unit("constant", 0)])
    assert [unit.name for unit in net.ordered_units] == ["early", "late", "constant"]
    assert (net.depth, net.levels["constant"], net(1)) == (2, 0, {"y": 1})


def test_a_learned_net_pickles_hashes_and_copies():
    coding = {"scaling": {"a": Scaling(1, 2)}, "lifting": Lifting("r"), "readouts": [Readout("k", {"yes": "u"})]}
    net = make_single_unit_net(Unit("u", 1, ["r"]), **coding)
    assert net.predict([[0, 0]]).tolist() == ["yes"]
    assert {pickle.loads(pickle.dumps(net)), replace(net)} == {net}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Net("ab", {}, []), "list of names"),
        (lambda: Net(["a"], "a", []), "outputs must map"),
        (lambda: Net(["a"], {}, ["u"]), "not a Unit"),
        (lambda: make_single_unit_net(Unit("u", 1, [("a", 2, 1)])), "not a synapse"),
        (lambda: make_single_unit_net(Unit("u", 1, [Synapse("a", float("nan"))])), "finite"),
        (lambda: make_single_unit_net(Unit("u", 1, [Synapse("a", 10**5000)])), "finite"),
        (lambda: make_single_unit_net(Unit("u", 1, [Synapse("a", delay=-1)])), "at least 0"),
        (lambda: make_single_unit_net(Unit("u", 1, [Synapse("a", delay=10**9)])), "the limit is"),
        (lambda: make_single_unit_net(Unit("u", 1, gain=0)), "above 0"),
        (lambda: make_single_unit_net(Unit("u", 1), period=0), "at least 1"),
        (lambda: make_single_unit_net(Unit("u", 1), scaling={"c": Scaling()}), "not an input"),
        (lambda: make_single_unit_net(Unit("u", 1), lifting=Lifting("a")), "named 'a'"),
        (
            lambda: make_single_unit_net(Unit("u", 1), readouts=[Readout("k", {0: [], 1: []})]),
            "at most one class may have no units",
        ),
    ],
)
def test_a_malformed_net_is_rejected(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_with_report_returns_an_equal_copy():
    net, report = make_single_unit_net(Unit("u", 1, ["a", VETO])), Report(Verdict("proved", "on all 4 rows"))
    reported = net.with_report(report)
    assert (reported.report, net.report) == (report, None)
    assert reported == net and reported(a=1, b=0) == {"y": 1}
    assert pickle.loads(pickle.dumps(reported)).report == report


@pytest.mark.parametrize("synapses", [{"a": 2, "b": -1}, [("a", 2), ("b", -1)], zip("ab", [2, -1], strict=True)])
def test_weights_are_kept_however_they_are_given(synapses):
    assert Net(["a", "b"], ["y"], Unit("y", 2, synapses)).truth_table()["y"].tolist() == [0, 0, 1, 0]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Net({"a", "b"}, {"y": "a"}, []),
        lambda: Net({"a": 1}, {"y": "a"}, []),
        lambda: Net(["a"], ["y"], [Unit("y", 1, {"a": "inhibits"})]),
        lambda: Unit("y", 1, 2),
        lambda: Readout("c", {"apple": {"y": 2}}),
        lambda: Readout("c", ["ay", "by"]),
    ],
)
def test_constructors_reject_ambiguous_arguments(build):
    with pytest.raises(InputError):
        build()
