"""Write a scene as TikZ paths and nodes, with named styles and the document's own font."""

from collections.abc import Iterator

from mplogic.diagrams.render.fonts import find_font_family
from mplogic.diagrams.render.scene import Circle, Mark, MarkStyle, Path, Point, Scene, Text, format_coordinate
from mplogic.spec.cell_escaping import escape_cell

_POINTS_PER_PIXEL = 0.6
"""At this scale, names are set in 10 points."""
_MAX_SIDE_POINTS = 14_000
"""TeX cannot represent lengths beyond 16,384 points."""
_MATH_SYMBOLS = {"−": "-", "≥": r"\geq", "≤": r"\leq", "…": r"\ldots", "²": "^2", "±": r"\pm", "·": r"\cdot"}
_GREEK = "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau"
_MATH_SYMBOLS |= {chr(ord("α") + index): f"\\{name}" for index, name in enumerate(_GREEK.split()) if name != "-"}
_MATH_SYMBOLS |= {"υ": r"\upsilon", "φ": r"\varphi", "χ": r"\chi", "ψ": r"\psi", "ω": r"\omega", "Σ": r"\Sigma"}
_ACCENTED = set("–àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝ")


def find_unsupported_characters(text: str) -> str:
    """Return the characters of `text` that pdflatex cannot typeset without further packages."""
    return "".join(c for c in dict.fromkeys(text) if not (c.isascii() or c in _MATH_SYMBOLS or c in _ACCENTED))


def to_tikz(scene: Scene) -> str:
    r"""One `tikzpicture`, for `\input`. It needs no TikZ library."""
    frame, scale = scene.compute_frame(), _compute_scale(scene)
    styles = {mark.style.name: mark.style for mark in scene.marks}
    colours = dict.fromkeys(colour for style in styles.values() for colour in (style.stroke, style.fill) if colour)
    lines = [
        rf"\begin{{tikzpicture}}[x={scale:g}pt, y=-{scale:g}pt, line join=round,",
        r"  every node/.style={inner sep=0, transform shape, font=\fontsize{10}{12}\selectfont},",
        *(
            f"  {_format_style_name(style)}/.style={{{', '.join(_format_style_options(style, scale))}}},"
            for style in styles.values()
        ),
        "]",
        *(rf"\definecolor{{{_format_colour_name(colour)}}}{{HTML}}{{{colour[1:].upper()}}}" for colour in colours),
        r"\providecommand\mplogicfont{}",
        rf"\useasboundingbox {_format_point(frame[:2])} rectangle {_format_point(frame[2:])};",
        *(_format_mark(mark, scale) for mark in scene.marks),
        r"\end{tikzpicture}%",
    ]
    return "\n".join(lines) + "\n"


def to_document(scene: Scene) -> str:
    """Return a standalone LaTeX document whose page has the size of `scene`."""
    frame, scale = scene.compute_frame(), _compute_scale(scene)
    paper = f"paperwidth={frame.width * scale + 1:.1f}pt, paperheight={frame.height * scale + 1:.1f}pt"
    lines = [r"\documentclass{article}", rf"\usepackage[{paper}, margin=0pt]{{geometry}}", r"\usepackage{tikz}"]
    if unsupported := find_unsupported_characters(scene.collect_text()):
        family = find_font_family(unsupported) or "Noto Sans CJK SC"
        lines += ["% Compile with xelatex or lualatex.", r"\usepackage{fontspec}"]
        lines.append(rf"\newfontfamily\mplogicfont{{{family}}}")
    lines += [r"\pagestyle{empty}", r"\begin{document}", r"\noindent", to_tikz(scene) + r"\end{document}"]
    return "\n".join(lines) + "\n"


def _compute_scale(scene: Scene) -> float:
    """Return the points per pixel at which `scene` stays within `_MAX_SIDE_POINTS`."""
    frame = scene.compute_frame()
    return min(_POINTS_PER_PIXEL, round(_MAX_SIDE_POINTS / max(frame.width, frame.height), 3))


def _format_style_name(style: MarkStyle) -> str:
    return f"mp {style.name}"


def _format_colour_name(colour: str) -> str:
    return f"mp{colour[1:]}"


def _format_style_options(style: MarkStyle, scale: float) -> Iterator[str]:
    if style.stroke:
        yield f"draw={_format_colour_name(style.stroke)}, line width={style.width * scale:.2f}pt"
    if style.fill:
        yield f"fill={_format_colour_name(style.fill)}"
    if style.dashed:
        yield "densely dashed"


def _format_point(point: Point) -> str:
    return f"({format_coordinate(point[0])},{format_coordinate(point[1])})"


def _format_mark(mark: Mark, scale: float) -> str:
    """Return the TikZ command that draws `mark`. Font sizes are multiplied by `scale`."""
    if isinstance(mark, Text):
        anchor = {"start": "base west", "middle": "base", "end": "base east"}[mark.anchor]
        node_options = (
            f"text={_format_colour_name(mark.style.fill or '')}, anchor={anchor}, scale={mark.size * scale / 10:.2f}"
        )
        return rf"\node[{node_options}] at {_format_point((mark.x, mark.y))} {{{_format_text(mark)}}};"
    if isinstance(mark, Circle):
        return (
            rf"\path[{_format_style_name(mark.style)}] {_format_point((mark.x, mark.y))} "
            rf"circle[radius={format_coordinate(mark.radius)}];"
        )
    return rf"\path[{_format_style_name(mark.style)}] {' '.join(_format_path(mark))};"


def _format_path(path: Path) -> Iterator[str]:
    yield _format_point(path.start)
    for *controls, end in path.segments:
        yield (
            f".. controls {' and '.join(map(_format_point, controls))} .. {_format_point(end)}"
            if controls
            else f"-- {_format_point(end)}"
        )
    if path.closed:
        yield "-- cycle"


def _format_text(text: Text) -> str:
    """Return `text` as LaTeX: a single-letter name in math mode, and any other text verbatim."""
    name, equals, value = text.text.partition(" = ")
    if len(name) == 1 and name.isascii() and name.isalpha():
        subscript = f"_{{{text.subscript}}}" if text.subscript else ""
        return f"${name}{subscript}$" + _escape_text(equals + value)
    return _escape_text(text.text) + (f"$_{{{text.subscript}}}$" if text.subscript else "")


def _escape_text(text: str) -> str:
    def escape_character(c: str) -> str:
        if c in _MATH_SYMBOLS:
            return f"${_MATH_SYMBOLS[c]}$"
        return rf"{{\mplogicfont {c}}}" if find_unsupported_characters(c) else escape_cell(c, "latex")

    # Prevent TeX from turning "--" into a dash and from collapsing two spaces.
    return "".join(map(escape_character, text)).replace("--", "-{}-").replace("--", "-{}-").replace("  ", r" \ ")
