import csv
import json
import os
import signal
from contextlib import nullcontext
from pathlib import Path

import pytest

import mplogic
from mplogic.base.executors import open_executor
from mplogic.batching import runner

OUTPUTS = ["-o", "results.csv", "--output-directory", "nets", "--jobs", 1]
FAST = "--optimize none"


def read_rows():
    with open("results.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def submitted_tasks(monkeypatch):
    """Run the tasks in a thread of this process, and provide the list of their arguments."""
    from concurrent.futures import ThreadPoolExecutor

    tasks, run_task = [], runner.run_task
    monkeypatch.setattr(runner, "open_executor", lambda *_: nullcontext((ThreadPoolExecutor(1), 1)))
    monkeypatch.setattr(runner, "run_task", lambda *arguments: tasks.append(arguments) or run_task(*arguments))
    return tasks


def test_every_combination_gets_a_row_and_a_failure_stops_nothing(cli):
    Path("good.logic").write_text("y = a & b & c")
    Path("bad.logic").write_text("y = a & & b")
    configs = ["--config", FAST, "--config", f"{FAST} --max-fanin 2 --seed 7", "--config", f"{FAST} --max-fanin 1"]
    status, output, _ = cli("batch", "good.logic", "bad.logic", *configs, "--seeds", 2, *OUTPUTS)
    rows = read_rows()
    assert (status, output) == (2, "results.csv: 4 proved, 8 error\n")
    assert [(row["seed"], row["units"]) for row in rows[:4]] == [("0", "1"), ("1", "1"), ("7", "2"), ("8", "2")]
    assert "--max-fanin must be" in rows[4]["message"] and "bad.logic, line 1" in rows[6]["message"]
    for row in rows[:4]:
        net = mplogic.load(row["file"])
        assert mplogic.verify(net, "good.logic") and float(row["cpu_seconds"]) >= 0
        assert (net.provenance.version, net.provenance.seed) == (row["version"], int(row["seed"]))
        assert all(row[name] == str(value) for name, value in net.costs.to_dict().items())


def test_a_second_run_computes_only_what_is_missing_or_changed(cli, submitted_tasks):
    def count_new_tasks(*arguments):
        submitted_tasks.clear()
        assert cli("batch", *arguments, "--config", FAST, *OUTPUTS)[0] == 0
        return len(submitted_tasks)

    Path("and.logic").write_text("y = a & b")
    assert count_new_tasks("and.logic", "a | b") == 2
    first_text = Path("results.csv").read_text()
    assert count_new_tasks("and.logic", "a | b") == 0 and Path("results.csv").read_text() == first_text
    assert count_new_tasks("and.logic", "--seeds", 2) == 1
    assert [(row["source"], row["seed"]) for row in read_rows()] == [
        ("a | b", "0"),
        ("and.logic", "0"),
        ("and.logic", "1"),
    ]
    Path("and.logic").write_text("y = a & b & c")
    os.remove(read_rows()[0]["file"])
    assert count_new_tasks("and.logic", "a | b") == 2
    assert [row["synapses"] for row in read_rows()] == ["2", "3", "2"]


def test_columns_added_in_a_spreadsheet_are_retained(cli, submitted_tasks):
    cli("batch", "a & b", "--config", FAST, *OUTPUTS)
    header, row = Path("results.csv").read_text().splitlines()
    Path("results.csv").write_bytes(f"{header},comment\r\n{row},größer\r\n".encode("utf-8-sig"))
    cli("batch", "a & b", "a | b", "--config", FAST, *OUTPUTS)
    assert [row["comment"] for row in read_rows()] == ["größer", ""] and len(submitted_tasks) == 2


def test_a_table_with_a_damaged_number_is_rejected(cli, submitted_tasks):
    cli("batch", "a & b", "--config", FAST, *OUTPUTS)
    Path("results.csv").write_text(Path("results.csv").read_text().replace("proved,1,", "proved,#REF!,"))
    status, _, error_output = cli("batch", "a & b", "--config", FAST, *OUTPUTS)
    assert status == 2 and "line 2" in error_output and "units holds '#REF!'" in error_output


def test_text_that_looks_like_a_formula_stays_text(cli, submitted_tasks):
    _, output, _ = cli("batch", "-a | b", "--config=--effort=fast", "--config", "--optimize=none", "--json", *OUTPUTS)
    assert [(row["source"], row["config"]) for row in read_rows()] == [
        ("'-a | b", "'--effort=fast"),
        ("'-a | b", "'--optimize=none"),
    ]
    assert [(row["source"], row["status"], row["area"]) for row in json.loads(output)] == [
        ("-a | b", "proved", None)
    ] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config", "--modle mp"], "did you mean --model"),
        (["--config", "--model 'mp"], "No closing quotation"),
        (["--config", "--model mp -o net.json"], "no option '-o'"),
        (["--seeds", 0], "--seeds must be an integer of at least 1"),
        (["--seeds", 10**9], "rows in a batch"),
        (["--scheduler", "tcp://127.0.0.1:0"], "cannot be combined"),
        (["-"], "each a file or an expression"),
        ([], "cannot resume from this file"),
    ],
)
def test_invalid_arguments_change_no_file(cli, arguments, message):
    Path("results.csv").write_text("a,y\n0,1\n1,0\n")
    status, _, error_output = cli("batch", "a & b", *arguments, *OUTPUTS)
    assert status == 2 and message in error_output
    assert os.listdir() == ["results.csv"] and Path("results.csv").read_text() == "a,y\n0,1\n1,0\n"


def test_the_death_of_a_local_process_fails_only_its_own_task():
    with open_executor(1, None) as (executor, _):
        futures = [executor.submit(os._exit, 9), executor.submit(signal.getsignal, signal.SIGINT)]
        assert "ended abruptly" in str(futures[0].exception())
        assert futures[1].result() == signal.SIG_IGN


def test_python_takes_configurations_as_keywords(tmp_path, submitted_tasks):
    config = {"cells": {"cells": "majority", "model": "threshold", "optimize": "none", "outputs": "z"}}
    (row,) = mplogic.batch("y = a | b; z = a & b", config=config, output=tmp_path / "t.csv", output_directory=tmp_path)
    assert (row["config"], row["status"], row["area"]) == ("cells", "proved", 1)
    net = mplogic.load(row["file"])
    assert list(net.outputs) == ["z"] and net.provenance.options["cells"] == "majority"
