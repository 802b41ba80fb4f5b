"""The .proof file, and the commands that write and read it."""

import json
import random
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import mplogic
from mplogic import api
from mplogic.base import limits
from mplogic.base.errors import InputError, LimitError
from mplogic.formats.native.proof import deserialize_proof, get_proof, serialize_proof
from mplogic.formats.registry import serialize_net
from mplogic.verification.certificate.linear_forms import Delay
from mplogic.verification.certificate.saved_proof import SavedProof
from mplogic.verification.verdict import Verdict

HEADER = b"mplogic proof 1\n"
SUMS_VERILOG = """module sums (input [5:0] a, input [5:0] b, input [5:0] c, output [7:0] s, output less);
  assign s = a + b + c;
  assign less = (a ^ c) < b;
endmodule
"""


@pytest.fixture(scope="module")
def xor_proof():
    return serialize_net(mplogic.compile("a ^ b"), ".proof")


def parse_as_documented(data):
    """Parse a proof file using only the description in docs/proofs.md."""
    assert data.startswith(HEADER)
    line, _, array_bytes = zlib.decompress(data[len(HEADER) :]).partition(b"\n")

    def resolve_arrays(value):
        nonlocal array_bytes
        if isinstance(value, dict) and "count" in value:
            size = value["count"] * value["bytes"]
            numbers, array_bytes = np.frombuffer(array_bytes[:size], f"<i{value['bytes']}"), array_bytes[size:]
            return numbers.tolist()
        if isinstance(value, dict):
            return {key: resolve_arrays(part) for key, part in value.items()}
        return [*map(resolve_arrays, value)] if isinstance(value, list) else value

    return resolve_arrays(json.loads(line))


def test_the_file_has_its_documented_semantics(tmp_path):
    """Simulate every node on random rows, from the source to the units."""
    (tmp_path / "sums.v").write_text(SUMS_VERILOG)
    source = mplogic.read(tmp_path / "sums.v")
    net = mplogic.compile(source, model="threshold", effort="fast")
    proof, rows = parse_as_documented(serialize_net(net, ".proof")), np.random.default_rng(0).integers(0, 2, (200, 18))
    port_count, values = 18 + 9, dict(enumerate(rows.T))

    def parse_inequalities(steps):
        terms = zip(steps["source"], steps["weight"], strict=True)
        return [
            ([next(terms) for _ in range(size)], t) for size, t in zip(steps["size"], steps["threshold"], strict=True)
        ]

    def evaluate_inequality(terms, threshold):
        return 1 * (sum((weight * values[x] for x, weight in terms), np.zeros(200, int)) >= threshold)

    pending = dict(enumerate(parse_inequalities(proof["premise"]), 18))
    while pending:
        for node in [node for node, (terms, _) in pending.items() if all(x in values for x, _ in terms)]:
            values[node] = evaluate_inequality(*pending.pop(node))
    assert np.array_equal([values[port] for port in range(18, port_count)], net.evaluate(rows).T)
    *segments, last_segment = proof["chapters"]
    for segment in segments:
        for node, inequality in zip(segment["steps"]["subject"], parse_inequalities(segment["steps"]), strict=True):
            assert (values.setdefault(node, evaluate_inequality(*inequality)) == evaluate_inequality(*inequality)).all()
        for identity in segment.get("identities", ()):
            for old, new in zip(identity["old"], identity["new"], strict=True):
                assert (values[old >> 1] ^ old & 1 == values[new >> 1] ^ new & 1).all()
        if "kept" in segment:
            values = dict(enumerate(values[node] for node in [*range(port_count), *segment["kept"]]))
    values, restated = {node: values[node] for node in range(port_count)}, parse_inequalities(last_segment["equations"])
    for node, inequality in enumerate(restated[9:], port_count):
        values[node] = evaluate_inequality(*inequality)
    assert all(
        (values[port] == evaluate_inequality(*inequality)).all() for port, inequality in enumerate(restated[:9], 18)
    )
    every_unit = replace(net, outputs=[unit.name for unit in net.units])
    assert segments and (proof["inputs"], proof["outputs"]) == ([*net.inputs], [*net.outputs])
    assert np.array_equal([values[node] for node in proof["units"]], every_unit.evaluate(rows).T)


def test_a_truncated_or_corrupted_file_is_rejected(xor_proof):
    for offset in range(len(xor_proof)):
        for data in (
            xor_proof[:offset],
            xor_proof[:offset] + bytes([xor_proof[offset] ^ 0xFF]) + xor_proof[offset + 1 :],
        ):
            with pytest.raises(InputError, match="proof"):
                deserialize_proof(data)


def test_corruption_with_a_valid_checksum_gives_an_error_or_a_correct_verdict(xor_proof, tmp_path):
    content, generator = zlib.decompress(xor_proof[len(HEADER) :]), random.Random(0)
    different_net, verdict_count = mplogic.compile("a | b"), 0
    for _ in range(400):
        offset = generator.choice([generator.randrange(len(content)), -generator.randint(2, 30)])
        piece = generator.choice([b"", b"-", b"1", b"9" * 30, b"[", b"null", b"1.5", b"\0", b"\1", b"\3", b"\xff"])
        (tmp_path / "p.proof").write_bytes(HEADER + zlib.compress(content[:offset] + piece + content[offset + 1 :]))
        try:
            assert mplogic.verify(different_net, "a ^ b", proof=tmp_path / "p.proof").status == "different"
            verdict_count += 1
        except InputError as error:
            assert "p.proof: the proof is damaged" in str(error)
    assert verdict_count > 40


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not a .proof file"),
        (b"mplogic proof 2\n", "version"),
        (b"mplogic proof 1\r\n", "as text"),
        (HEADER + zlib.compress(b"{}\n") + b"\n", "follows its end"),
        (HEADER + zlib.compress(b"{}\n"), "should have the keys inputs"),
        (HEADER + zlib.compress(b"[" * 100_000 + b"\n"), "JSON"),
        (HEADER + zlib.compress(b'{"count": 1000000000000, "bytes": 8}\n'), "impossible size"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_a_malformed_file_is_rejected_with_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        deserialize_proof(data)


def test_decompression_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    with pytest.raises(LimitError, match="10,001 bytes or more"):
        deserialize_proof(HEADER + zlib.compress(bytes(1_000_000)))


def pad_premise(premise, node_count):
    padding = np.zeros(node_count, np.int8)
    return premise._replace(size=np.append(premise.size, padding), threshold=np.append(premise.threshold, padding))


@pytest.mark.parametrize("field", ["premise", "units", "inputs"])
def test_a_proof_that_decompresses_past_the_expansion_limit_is_rejected(cli, field):
    saved = get_proof(mplogic.compile("a ^ b"))
    padded = {
        "premise": pad_premise(saved.premise, 3_000_000),
        "units": np.resize(saved.units, 6_000_000),
        "inputs": ["a"] * 1_000_000,
    }
    Path("padded.proof").write_bytes(serialize_proof(saved._replace(**{field: padded[field]})))
    status, _, err = cli("verify", "a ^ b", "a ^ b", "--proof", "padded.proof")
    assert status == 2 and "padded.proof" in err and "bytes or more unpacked from a proof" in err


def test_unused_nodes_within_the_limit_do_not_change_the_verdict(tmp_path):
    net = mplogic.compile("a ^ b")
    saved = get_proof(net)
    (tmp_path / "padded.proof").write_bytes(
        serialize_proof(saved._replace(premise=pad_premise(saved.premise, 500_000)))
    )
    assert mplogic.verify(net, "a ^ b", proof=tmp_path / "padded.proof").status == "proved"


def test_the_expansion_limit_grows_with_the_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PROOF_BASE_BYTES", 0)
    inputs = [f"{'x' * 5000}{index}" for index in range(4)]
    net = mplogic.Net(inputs, {"y": "y"}, [mplogic.Unit("y", 2, inputs)])
    data = serialize_proof(SavedProof.from_net(net))
    with pytest.raises(LimitError):
        deserialize_proof(data, extra_bytes=0)
    (tmp_path / "net.proof").write_bytes(data)
    assert mplogic.verify(net, net, proof=tmp_path / "net.proof").status == "proved"


def test_a_proof_may_not_declare_far_more_registers_than_its_sources_have(tmp_path):
    net = mplogic.compile("a ^ b")
    saved = get_proof(net)
    ones, zeros = np.ones(151, np.int8), np.zeros(151, np.int8)
    premise = saved.premise._replace(size=ones, threshold=ones, source=zeros, weight=ones)
    saved = saved._replace(premise=premise, units=zeros[:0], delays=[Delay(100_000, 0)] * 150)
    (tmp_path / "delays.proof").write_bytes(serialize_proof(saved))
    verdict = mplogic.verify(net, "a ^ b", proof=tmp_path / "delays.proof")
    assert verdict.status == "undecided" and "15,000,000 registers" in verdict.method


def test_a_loaded_net_has_no_proof_to_save(tmp_path):
    mplogic.compile("a ^ b").save(tmp_path / "net.json")
    with pytest.raises(InputError, match="just been compiled"):
        mplogic.load(tmp_path / "net.json").save(tmp_path / "net.proof")
    assert not (tmp_path / "net.proof").exists()


def test_the_commands_write_and_check_a_proof(cli):
    assert cli("compile", "a ^ b", "-o", "net.json", "-o", "net.proof")[0] == 0
    assert cli("compile", "(a | b) & ~(a & b)", "--optimize", "none", "-o", "other.json")[0] == 0
    assert cli("verify", "net.json", "a ^ b", "--proof", "net.proof")[0] == 0
    status, _, err = cli("verify", "net.json", "a | b", "--proof", "net.proof")
    assert status == 1 and "the proof does not apply" in err
    status, out, _ = cli("verify", "other.json", "a ^ b", "--proof", "net.proof")
    assert status == 3 and "the proof does not apply: it ends in another net" in out
    for proof in "net.json", "missing.proof":
        status, _, err = cli("verify", "net.json", "a ^ b", "--proof", proof)
        assert status == 2 and f"error: {proof}" in err


def test_no_proof_is_written_for_a_net_that_is_not_proved(cli, monkeypatch):
    net = mplogic.compile("a ^ b")
    net = net.with_report(replace(net.report, verdict=Verdict("undecided", "when time ran out")))
    monkeypatch.setattr(api, "compile", lambda *_, **__: net)
    status, _, err = cli("compile", "a ^ b", "-o", "net.proof", "-o", "net.json")
    assert status == 3 and "net.proof was not written" in err
    assert [path.name for path in Path().iterdir()] == ["net.json"]
