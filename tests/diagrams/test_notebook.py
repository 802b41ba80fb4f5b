import pickle
import xml.etree.ElementTree as ET

import pytest

import mplogic
from mplogic.diagrams.notebook import build_mime_bundle
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit

CELLS = {
    "import mplogic; net = mplogic.compile('a ^ b'); net": "image/svg+xml",
    "net.truth_table()": "text/html",
    "mplogic.verify(net, 'a | b')": "text/html",
    "mplogic.run('y(t) = x(t-1)', {'x': '0110'})": "image/svg+xml",
    "mplogic.plot(net)": "image/png",
    "mplogic.explain(net)": "text/html",
    "mplogic.karnaugh(net)": "text/html",
}


def extract_displayed_texts(value):
    (markup,) = build_mime_bundle(value).values()
    return list(ET.fromstring(markup).itertext())


def test_a_notebook_shows_each_display(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, [*CELLS, "mplogic.read('a &')"])))
    nbclient.NotebookClient(notebook, kernel_name="python3", startup_timeout=300, allow_errors=True).execute()
    for cell, kind in zip(notebook.cells[:-1], CELLS.values(), strict=True):
        (output,) = cell.outputs
        assert set(output.data) == {kind, "text/plain"}
    (error,) = notebook.cells[-1].outputs
    assert error.traceback[0].startswith("InputError: column 3") and len(error.traceback) == 3


def test_reports_are_strings_that_show_as_tables():
    worked_table, karnaugh_map = mplogic.explain("~a"), mplogic.karnaugh("a & ~b")
    worked_rows, map_rows = (
        [[cell.text for cell in row] for row in ET.fromstring(report._repr_mimebundle_()["text/html"]).iter("tr")]
        for report in (worked_table, karnaugh_map)
    )
    assert worked_rows[1:] == [["0", "y", "0", "0", "0", "fires", "1"], ["1", "y", "0", "1", "0", "vetoed", "0"]]
    assert map_rows == [["y: a \\ b", "0", "1"], ["0", "0", "0"], ["1", "1", "0"]]
    assert pickle.loads(pickle.dumps(worked_table)) == worked_table and isinstance(worked_table, str)


def test_a_table_shows_its_rows_and_dont_cares():
    assert (
        "".join(extract_displayed_texts(mplogic.truth_table("y(a, b) = m(1) + d(2)")))
        == "aby" + "000" + "011" + "10-" + "110"
    )


def test_a_long_table_and_a_long_run_say_what_they_leave_out(latch_net):
    assert "The first 64 of 1,048,576 rows." in extract_displayed_texts(
        mplogic.truth_table(" ^ ".join(f"x{i}" for i in range(20)))
    )
    assert {"Showing 64 of 500 steps.", "Showing 1 of 2 runs."} <= set(
        extract_displayed_texts(latch_net.run([[[0, 0]] * 500] * 2))
    )


def test_a_run_over_numbers_gives_each_range():
    net = Net(["x"], {"y": "y"}, [Unit("y", 0, [Synapse("x", -2.5, delay=1)], transfer="linear")], domain="real")
    assert {"0 to 3", "−7.5 to 1"} <= set(extract_displayed_texts(net.run({"x": [3, 0, 0]})))


def test_names_are_escaped(special_name_net):
    flipped = Net(
        special_name_net.inputs, dict(zip(special_name_net.outputs, special_name_net.inputs[::-1], strict=True)), []
    )
    run = special_name_net.run(dict.fromkeys(special_name_net.inputs, "01"))
    for value in special_name_net, special_name_net.truth_table(), mplogic.verify(special_name_net, flipped), run:
        text = " ".join(extract_displayed_texts(value))
        assert all(name in text for name in [*special_name_net.inputs, *special_name_net.outputs])
