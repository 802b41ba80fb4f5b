"""The Python half of the playground, run natively."""

import base64
import importlib
import io
import json
import shlex
import signal

import openpyxl
import pytest

import mplogic
from playground.build import BuildError, build_site
from playground.engine.cancellation import CANCELLATION_SIGNAL, allow_cancellation
from playground.engine.requests import handle_request

XOR_NET = "h fires when a + b >= 2\ny fires when a + b >= 1, unless h"
LARGE_SOURCE = "y = " + " ^ ".join(f"(x{i} & x{i + 1} | x{i + 2})" for i in range(20))


def send_request(kind, **arguments):
    return json.loads(handle_request(json.dumps({"kind": kind, **arguments})))


def compile_text(source, **options):
    return send_request("compile", source=source, options=options)


def compare_texts(source, answer, **arguments):
    return send_request("compare", source=source, options={}, answer=answer, **arguments)


@pytest.mark.parametrize(
    "source",
    [
        "a xor b",
        "y = a &\n~b |\n~a & b",
        "# a comment\ninputs a, b\ny = a ^ b",
        "a b | y\n0 0 | 0\n0 1 | 1\n1 0 | 1\n1 1 | 0",
        "a\tb\ty\r\nF\tF\tF\r\nF\tT\tT\r\nT\tF\tT\r\nT\tT\tF\r\n",
        "| a | b | y |\n|---|---|---|\n| 0 | 0 | 0 |\n| 0 | 1 | 1 |\n| 1 | 0 | 1 |\n| 1 | 1 | 0 |",
        ".i 2\n.o 1\n.ilb a b\n.ob y\n01 1\n10 1\n.e",
        ".model m\n.inputs a b\n.outputs y\n.names a b y\n01 1\n10 1\n.end",
        XOR_NET,
    ],
)
def test_the_format_of_a_text_is_detected(source, tmp_path):
    (path := tmp_path / "net.json").write_text(compile_text(source)["diagram"]["net"])
    assert mplogic.verify(path, "a ^ b")


def test_a_text_is_never_a_file_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "xy").write_text("p & q & r")
    assert "p & q" not in "".join(compile_text("xy")["reading"])


@pytest.mark.parametrize(
    ("source", "line", "column"), [("a & & b", 1, 5), ("p = a\nq = b |", 2, 7), ("a,b,y\n0,0,0\n0,1,7\n1,0,1", 3, None)]
)
def test_an_error_has_its_field_and_location(source, line, column):
    error = compile_text(source)["error"]
    assert (error["field"], error["line"]) == ("source", line)
    assert column in (None, error["column"])
    assert compare_texts("a", source)["error"] == error | {"field": "answer"}


def test_options_are_validated_as_flags_and_others_are_ignored():
    assert "--max-fanin" in compile_text("a & b", **{"max-fanin": "two"})["error"]["message"]
    assert "diagram" in compile_text("a & b", cells="missing.genlib")


def test_a_net_is_compiled_only_on_request():
    source = "h fires when a >= 1\ny fires when h + b >= 2"
    assert compile_text(source)["diagram"]["size"].startswith("2 units")
    assert send_request("compile", source=source, options={}, recompile=True)["diagram"]["size"].startswith("1 unit")


def test_a_large_source_gets_a_command_that_works(cli, tmp_path):
    response = compile_text(LARGE_SOURCE, effort="high", model="threshold")
    assert response["error"]["isTooLarge"]
    for name, text in response["command"]["files"].items():
        (tmp_path / name).write_text(text)
    assert cli(*shlex.split(response["command"]["line"])[1:], "--optimize=none")[0] == 0
    assert "diagram" in compile_text(LARGE_SOURCE, optimize="none")


def test_a_cancelled_search_leaves_the_engine_usable():
    def cancel_search(kind, _):
        if kind == "activity":
            signal.raise_signal(CANCELLATION_SIGNAL)

    request = json.dumps({"kind": "compile", "source": "s = a ^ b ^ c; t = maj(a, b, c)", "options": {}})
    assert json.loads(handle_request(request, cancel_search))["wasCancelled"]
    assert json.loads(handle_request(request))["diagram"]["proof"]["status"] == "proved"


def test_an_import_is_not_cancelled(tmp_path, monkeypatch):
    module_text = f"import signal\nsignal.raise_signal({CANCELLATION_SIGNAL:d})\nis_complete = True"
    (tmp_path / "signalled_module.py").write_text(module_text)
    monkeypatch.syspath_prepend(tmp_path)
    with allow_cancellation():
        assert importlib.import_module("signalled_module").is_complete


@pytest.mark.parametrize(
    ("source", "options", "is_preview"),
    [
        ("y = a ^ b ^ c; z = a & ~d | b; wire = c; copy = a ^ b ^ c", {}, True),
        ("y(a, b, c) = m(1, 2) + d(3); z(a, b, c) = m(0, 7)", {"model": "threshold", "max-depth": "2"}, True),
        ("y = a ^ b", {}, False),
        ("y = a & b; z = c & d & e", {}, False),
        ("y = a & b; z = a | b; x = a & ~b", {"max-fanout": "2"}, False),
        ("y = a ^ b; z = a & b", {"timing": "stepped"}, False),
        ("y = a ^ b; z = a & b", {"optimize": "none"}, False),
        ("y(t) = a(t-1) & b; z = a | b", {}, False),
    ],
)
def test_several_outputs_of_four_inputs_get_a_preview(source, options, is_preview, tmp_path):
    response = send_request("compile", source=source, options=options, allows_preview=True)
    assert response["isPreview"] == is_preview
    (path := tmp_path / "net.json").write_text(response["diagram"]["net"])
    assert response["diagram"]["proof"]["status"] == "proved" and mplogic.verify(path, source)


def test_the_rows_that_differ_omit_dont_cares():
    response = compare_texts("y(a, b) = m(1) + d(2)", "b | a")
    assert (response["text"], response["rows"]["rows"]) == ("different on 1 of 4 rows", [["1", "1", "0", "1"]])


def test_the_rows_that_differ_pair_ports_by_name():
    response = compare_texts("p = a & ~b; q = a", "inputs b, a\nq = a; p = a")
    assert response["rows"]["rows"] == [["1", "1", "0", "1", "1", "1"]]


def test_logic_with_delays_gets_a_counterexample():
    response = compare_texts("y(t) = x(t-1)", "y(t) = x(t-2)")
    assert response["status"] == "different" and response["counterexample"][0].startswith("  input: x=1")


def test_an_exercise_that_requires_a_net_is_graded():
    assert compare_texts("a ^ b", XOR_NET, requires_net=True)["text"] == "right, 2 units, the fewest known"
    assert compare_texts("a ^ b", "y = a ^ b", requires_net=True)["error"]["field"] == "answer"
    signed = compare_texts("a & ~b", "y fires when a - b >= 1", requires_net=True)
    assert signed["status"] == "different" and "no negative weights" in signed["notes"][0]


def test_a_workbook_and_a_utf16_file_become_text():
    workbook = openpyxl.Workbook()
    for row in ["a", "y"], [0, 1], [1, 0]:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    for name, content in ("not.xlsx", buffer.getvalue()), ("not.TXT", "a y\n0 1\n1 0\n".encode("utf-16")):
        text = send_request("import", name=name, content=base64.b64encode(content).decode())["text"]
        assert compare_texts(text, "~a")["status"] == "proved"


def test_the_build_does_not_write_into_a_directory_in_use(tmp_path):
    (tmp_path / "index.html").write_text("a course page")
    with pytest.raises(BuildError, match="neither empty nor an earlier build"):
        build_site(tmp_path)
