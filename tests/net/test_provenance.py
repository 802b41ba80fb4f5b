import json
from dataclasses import replace

import pytest

import mplogic


def test_a_saved_net_records_what_reproduces_it(tmp_path):
    net = mplogic.compile("a ^ b", model="threshold", max_fanin=2, optimize="none", seed=5, jobs=1)
    net.save(tmp_path / "net.json")
    version, options, seed = mplogic.load(tmp_path / "net.json").provenance
    assert (version, seed, options["max_fanin"]) == (mplogic.__version__, 5, 2) and "jobs" not in options
    assert mplogic.compile("a ^ b", seed=seed, **options) == net


def test_the_provenance_survives_a_copy_of_the_file_but_no_change_of_the_net(tmp_path):
    mplogic.compile("a & b", optimize="none", time_limit=float("inf")).save(tmp_path / "first.json")
    net = mplogic.load(tmp_path / "first.json")
    net.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_text() == (tmp_path / "first.json").read_text()
    assert replace(net, latency=1).provenance is None


@pytest.mark.parametrize("provenance", [[], {"version": "1"}, {"version": 1, "options": {}, "seed": 0}])
def test_an_invalid_provenance_is_rejected(provenance, tmp_path):
    document = {"format": "mplogic-net", "version": 1, "inputs": ["a"], "outputs": {"y": "a"}, "units": []}
    (tmp_path / "net.json").write_text(json.dumps(document | {"provenance": provenance}))
    with pytest.raises(mplogic.InputError, match="provenance"):
        mplogic.load(tmp_path / "net.json")
