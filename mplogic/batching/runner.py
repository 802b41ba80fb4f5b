"""Running a batch: list its tasks, skip those that are done, and record each result as it arrives."""

import hashlib
import os
import pickle
import re
import warnings
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache, partial
from itertools import product
from queue import SimpleQueue
from typing import Any, NamedTuple

from mplogic import api
from mplogic.api.options import get_compile_keywords, pop_options
from mplogic.base import files, limits, progress
from mplogic.base.errors import InputError, Location, OutputError
from mplogic.base.executors import check_executor, open_executor
from mplogic.base.keywords import accept_keywords, check_keywords
from mplogic.base.messages import format_count, format_option, is_command_line
from mplogic.base.option_validation import check_extension, check_integer
from mplogic.batching.results_file import ResultsFile, RowKey, format_cell
from mplogic.batching.worker import TaskResult, create_error_result, run_task
from mplogic.formats.netlists.cell_library import load_library
from mplogic.sources import ReadKeywords

type _Path = str | os.PathLike[str]
type _Keywords = Mapping[str, Any]
_FILE_KEYWORDS = ("cells", "initial")
"""The keywords of `compile` that may name a file."""


class _Task(NamedTuple):
    key: RowKey
    source: _Path
    keywords: _Keywords
    net_path: str


@accept_keywords()
def batch(
    sources: Iterable[_Path] | _Path,
    *,
    output: _Path,
    output_directory: _Path,
    config: Mapping[str, _Keywords] | None = None,
    seeds: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """Compile every source under every configuration and seed, and return a row of results for each.

    A failure becomes a row whose status is "error". Rows that an earlier run finished are not computed again.

    Args:
        sources: Files, or the text of expressions.
        output: The CSV file of the results.
        output_directory: The directory for the net files. It is created if necessary.
        config: A name for each configuration, with its keywords of `read` and `compile`. The default has none.
        seeds: The number of seeds. They count up from the configuration's `seed`, or from 0.
        jobs: The number of local processes. The default is one for each core.
        scheduler: The address of a Dask scheduler, whose workers replace the local processes.
    """
    check_executor(jobs, scheduler)
    tasks = _list_tasks(sources, {"": {}} if config is None else config, seeds, output_directory)
    check_extension(os.path.splitext(output)[1].lower(), [".csv"], output)
    results, keys = ResultsFile(output), [task.key for task in tasks]
    pending = [task for task in tasks if not _is_done(task, results)]
    _create_directory(output_directory)
    files.check_writable(output)
    files.check_writable(tasks[0].net_path)
    finished: SimpleQueue[tuple[_Task, Future[TaskResult]]] = SimpleQueue()
    done_count, payloads = len(tasks) - len(pending), _PayloadCache()

    def record_finished_tasks() -> None:
        nonlocal done_count
        for _ in range(max(finished.qsize(), 1)):
            task, future = finished.get()
            results.set_row(task.key, _save_net(task, future))
            done_count += 1
        results.save(keys)
        progress.report_progress(f"{done_count:,} of {format_count(len(tasks), 'row')} done", done_count / len(tasks))

    if pending:
        with open_executor(jobs, scheduler) as (executor, _):
            for task in pending:
                try:
                    future = executor.submit(run_task, *payloads.get_payload(task), is_command_line())
                except Exception as error:
                    (future := Future()).set_exception(error)
                future.add_done_callback(partial(lambda task, future: finished.put((task, future)), task))
                if not finished.empty():
                    record_finished_tasks()
            while done_count < len(tasks):
                record_finished_tasks()
    return [row for key in keys if (row := results.get_row(key))]


def _list_tasks(
    sources: Iterable[_Path] | _Path, configs: Mapping[str, _Keywords], seed_count: int, output_directory: _Path
) -> list[_Task]:
    """Return a task for each source, configuration and seed, in that order. Raise `InputError` for invalid ones."""
    sources = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if not sources or not all(isinstance(source, str | os.PathLike) and source != "-" for source in sources):
        raise InputError("a batch needs one or more sources, each a file or an expression")
    if not (isinstance(configs, Mapping) and configs and all(isinstance(x, Mapping) for x in configs.values())):
        raise InputError('config must map one or more names to keywords, such as {"small": {"max_fanin": 4}}')
    check_integer(seed_count, "seeds", 1)
    limits.check_limit(len(sources) * len(configs) * seed_count, limits.BATCH_ROWS, "rows in a batch")
    for name, keywords in configs.items():
        check_keywords(keywords, [*ReadKeywords.__annotations__, *get_compile_keywords()], "compile")
        check_integer(keywords.get("seed", 0), "seed", 0)
        if keywords.get("effort") == "max" and keywords.get("time_limit") is None:
            raise InputError(f"configuration {name!r} would never end without {format_option('time_limit')}")
    unique_sources = {os.fspath(source): source for source in sources}
    if any(len(set(map(format_cell, names))) < len(names) for names in (unique_sources, configs)):
        raise InputError("two sources or configurations would have the same cell, in which a line break is a space")
    if len(unique_sources) < len(sources):
        warnings.warn("a source that is listed more than once is compiled once", stacklevel=4)
    hash_input, tasks = lru_cache(None)(_hash_input), []
    for (source_name, source), (name, keywords) in product(unique_sources.items(), configs.items()):
        inputs = [source, *(keywords.get(keyword) for keyword in _FILE_KEYWORDS)]
        digests = [hash_input(os.fspath(x)) for x in inputs if isinstance(x, str | os.PathLike)]
        digest = hashlib.sha256(ascii([source_name, name, sorted(keywords.items()), digests]).encode()).hexdigest()
        stem = re.sub(r"\W+", "_", os.path.splitext(os.path.basename(source_name))[0], flags=re.ASCII)[:40]
        for seed in range(first_seed := keywords.get("seed", 0), first_seed + seed_count):
            net_path = os.path.join(output_directory, f"{stem}-{digest[:12]}-seed{seed}.json")
            tasks.append(_Task((source_name, str(name), seed), source, keywords, net_path))
    return tasks


def _hash_input(name: str) -> str:
    """Return a digest of the regular file `name`, or "" if there is none to read."""
    with suppress(InputError):  # reading the source reports it
        return hashlib.sha256(files.read_bytes(name)).hexdigest() if os.path.isfile(name) else ""
    return ""


def _is_done(task: _Task, results: ResultsFile) -> bool:
    """Return whether `results` has a net for `task`. The name of its file changes with the content of the source."""
    row = results.get_row(task.key)
    if row is None or row["status"] not in ("proved", "undecided"):
        return False
    return row["file"] == format_cell(task.net_path) and os.path.isfile(task.net_path)


def _create_directory(path: _Path) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise OutputError(f"cannot create the directory: {error.strerror}", Location(os.fspath(path))) from None


class _PayloadCache:
    """Reads the files of tasks. Consecutive tasks share a source if they read it in the same way."""

    def __init__(self) -> None:
        self._reading: tuple[_Path, _Keywords] | None = None
        self._pickled_source = b""

    def get_payload(self, task: _Task) -> tuple[bytes, bytes]:
        """Return the source of `task` and its keywords of `compile`, pickled, so that Dask does not inspect them."""
        keywords = {"jobs": 1, **task.keywords, "seed": task.key[2]}
        reading = pop_options(keywords, ReadKeywords.__annotations__)
        if self._reading != (task.source, reading):
            self._pickled_source = pickle.dumps(api.read(task.source, **reading))
            self._reading = task.source, reading
        if keywords.get("cells") is not None:
            keywords["cells"] = load_library(keywords["cells"], reading.get("encoding"))
        if keywords.get("initial") is not None:
            keywords["initial"] = api.read(keywords["initial"])
        return self._pickled_source, pickle.dumps(keywords)


def _save_net(task: _Task, future: Future[TaskResult]) -> Mapping[str, Any]:
    """Write the net in the finished `future`, if there is one, and return the columns of its row."""
    try:
        columns, net_text = future.result()
        if net_text is None:
            return columns
        files.write_atomically(task.net_path, net_text)
    except Exception as error:
        return create_error_result(error).columns
    return {**columns, "file": task.net_path}
