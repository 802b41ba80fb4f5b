"""The keys of each command's `--json` output, as string literals, so that renaming a field cannot change them."""

import json
import shlex

import pytest

XOR = "'y = a ^ b'"
TOGGLE = "'q(t) = q(t-1) ^ a(t)'"
SIZE_KEYS = "units synapses depth weights max_weight max_fanin max_fanout tolerance latency period"
COMPILE_KEYS = f"{SIZE_KEYS} minimal verdict provenance reading notes files net"
LEARN_KEYS = f"{SIZE_KEYS} samples notes files errors"
STEP_KEYS = "epoch sample wanted sum-T output error change 'T change' 'new weights' T"

EXPECTED_KEYS = {
    f"compile {XOR}": {
        "": COMPILE_KEYS,
        "verdict": "status method notes",
        "net": "format version inputs outputs provenance units",
        "provenance": "version options seed",
    },
    f"compile {XOR} --explain": {"": f"{COMPILE_KEYS} reasons"},
    "compile 'y = a & b' --cells majority": {"": f"{COMPILE_KEYS} area"},
    f"explore {XOR}": {"0": f"{SIZE_KEYS} net options proved", "0/options": "optimize"},
    f"table {XOR}": {"": "inputs outputs rows"},
    f"table {XOR} --explain": {"0": "inputs units outputs", "0/units/y": "E I T outcome"},
    f"table {XOR} --karnaugh": {"0": "output row_inputs column_inputs rows columns cells"},
    f"table {TOGGLE}": {"": "inputs outputs bits start columns rows"},
    f"verify {XOR} 'y = b ^ a'": {"": "status method notes"},
    f"verify {XOR} and.net": {"": "status method counterexample left right notes"},
    f"grade {XOR} and.net": {
        "0": "file verdict wrong_rows units fewest note late rows",
        "0/rows/0": "inputs got wanted",
    },
    "draw and.net -o net.svg": {"": "files units"},
    f"draw {TOGGLE} --states -o states.svg": {"": "files states"},
    "plot and.net -o plot.svg": {"": "files"},
    f"run {TOGGLE} --set a=011": {"": "steps inputs units outputs"},
    "run toggle.kiss2 --steps 2 --random": {"": "steps inputs units outputs states"},
    f"dynamics {TOGGLE} --set a=1": {
        "": "bits inputs start equilibrium_count cycle_count complete attractors",
        "attractors/0": "states length basin holds_start",
    },
    "damage and.net --vary 10": {
        "": "method stuck varied",
        "stuck/y": "off on",
        "varied/0": "percent mean worst flawless",
    },
    "learn 'y = a & b' --rule perceptron": {"": f"{LEARN_KEYS} wrong"},
    "learn 'y = a & b' --rule perceptron --history": {"": f"{LEARN_KEYS} wrong steps recoding", "steps/0": STEP_KEYS},
    "learn line.csv --rule adaline": {"": f"{LEARN_KEYS} rms_error"},
    "predict and.net rows.csv": {"": "y"},
}
"""Maps each command line to {slash-separated path of a JSON object: its keys, in shell syntax}."""


@pytest.mark.parametrize("command", EXPECTED_KEYS)
def test_json_output_keys(command, cli, tmp_path):
    (tmp_path / "and.net").write_text("y fires when a + b >= 2\n")
    (tmp_path / "rows.csv").write_text("a,b\n0,1\n1,1\n")
    (tmp_path / "line.csv").write_text("x,y\n0,0.25\n1,1.75\n2,3.25\n3,4.75\n")
    (tmp_path / "toggle.kiss2").write_text(".i 1\n.o 1\n0 off off 0\n1 off on 1\n0 on on 1\n1 on off 0\n")
    _, output, error_output = cli(*shlex.split(command), "--json")
    assert output, error_output
    for path, expected_keys in EXPECTED_KEYS[command].items():
        entry = json.loads(output)
        for component in filter(None, path.split("/")):
            entry = entry[int(component) if isinstance(entry, list) else component]
        assert set(entry) == set(shlex.split(expected_keys)), path
