"""Rebuild docs/gallery.md and the pictures in docs/pictures/ from the circuits in this folder.

    python circuits/gallery.py [--png FOLDER]

Each picture is made by the very commands that the page shows beside it.
"""

import argparse
import contextlib
import io
import itertools
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mplogic
from mplogic.base.wording import counted
from mplogic.cli.main import main as mplogic_main

CIRCUITS = Path(__file__).resolve().parent


class Exhibit(NamedTuple):
    """A source's own first comments give its title and lesson; a net or data file has none, so they stand here."""

    file: str
    flags: str | None = ""
    """The flags of `mplogic draw`, or None for a net that is too dense to teach by its wiring."""
    title: str = ""
    lesson: str = ""
    rule: str = ""
    """The flags of `mplogic learn`, if the file holds samples."""
    name: str = ""
    """The picture's name, if not that of the file."""

    @property
    def stem(self) -> str:
        return self.name or Path(self.file).stem

    @property
    def commands(self) -> list[str]:
        source, learning = f"circuits/{self.file}", []
        if self.rule:
            learning, source = [f"mplogic learn {source} {self.rule} -o {self.stem}.json"], f"{self.stem}.json"
        drawing = " ".join(filter(None, ["mplogic draw", source, self.flags, f"-o {self.stem}.svg"]))
        return learning if self.flags is None else [*learning, drawing]


THRESHOLD, CLASSIC = "--model threshold", "--style classic"
SECTIONS = {
    "Logic": [
        Exhibit("gates.logic", "--optimize none --legend"),
        Exhibit("xor.logic"),
        Exhibit("multiplexer.logic"),
        Exhibit("majority.logic"),
        Exhibit("parity.logic", THRESHOLD),
        Exhibit("seven_segment.logic", THRESHOLD),
    ],
    "Arithmetic": [
        Exhibit("half_adder.logic"),
        Exhibit("full_adder.logic", THRESHOLD),
        Exhibit("adder.logic", THRESHOLD),
        Exhibit("comparator.logic", THRESHOLD),
        Exhibit("multiplier.logic"),
        Exhibit("alu.logic", THRESHOLD),
    ],
    "Time": [
        Exhibit("timed/memory.logic"),
        Exhibit("timed/oscillator.logic"),
        Exhibit("timed/counter.logic"),
        Exhibit("timed/serial_adder.logic", THRESHOLD),
        Exhibit("timed/detector.kiss2"),
        Exhibit("timed/thirds.csv", "--construction minsky"),
        Exhibit("timed/heat_and_cold.logic", "--timing stepped"),
        Exhibit(
            "timed/winner_takes_all.json",
            title="Winner takes all",
            lesson="Each unit excites itself and holds the others down. After one pulse, only the strongest stays on.",
        ),
    ],
    "The nets of 1943": [
        Exhibit("timed/1943_delay.json", CLASSIC, "Delay", "N2 repeats N1 one step later."),
        Exhibit("timed/1943_or.json", CLASSIC, "Or", "Every threshold is 2. A fibre that ends twice is enough alone."),
        Exhibit("timed/1943_and.json", CLASSIC, "And", "Two fibres that end once must fire together."),
        Exhibit("timed/1943_and_not.json", CLASSIC, "And not", "One inhibitor vetoes, whatever else arrives."),
        Exhibit("timed/1943_summation.json", CLASSIC, "Temporal summation", "N2 needs two pulses in a row."),
        Exhibit(
            "timed/1943_heat_and_cold.json",
            CLASSIC,
            "Heat and cold, as wired in the paper",
            "N1 senses heat and N2 cold. When a cold touch ends, heat (N3) is felt; while it lasts, cold (N4).",
        ),
        Exhibit(
            "timed/1943_learning.json",
            CLASSIC,
            "Learning by a loop",
            "Once N1 and N2 have fired together, the loop stays on, and N1 alone fires N3.",
        ),
    ],
    "Learning": [
        Exhibit(
            "fruit.csv",
            title="A perceptron",
            lesson="One unit learns to tell an apple from an orange by their shape, texture and weight.",
            rule="--rule perceptron",
        ),
        Exhibit(
            "bipolar_or.csv",
            title="An Adaline",
            lesson="The delta rule fits a plane to OR over -1 and 1, and the sign of the sum is the answer.",
            rule="--rule adaline --method plain",
        ),
        Exhibit(
            "xor.logic",
            "--legend",
            "Back-propagation",
            "What one unit cannot learn, a hidden layer of smooth units can: exclusive or again, from its four rows.",
            rule="--rule backprop --hidden 2 --no-scale",
            name="xor_learned",
        ),
        Exhibit(
            "spirals.csv",
            None,
            "Covering two spirals",
            "Each hidden unit fires inside one disc. A disc holds one class only, once the earlier discs have vetoed.",
            rule="--rule cover --plot spirals.png",
        ),
        Exhibit(
            "letters.csv",
            None,
            "A Hebbian memory",
            "Three letters of five by five pixels are stored in the weights between units, one for each pixel.",
            rule="--rule hebb --memory",
        ),
    ],
}
_PENCIL_NET = "p fires when a >= 1, unless b; q fires when b >= 1, unless a; y fires when p + q >= 2"
FIGURES = {
    "and": '"a & b"',
    "thirds_states": "circuits/timed/thirds.csv --states",
    "xor_vetoed": '"a ^ b" --set a=1 --set b=1 --legend',
    "xor_classic": '"a ^ b" --optimize none --style classic --no-names',
    "pencil": f'"{_PENCIL_NET}" --style classic',
    "pencil_fails": f'"{_PENCIL_NET}" --set a=0 --set b=1',
}
"""The diagrams that other pages show."""
PLOTS = [
    'plot "h fires when a + b >= 2; y fires when a + b >= 1, unless h" -o xor_planes.svg',
    'plot "a & b & ~c" --sphere -o cap.png',
    "learn circuits/spirals.csv --rule cover --method classic -o caps.json",
    "plot caps.json --data circuits/spirals.csv --sphere -o covering.png",
    'learn "a | b" --rule perceptron --weights 0,0 --threshold 0 --rate 1 --plot-steps steps.svg',
]
"""The commands that make their plots."""

_INTRODUCTION = """\
# Gallery

Every file here is in [circuits/](../circuits), ready to open, change and run. `python circuits/gallery.py` rebuilds
this page with the commands that it shows. [Diagrams](diagrams.md) explains the symbols.

The table counts units: one for each operator as written (`--optimize none`), and after compiling in each model.
A star marks a count that the compiler has shown to be the least possible.
"""


def build(docs: Path, sections: dict[str, list[Exhibit]], previews: Path | None = None) -> None:
    """Write `gallery.md` and `pictures/` into `docs`, and a PNG of each picture into `previews`."""
    (pictures := docs / "pictures").mkdir(parents=True, exist_ok=True)
    exhibits = list(itertools.chain(*sections.values()))
    commands = [command for exhibit in exhibits for command in exhibit.commands]
    commands += [f"mplogic draw {words} -o {name}.svg" for name, words in FIGURES.items()]
    commands += [f"mplogic {words}" for words in PLOTS]
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(CIRCUITS, "circuits")
        for command in commands:
            words = shlex.split(command)[1:]
            preview = previews and words[0] == "draw" and previews / Path(words[-1]).with_suffix(".png")
            _run([*words, "-o", str(preview)] if preview else words)
        lines = [_INTRODUCTION, *_counts([exhibit for exhibit in exhibits if _is_compiled(exhibit)])]
        for heading, members in sections.items():
            lines += ["", f"## {heading}", *(line for exhibit in members for line in _entry(exhibit))]
        for picture in [*Path().glob("*.svg"), *Path().glob("*.png")]:
            shutil.copy(picture, pictures)
    (docs / "gallery.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _run(words: list[str]) -> None:
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        status = mplogic_main(words)
    if status:
        raise SystemExit(f"mplogic {shlex.join(words)} failed:\n{said.getvalue()}")


def _is_compiled(exhibit: Exhibit) -> bool:
    return not exhibit.rule and not exhibit.file.endswith(".json")


def _described(exhibit: Exhibit) -> tuple[str, str, list[str]]:
    """The title, the lesson and the lines of the source."""
    if not _is_compiled(exhibit):
        return exhibit.title, exhibit.lesson, []
    lines = (CIRCUITS / exhibit.file).read_text(encoding="utf-8").splitlines()
    title, *lesson = [line[1:].strip() for line in itertools.takewhile(lambda line: line.startswith("#"), lines)]
    return title, "\n".join(lesson), lines[1 + len(lesson) :]


def _counts(exhibits: list[Exhibit]) -> Iterator[str]:
    yield "| circuit | as written | `mp` | `threshold` |"
    yield "|:--|--:|--:|--:|"
    for exhibit in exhibits:
        title, timing = _described(exhibit)[0], "stepped" if "stepped" in str(exhibit.flags) else "instant"
        ways = {"optimize": "none"}, {"model": "mp"}, {"model": "threshold"}
        nets = [mplogic.compile(CIRCUITS / exhibit.file, timing=timing, **way) for way in ways]
        counts = [f"{len(net.units)}{'★' * (net.report.minimal and index > 0)}" for index, net in enumerate(nets)]
        anchor = "".join(c for c in title.lower().replace(" ", "-") if c.isalnum() or c == "-")
        yield f"| [{title}](#{anchor}) | {' | '.join(counts)} |"


def _entry(exhibit: Exhibit) -> Iterator[str]:
    title, lesson, source = _described(exhibit)
    if not _is_compiled(exhibit):
        net = mplogic.load(f"{exhibit.stem}.json" if exhibit.rule else CIRCUITS / exhibit.file)
        lesson += f" ({counted(len(net.units), 'unit')})"
    yield from ["", f"### {title}", "", lesson, ""]
    if source:
        yield from ["```text", *source, "```", ""]
    for picture in re.findall(r"\w+\.(?:svg|png)", " ".join(exhibit.commands)):
        yield from [f"![{title}](pictures/{picture})", ""]
    yield from ["```sh", *exhibit.commands, "```"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--png", type=Path, metavar="FOLDER", help="also write each picture there as a PNG, to check")
    folder = parser.parse_args().png
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    build(CIRCUITS.parent / "docs", SECTIONS, folder and folder.resolve())
