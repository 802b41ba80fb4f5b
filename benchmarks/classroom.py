"""Grading a class against grading one submission, and the `.net` format against JSON."""

import zipfile
from collections.abc import Iterator

import mplogic as api
from benchmarks.harness import BenchmarkContext, Row, build_mplogic_command, time_call, time_process

_ANSWERS = [
    "h fires when a + b >= {2}\ny fires when a + b >= {1}, unless h",
    "z1 = {2}*x1 - x2 >= 2\nz2 = -x1 + 2*x2 >= 2\ny = 2*z1 + 2*z2 >= {1}",
    "h = step(x1 + x2 - 1.{5})\ny = step(x1 + x2 - {2}*h - 0.5)",
    "h = X1 + X2 >= {2}\nout = (X1 + X2 >= {1}) & ~h",
]


_QUESTIONS = [
    ("y = x1 ^ x2", "h fires when x1 + x2 >= {2}\ny fires when x1 + x2 >= {1}, unless h\nI checked every row."),
    ("y = maj(x1, x2, x3)", "w1 = w2 = w3 = 1, θ = {2}\ny_in = w1*x1 + w2*x2 + w3*x3\ny = 0 if y_in < θ else 1"),
    ("s = a ^ b ^ c; k = maj(a, b, c)", "k = a + b + c >= {2}\ns = hardlim(a + b + c - {2}*k - 0,5)"),
    ("y = s ? b : a", "p: a excitatory, s inhibitory, T = {1}\nq = b + s >= {2}\ny = p + q >= 1"),
    ("y(t) = x(t-1) & x(t-2)", "d(t) fires when x(t-1) >= 1\ny(t) fires when x(t-1) + d(t-1) >= {2}"),
]
_STUDENT_COUNT = 300


def _time_assignment(bench: BenchmarkContext) -> Row:
    """Time a class's download, in which one number in five is off by one."""
    assignment, download = bench.directory / "assignment.toml", bench.directory / "download.zip"
    assignment.write_text("".join(f'[questions.{n}]\nkey = "{key}"\n' for n, (key, _) in enumerate(_QUESTIONS, 1)))
    with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
        for student in range(_STUDENT_COUNT):
            answers = (text.format(*(n + (bench.random.random() < 0.2) for n in range(3))) for _, text in _QUESTIONS)
            text = "\n\n".join(f"Q{number}:\n{answer}" for number, answer in enumerate(answers, 1))
            archive.writestr(f"student{student:03}_{student}_assignsubmission_file_/answers.txt", text)
    command = build_mplogic_command("grade", assignment, download, "--format", "csv", "--feedback", "class")
    label = f"grade {_STUDENT_COUNT} students on {len(_QUESTIONS)} questions, with feedback, whole process"
    return Row(label, time_process(command, 2, (1,)))


def run_benchmarks(bench: BenchmarkContext) -> Iterator[Row]:
    files = [bench.directory / f"s{number}.txt" for number in range(100)]
    for number, file in enumerate(files):
        file.write_text(_ANSWERS[number % 4].format(*(n + (bench.random.random() < 0.2) for n in range(6))))
    for label, flags in ("grade", ["--format", "csv"]), ("grade with feedback", ["--feedback", "pages"]):
        class_timing, single_timing = (
            time_process(build_mplogic_command("grade", "y = x1 ^ x2", *submissions, *flags), 10, (0, 1))
            for submissions in (files, files[:1])
        )
        ratio = f"{class_timing.cpu_seconds / single_timing.cpu_seconds:.2f} times the CPU time"
        yield Row(f"{label}, 100 submissions, whole process", class_timing, "1 submission", single_timing, ratio)

    yield _time_assignment(bench)

    names, units = [f"x{number}" for number in range(100)], []
    for number in range(10_000):
        sources, weights = bench.random.choice(len(names), 4), bench.random.integers(1, 4, 4).tolist()
        units.append(
            api.Unit(f"h{number}", 3, [api.Synapse(names[s], w) for s, w in zip(sources, weights, strict=True)])
        )
        names.append(units[-1].name)
    net = api.Net(names[:100], {"y": names[-1]}, units)
    for label, job in ("write", net.save), ("read", api.load):
        timing, peer_timing = (
            time_call(lambda job=job, file=file: job(file), 3, False) for file in ("net.net", "net.json")
        )
        yield Row(f"{label} 10,000 units as `.net`", timing, "as `.json`", peer_timing)
