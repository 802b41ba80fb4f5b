"""Tests of each circuit against a Python reference function, and of the script that builds the gallery."""

import itertools
import re
import runpy
from pathlib import Path

import pytest

import mplogic

ROOT = Path(__file__).parents[2]
SEGMENTS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


def decode_bits(*bits):
    return int("".join(map(str, bits)), 2)


def encode_bits(prefix, number, width):
    return {f"{prefix}{position}": number >> position & 1 for position in range(width)}


def evaluate_comparator(a1, a0, b1, b0):
    a, b = decode_bits(a1, a0), decode_bits(b1, b0)
    return {"greater": a > b, "equal": a == b, "less": a < b}


def evaluate_seven_segment(x3, x2, x1, x0):
    digit = decode_bits(x3, x2, x1, x0)
    return {segment: segment in SEGMENTS[digit] for segment in "abcdefg"} if digit < 10 else None


def evaluate_alu(op1, op0, a, b, cin):
    carry, y = divmod([a and b, a or b, a != b, a + b + cin][decode_bits(op1, op0)], 2)
    return {"y": y, "cout": carry}


DEFINITIONS = {
    "gates": lambda a, b: {"both": a and b, "either": a or b, "not_b": not b},
    "xor": lambda a, b: {"y": a != b},
    "multiplexer": lambda a, b, s: {"y": [a, b][s]},
    "majority": lambda **bits: {"y": sorted(bits.values())[2]},
    "parity": lambda **bits: {"odd": sum(bits.values()) % 2},
    "half_adder": lambda a, b: {"sum": (a + b) % 2, "carry": (a + b) // 2},
    "full_adder": lambda a, b, cin: {"sum": (a + b + cin) % 2, "cout": (a + b + cin) // 2},
    "adder": lambda a2, a1, a0, b2, b1, b0: encode_bits("s", decode_bits(a2, a1, a0) + decode_bits(b2, b1, b0), 4),
    "comparator": evaluate_comparator,
    "seven_segment": evaluate_seven_segment,
    "multiplier": lambda a1, a0, b1, b0: encode_bits("p", decode_bits(a1, a0) * decode_bits(b1, b0), 4),
    "alu": evaluate_alu,
}


@pytest.mark.parametrize("model", ["mp", "threshold"])
@pytest.mark.parametrize("path", sorted((ROOT / "circuits").glob("*.logic")), ids=lambda path: path.stem)
def test_the_compiled_circuit_does_what_its_definition_says(path, model):
    net = mplogic.compile(path, model=model, effort="fast")
    for bits in itertools.product([0, 1], repeat=len(net.inputs)):
        inputs = dict(zip(net.inputs, bits, strict=True))
        if (expected := DEFINITIONS[path.stem](**inputs)) is not None:
            assert net(**inputs) == expected


@pytest.fixture(scope="module")
def gallery():
    return runpy.run_path(str(ROOT / "circuits" / "gallery.py"))


def test_the_gallery_lists_every_circuit(gallery):
    commands = [command for entries in gallery["SECTIONS"].values() for entry in entries for command in entry.commands]
    entry_files = set(re.findall(r"circuits/(\S+)", " ".join(commands)))
    files = [
        path
        for path in (ROOT / "circuits").rglob("*.*")
        if path.suffix in (".logic", ".kiss2", ".json", ".csv", ".net")
    ]
    assert entry_files == {path.relative_to(ROOT / "circuits").as_posix() for path in files}


def test_the_script_writes_a_page_and_the_pictures_that_it_shows(gallery, tmp_path):
    gallery["build_gallery"](tmp_path, {heading: entries[:1] for heading, entries in gallery["SECTIONS"].items()})
    page = (tmp_path / "gallery.md").read_text(encoding="utf-8")
    assert re.search(r"\[The three textbook gates\]\(#the-three-textbook-gates\) \| 3 \| 3", page)
    pictures = re.findall(r"pictures/\w+\.svg", page)
    assert len(pictures) >= len(gallery["SECTIONS"])
    assert all((tmp_path / picture).exists() for picture in pictures)


@pytest.mark.parametrize("page", ["gallery", "tutorial", "diagrams", "classroom"])
def test_every_picture_in_the_docs_exists(page):
    pictures = re.findall(r"pictures/\w+\.svg", (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"))
    assert pictures
    assert all((ROOT / "docs" / picture).exists() for picture in pictures)


@pytest.mark.slow
def test_every_example_runs_and_the_page_shows_its_commands(gallery, tmp_path):
    examples = [x for entries in gallery["SECTIONS"].values() for x in entries if isinstance(x, gallery["Example"])]
    gallery["build_gallery"](tmp_path, {"Examples": examples})
    commands = re.findall(r"^mplogic .*", (tmp_path / "gallery.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert len(commands) > len(examples)
    assert set(commands) <= set((ROOT / "docs" / "gallery.md").read_text(encoding="utf-8").splitlines())
