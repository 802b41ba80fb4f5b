import csv
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import mplogic

distributed = pytest.importorskip("distributed")

WORKER_PROGRAM = """
import asyncio, pathlib, sys, threading
import distributed, mplogic

def block_forever(*arguments, **keywords):
    pathlib.Path("busy").touch()
    threading.Event().wait()

async def serve():
    loopback = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    async with distributed.Worker(sys.argv[1], nthreads=1, **loopback) as worker:
        await worker.finished()

if sys.argv[2] == "blocking":
    mplogic.compile = block_forever
asyncio.run(serve())
"""


def wait_until(predicate, timeout=120):
    end_time = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < end_time, "timeout"
        time.sleep(0.05)


def test_no_row_is_lost_when_a_worker_is_killed_during_a_task(cli, tmp_path):
    Path("and.logic").write_text("y = a & b & c")
    Path("xor.logic").write_text("y = a ^ b")
    with ExitStack() as stack:
        batch_thread = stack.enter_context(ThreadPoolExecutor(1))
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=0,
                host="127.0.0.1",
                scheduler_port=0,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
        )
        workers = {}
        for name in "blocking", "normal":  # each in an empty directory, where the sources do not exist
            (tmp_path / name).mkdir()
            command = [sys.executable, "-c", WORKER_PROGRAM, cluster.scheduler_address, name]
            workers[name] = stack.enter_context(subprocess.Popen(command, cwd=tmp_path / name))
            stack.callback(workers[name].kill)
        wait_until(lambda: len(cluster.scheduler.workers) == 2)
        arguments = ["and.logic", "xor.logic", "--config", "--optimize none", "--seeds", 4]
        outputs = ["-o", "results.csv", "--output-directory", "nets"]
        result = batch_thread.submit(cli, "batch", *arguments, *outputs, "--scheduler", cluster.scheduler_address)
        wait_until((tmp_path / "blocking" / "busy").exists)
        assert not result.done()
        workers["blocking"].kill()
        assert result.result(timeout=120)[:2] == (0, "results.csv: 8 proved\n")
    with open("results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["source"], row["seed"]) for row in rows] == [(x, seed) for x in arguments[:2] for seed in "0123"]
    assert all(mplogic.verify(row["file"], row["source"]) for row in rows)
    assert not os.listdir(tmp_path / "normal")


def test_a_scheduler_that_does_not_listen_is_reported(cli):
    import dask

    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        status, _, error_output = cli("batch", "a", "-o", "t.csv", "--output-directory", ".", "--scheduler", address)
    assert status == 2 and f"cannot connect to --scheduler {address}" in error_output and not os.listdir()


def test_effort_max_runs_its_flows_on_a_cluster(monkeypatch):
    from mplogic.synthesis import efforts
    from tests.random_netlists import create_table_network

    class SearchStopped(Exception):
        pass

    def stop_search(net):
        if nets:
            raise SearchStopped(net)
        nets.append(net)

    monkeypatch.setitem(efforts.STAGES, "max", ("fast",))
    monkeypatch.setitem(efforts.PART_LIMITS, "high", efforts.PartLimits(0))
    source, nets = create_table_network(5), []
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
    ) as cluster:
        with pytest.raises(SearchStopped) as stop:
            mplogic.compile(
                source, effort="max", scheduler=cluster.scheduler_address, on_improvement=stop_search, time_limit=60
            )
        assert cluster.scheduler.n_tasks > 0
    (net,) = stop.value.args
    assert len(net.units) < len(nets[0].units) and "rewrites" in net.report.verdict.method
