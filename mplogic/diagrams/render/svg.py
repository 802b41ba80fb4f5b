"""Write a scene as SVG. Styles are attributes, because presentation programs ignore style sheets."""

from html import escape
from itertools import groupby

from mplogic.diagrams.render.fonts import FONT_FAMILIES
from mplogic.diagrams.render.scene import Circle, Mark, MarkStyle, Path, Point, Scene, Text, format_coordinate
from mplogic.diagrams.render.typography import SUBSCRIPT_DROP, SUBSCRIPT_SIZE


def to_svg(scene: Scene, tagged: bool = False) -> str:
    """Return the `<svg>` element. If `tagged`, each mark has its style name as `class` and its tag as `data-tag`."""
    frame = scene.compute_frame()
    size = f'width="{frame.width}" height="{frame.height}"'
    view_box = f"{frame.left} {frame.top} {frame.width} {frame.height}"
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{view_box}"'
        f' role="img" aria-label="{escape(scene.description)}" font-family="{FONT_FAMILIES}" stroke-linejoin="round">',
        f'<rect x="{frame.left}" y="{frame.top}" {size} fill="#fff"/>',
    ]
    for style, marks in groupby(scene.marks, key=lambda mark: mark.style):
        style_attributes, group = _format_style(style), list(marks)
        if tagged:
            lines += [
                _format_element(mark, f'{style_attributes} class="{style.name}" data-tag="{mark.tag}"')
                for mark in group
            ]
        elif len(group) == 1:
            lines.append(_format_element(group[0], style_attributes))
        else:
            lines += [f"<g{style_attributes}>", *(_format_element(mark, "") for mark in group), "</g>"]
    return "\n".join([*lines, "</svg>\n"])


def _format_style(style: MarkStyle) -> str:
    style_attributes = f' fill="{style.fill or "none"}"'
    if style.stroke:
        style_attributes += f' stroke="{style.stroke}" stroke-width="{style.width:g}"'
    return style_attributes + ' stroke-dasharray="4 3"' * style.dashed


def _format_element(mark: Mark, attributes: str) -> str:
    if isinstance(mark, Path):
        return f'<path{attributes} d="{_format_path_data(mark)}"/>'
    if isinstance(mark, Circle):
        return (
            f'<circle{attributes} cx="{format_coordinate(mark.x)}" cy="{format_coordinate(mark.y)}" '
            f'r="{format_coordinate(mark.radius)}"/>'
        )
    return _format_text(mark, attributes)


def _format_path_data(path: Path) -> str:
    def format_point(point: Point) -> str:
        return f"{format_coordinate(point[0])} {format_coordinate(point[1])}"

    segments = "".join(
        ("C" if len(segment) == 3 else "L") + " ".join(map(format_point, segment)) for segment in path.segments
    )
    return f"M{format_point(path.start)}{segments}{'Z' * path.closed}"


def _format_text(text: Text, attributes: str) -> str:
    """Return the `<text>` element for `text`, with the preformatted XML `attributes`."""
    content = escape(text.text, quote=False)
    if text.subscript:
        size, drop = format_coordinate(text.size * SUBSCRIPT_SIZE), format_coordinate(text.size * SUBSCRIPT_DROP)
        content += f'<tspan font-size="{size}" dy="{drop}">{escape(text.subscript)}</tspan>'
    if text.anchor != "start":
        attributes += f' text-anchor="{text.anchor}"'
    if "  " in text.text or text.text != text.text.strip():
        attributes += ' xml:space="preserve"'
    return (
        f'<text{attributes} x="{format_coordinate(text.x)}" y="{format_coordinate(text.y)}" '
        f'font-size="{text.size:g}">{content}</text>'
    )
