"""Render a scene as PNG or PDF with Graphviz: shapes as an xdot background, and each text as a pinned node."""

import math
from collections.abc import Callable, Iterator

import graphviz

from mplogic.diagrams.render.fonts import FONT_FAMILIES
from mplogic.diagrams.render.graphviz_process import escape_label, run_graphviz
from mplogic.diagrams.render.scene import Circle, Path, Point, Scene, Text
from mplogic.diagrams.render.typography import SUBSCRIPT_DROP, SUBSCRIPT_SIZE, estimate_text_width

_MAX_PIXEL_DENSITY = 3
"""Image pixels per CSS pixel. A large image gets fewer, to stay within `_MAX_PIXELS` and `_MAX_SIDE_PIXELS`."""
_MAX_PIXELS, _MAX_SIDE_PIXELS = 30e6, 30e3
_POINTS_PER_PIXEL = 1.5
"""Twice the true scale, because Graphviz rounds glyph positions. Halving the dpi compensates."""
_PointFormatter = Callable[[Point], str]


def render_image(scene: Scene, format: str) -> bytes:
    """Return `scene` in `format`, which is `png` or `pdf`."""
    frame = scene.compute_frame()
    area, side = frame.width * frame.height, max(frame.width, frame.height)
    density = min(_MAX_PIXEL_DENSITY, math.sqrt(_MAX_PIXELS / area), _MAX_SIDE_PIXELS / side)
    dpi = 48 * density if format == "png" else 36

    def format_point(point: Point) -> str:
        return f"{(point[0] - frame.left) * _POINTS_PER_PIXEL:.2f},{(frame.bottom - point[1]) * _POINTS_PER_PIXEL:.2f}"

    shapes = [_format_xdot_shape(mark, format_point) for mark in scene.marks if not isinstance(mark, Text)]
    texts = [part for mark in scene.marks if isinstance(mark, Text) for part in _split_subscript(mark)]
    graph = graphviz.Graph(
        graph_attr={"layout": "nop2", "notranslate": "true", "pad": "0", "margin": "0", "bgcolor": "white"},
        node_attr={"shape": "none", "fixedsize": "true", "margin": "0", "height": "0.01", "fontname": FONT_FAMILIES},
    )
    # Old versions of Graphviz cannot read one long line, so each shape continues the string on a new one.
    graph.attr(dpi=f"{dpi:.1f}", bb=f"0,0,{format_point((frame.right, frame.top))}", _background=" \\\n".join(shapes))
    centre = (frame.left + frame.right) / 2, (frame.top + frame.bottom) / 2
    graph.node(
        "frame", "", pos=format_point(centre), width=_format_inches(frame.width), height=_format_inches(frame.height)
    )
    for index, text in enumerate(texts):
        graph.node(str(index), **_get_label_attributes(text, format_point))
    return run_graphviz(graph, format)


def _format_inches(pixels: float) -> str:
    return f"{pixels * _POINTS_PER_PIXEL / 72:.4f}"


def _format_xdot_shape(mark: Path | Circle, format_point: _PointFormatter) -> str:
    """Return the drawing operations for `mark` in Graphviz's xdot format."""
    style = mark.style
    settings = [
        ("S", f"setlinewidth({style.width * _POINTS_PER_PIXEL if style.stroke else 0:.2f})"),
        ("S", "dashed" if style.dashed else "solid"),
    ]
    settings += [("c", style.stroke or "#ffffff00"), ("C", style.fill or "#ffffff")]
    prefix = " ".join(f"{code} {len(value)} -{value}" for code, value in settings)
    if isinstance(mark, Circle):
        radius = f"{mark.radius * _POINTS_PER_PIXEL:.2f}"
        return f"{prefix} {'E' if style.fill else 'e'} {format_point((mark.x, mark.y))} {radius} {radius}".replace(
            ",", " "
        )
    points = [mark.start]
    for step in mark.segments + ((mark.start,),) * mark.closed:
        points += step if len(step) == 3 else (points[-1], step[0], step[0])
    return f"{prefix} {'b' if style.fill else 'B'} {len(points)} {' '.join(map(format_point, points))}".replace(
        ",", " "
    )


def _split_subscript(text: Text) -> Iterator[Text]:
    """Yield `text` and its subscript as separate marks, both anchored at the point where they meet."""
    if not text.subscript:
        yield text
        return
    joint = text.left + estimate_text_width(text.text, text.size)
    yield text._replace(x=joint, anchor="end", subscript="")
    yield Text(text.style, joint, text.y + text.size * SUBSCRIPT_DROP, text.subscript, text.size * SUBSCRIPT_SIZE)


def _get_label_attributes(text: Text, format_point: _PointFormatter) -> dict[str, str]:
    return {
        "label": graphviz.nohtml(escape_label(text.text) + {"start": "\\l", "middle": "", "end": "\\r"}[text.anchor]),
        "pos": format_point((text.left + text.width / 2, text.y - 0.32 * text.size)),
        "width": _format_inches(text.width),
        "fontsize": f"{text.size * _POINTS_PER_PIXEL:.2f}",
        "fontcolor": text.style.fill or "black",
    }
