"""Draw a net: validate the options and dispatch on the file extension."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from mplogic.base import limits
from mplogic.base.errors import InputError
from mplogic.base.files import write_atomically
from mplogic.base.keywords import check_keywords
from mplogic.base.messages import format_count, format_option
from mplogic.base.option_validation import check_choice, check_extension
from mplogic.diagrams.activity import Activity
from mplogic.diagrams.render.scene import Scene
from mplogic.diagrams.render.svg import to_svg
from mplogic.diagrams.schematic import legend, overview
from mplogic.diagrams.schematic.builder import SchematicBuilder
from mplogic.diagrams.schematic.symbols import DiagramStyle
from mplogic.diagrams.styles.canvas import Canvas
from mplogic.diagrams.styles.selection import MEMORY_CAPTION, STYLES, select_style
from mplogic.net.cone import extract_cone, find_used_inputs
from mplogic.net.net import Net

if TYPE_CHECKING:
    import graphviz

    from mplogic.diagrams.html.page import ExerciseFeedback

EXTENSIONS = (".svg", ".png", ".pdf", ".html", ".tikz", ".tex", ".dot")
Layout = Literal["columns", "graphviz"]
_GRAPHVIZ_EXTENSIONS = (".svg", ".png", ".pdf", ".dot")
_MAX_UNUSED_INPUTS = 4
"""If a net has more unused inputs than this, the diagram omits them."""


class DrawingWarning(UserWarning):
    """The diagram was written but is incomplete: a font is missing, or the net is too large and was summarized."""


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `mplogic.draw` and `Net.draw`."""

    values: Mapping[str, Any] | None = None
    """A value for each input, to show which units fire. With delays, sequences, whose last step is shown."""
    outputs: Sequence[str] | None = None
    """Draw only the cones of these outputs."""
    style: DiagramStyle | None = None
    """Draw units as "plain" circles or "classic" half-filled cells, or the net in one of `styles.selection.STYLES`.

    The default is the style that suits the net's structure, or else "plain".
    """
    legend: bool = False
    names: bool = True
    """Whether hidden units are labelled with their names."""
    caption: str | None = None
    layout: Layout = "columns"
    """With "columns", each synapse has its own row. "graphviz" has fewer features and accepts larger nets."""


class Picture:
    """A diagram in memory, which a notebook displays. `svg` holds its SVG source."""

    def __init__(self, net: Net, options: Mapping[str, Any]) -> None:
        self._net, self._options = net, dict(options)
        content = render_net(net, ".svg", **options)
        self.svg = content if isinstance(content, str) else content.decode()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the diagram to `path`, whose extension selects the format."""
        draw_net(self._net, path, **self._options)

    def __repr__(self) -> str:
        return f"<Picture of {self._net!r}>"

    def _repr_svg_(self) -> str:
        return self.svg


def draw_net(net: Net, path: str | os.PathLike[str] | None = None, **options: Any) -> Picture | None:
    """Write a diagram of `net` to `path`, or return it if `path` is None. `options` are the fields of `Options`."""
    if path is None:
        return Picture(net, options)
    extension = os.path.splitext(path)[1].lower()
    check_extension(extension, EXTENSIONS, path)
    write_atomically(path, render_net(net, extension, **options))
    return None


def build_graphviz_graph(net: Net, **options: Any) -> graphviz.Digraph:
    """Return `net` as a Graphviz graph. `options` are the fields of `Options`."""
    from mplogic.diagrams.render.dot import to_graphviz

    validated = _validate_options(net, options)
    if validated.legend or validated.style not in (None, "plain"):
        unsupported_option = format_option("legend") if validated.legend else format_option("style", validated.style)
        raise InputError(f"{unsupported_option} needs {format_option('layout', 'columns')}")
    net = net if validated.outputs is None else extract_cone(net, validated.outputs)
    return to_graphviz(net, validated.names, _compute_activity(net, validated), validated.caption or "")


def render_net(net: Net, extension: str, **options: Any) -> bytes | str:
    """Return the content of a diagram file with `extension`. `options` are the fields of `Options`.

    >>> from mplogic.net.unit import Unit
    >>> render_net(Net(["a", "b"], {"y": "y"}, [Unit("y", 2, ["a", "b"])]), ".svg", style="classic")[:4]
    '<svg'
    """
    check_extension(extension, EXTENSIONS)
    validated = _validate_options(net, options)
    net = net if validated.outputs is None else replace(extract_cone(net, validated.outputs), report=net.report)
    if validated.layout == "graphviz":
        return _render_with_graphviz(net, extension, options)
    if extension == ".dot":  # DOT holds no layout, so style and legend do not apply
        return build_graphviz_graph(net, **{**options, "style": None, "legend": False}).source
    is_page = extension == ".html"
    if not overview.is_drawable(net) and not select_style(net, validated.style, validated.values is not None, is_page):
        _emit_warning(
            f"the net is too large to draw ({overview.format_net_size(net)}), so this is a summary. "
            f"{overview.format_cone_suggestion(net)}"
        )
    if is_page:
        return render_net_page(net, validated)
    return render_scene(build_scene(net, validated), extension)


def _render_with_graphviz(net: Net, extension: str, options: Mapping[str, Any]) -> bytes | str:
    """Return the content of a file with `extension` that shows `net` in Graphviz's layout."""
    from mplogic.diagrams.render import dot

    if extension not in _GRAPHVIZ_EXTENSIONS:
        raise InputError(
            f"{format_option('layout', 'graphviz')} supports only {' '.join(_GRAPHVIZ_EXTENSIONS)}, got {extension}"
        )
    if extension == ".dot":
        return build_graphviz_graph(net, **options).source
    description = f"synapses and signals for Graphviz to lay out (for a part, give {format_option('outputs')})"
    limits.check_limit(net.synapse_count + len(net.levels) + len(net.outputs), limits.GRAPHVIZ_SIZE, description)
    graph = build_graphviz_graph(net, **options)
    _warn_about_missing_glyphs("".join(graph.source.split()))
    return dot.render_net_graph(graph, net, extension[1:])


def render_scene(scene: Scene, extension: str) -> bytes | str:
    """Return the content of a file with `extension`: any of `EXTENSIONS` except `.html` and `.dot`."""
    if extension in (".tikz", ".tex"):
        return _render_latex(scene, standalone=extension == ".tex")
    _warn_about_missing_glyphs(scene.collect_text())
    if extension == ".svg":
        return to_svg(scene)
    from mplogic.diagrams.render.raster import render_image

    return render_image(scene, extension[1:])


def build_scene(net: Net, options: Options, interactive: bool = False, keep_inputs: bool = False) -> Scene:
    """Return the diagram of `net` with its legend and captions, or a summary if it is too large.

    With `interactive`, signal styles are left to the HTML page. With `keep_inputs`, unused inputs are never omitted.
    """
    used_net = net if keep_inputs else _drop_unused_inputs(net)
    selection = select_style(used_net, options.style, options.values is not None, interactive)
    if selection is None:
        return overview.build_overview(net)
    activity, drawn_net, style = _compute_activity(net, options), selection.net, STYLES.get(selection.name)
    canvas = Canvas(drawn_net, activity, options.names, options.legend)
    if style:
        style.draw(canvas)
    else:
        canvas.marks += SchematicBuilder(drawn_net, selection.name, options.names, activity, interactive).build_marks()
    scene = Scene(f"A net with {overview.format_net_size(net)}", canvas.marks)
    if options.legend and (not style or style.has_legend):
        legend.add_legend(scene, drawn_net, activity is not None, not style or style.shows_endings)
    captions = [options.caption or "", *canvas.captions]
    captions += [MEMORY_CAPTION] if selection.is_memory else legend.generate_captions(drawn_net)
    if activity and net.has_delays and not interactive:
        captions.append(f"Shown at step t = {activity.step}.")
    if activity and activity.distributions and not interactive:
        captions.append("p is the probability that a unit fires.")
    if omitted_count := len(net.inputs) - len(used_net.inputs):
        captions.append(f"{format_count(omitted_count, 'unused input')} are left out.")
    legend.add_captions(scene, captions)
    return scene


def _validate_options(net: Net, options: Mapping[str, Any]) -> Options:
    """Return `options` as an `Options` with `outputs` split into a list, or raise if one is invalid for `net`."""
    check_keywords(options, Options.__annotations__, "draw")
    validated = Options(**options)
    if validated.style is not None:
        check_choice(validated.style, "style", get_args(DiagramStyle))
    check_choice(validated.layout, "layout", get_args(Layout))
    if validated.values is not None and not isinstance(validated.values, Mapping):
        raise InputError(
            f'values must map each input to its value, such as {{"a": 1, "b": 0}}, got a '
            f"{type(validated.values).__name__}"
        )
    outputs = validated.outputs
    if isinstance(outputs, str):  # comma-separated, as in `compile`
        outputs = [outputs] if outputs in net.outputs else [name.strip() for name in outputs.split(",")]
    if unknown := [name for name in outputs or () if name not in net.outputs]:
        raise InputError(f"{unknown[0]!r} is not an output of the net")
    return replace(validated, outputs=outputs)


def _compute_activity(net: Net, options: Options) -> Activity | None:
    """Return the signal values of `net` for `options.values`, or None if no values are given."""
    return None if options.values is None else Activity(net, options.values)


def _drop_unused_inputs(net: Net) -> Net:
    """Return `net` without its unused inputs if there are more than `_MAX_UNUSED_INPUTS`, and otherwise unchanged."""
    used = find_used_inputs(net)
    if len(net.inputs) - len(used) <= _MAX_UNUSED_INPUTS:
        return net
    return replace(net, inputs=tuple(used), scaling={name: net.scaling[name] for name in used if name in net.scaling})


def render_net_page(net: Net, options: Options, feedback: ExerciseFeedback | None = None) -> str:
    """Return the interactive HTML page of `net`. A net too large to draw is simulated beside its summary."""
    from mplogic.diagrams.html.page import render_page
    from mplogic.simulation.reference import parse_input_steps

    # The expected table and the don't cares can depend on inputs that the net does not read.
    keep_inputs = bool((feedback and feedback.expected_table) or (net.report and net.report.partial_spec))
    drawn_net = net if keep_inputs else _drop_unused_inputs(net)
    if drawn_net.synapse_count + len(drawn_net.levels) + len(drawn_net.outputs) > limits.PAGE_SYNAPSES:
        return render_page(overview.build_overview(net), feedback=feedback)
    if options.values is None:
        options = replace(options, values={name: _get_initial_input(net, name) for name in drawn_net.inputs})
    columns = {name: column for column, name in enumerate(net.inputs)}
    rows = parse_input_steps(net, options.values or {})[:, [columns[name] for name in drawn_net.inputs]]
    return render_page(
        build_scene(net, options, interactive=True, keep_inputs=keep_inputs), drawn_net, rows.tolist(), feedback
    )


def _get_initial_input(net: Net, name: str) -> float:
    """Return the page's initial value of input `name`: off for a bit, the data's centre for a scaled number."""
    if net.domain == "real" and name in net.scaling:
        return float(f"{net.scaling[name].offset:.3g}")
    return -1 if net.domain == "bipolar" else 0


def _render_latex(scene: Scene, standalone: bool) -> str:
    from mplogic.diagrams.render import tikz

    if unsupported := tikz.find_unsupported_characters(scene.collect_text()):
        _emit_warning(f"pdflatex cannot typeset {_format_characters(unsupported)}; compile with xelatex or lualatex")
        _warn_about_missing_glyphs(unsupported)
    return tikz.to_document(scene) if standalone else tikz.to_tikz(scene)


def _warn_about_missing_glyphs(text: str) -> None:
    from mplogic.diagrams.render.fonts import find_missing_characters

    if missing := find_missing_characters(text):
        _emit_warning(
            f"found no font on this machine for {_format_characters(missing)}, so the picture may show boxes;"
            " install one (for Chinese, Japanese or Korean: apt install fonts-noto-cjk)"
        )


def _format_characters(characters: Iterable[str]) -> str:
    characters = list(characters)
    return " ".join(characters[:8]) + " …" * (len(characters) > 8)


def _emit_warning(message: str) -> None:
    warnings.warn(message, DrawingWarning, stacklevel=2)
