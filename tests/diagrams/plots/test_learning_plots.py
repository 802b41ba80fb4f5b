import numpy as np
import pytest

import mplogic
from mplogic.diagrams.plots.learning_plots import plot_boundary, plot_errors
from mplogic.learning.history import History
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.unit import Synapse, Unit


def get_boundary_vertices(figure):
    return figure.axes[0].collections[0].get_paths()[0].vertices


def test_the_error_curve_shows_the_errors(tmp_path):
    figure = plot_errors(History("mistakes", errors=[3, 1, 0]), tmp_path / "errors.png")
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 3], [2, 1], [3, 0]]
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def test_the_line_lies_where_the_sum_meets_the_threshold_and_names_stay_text(tmp_path):
    net = Net(["$\\frac$", "<b>"], {"y": "y"}, [Unit("y", 1, ["$\\frac$", "<b>"])], scaling={"<b>": Scaling(0, 2)})
    figure = plot_boundary(net, [[0, 0], [1, 1]], ["_no", "yes"], tmp_path / "line.svg")
    assert get_boundary_vertices(figure) @ [1, 0.5] == pytest.approx(1)
    assert "<b>" not in (tmp_path / "line.svg").read_text()


def test_a_cap_is_a_circle():
    unit, readout = Unit("cap", -1, [Synapse("square", -1)]), Readout("where", {"out": [], "in": "cap"})
    net = Net(["a", "b"], {"y": "cap"}, [unit], lifting=Lifting("square"), readouts=[readout])
    figure = plot_boundary(net, [[0, 0], [2, 2], [-2, -2]], ["in", "out", "out"])
    assert np.linalg.norm(get_boundary_vertices(figure), axis=1) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("inputs", "projection"), [("a", "rectilinear"), ("abc", "3d"), ("abcde", "rectilinear")])
def test_any_number_of_inputs_can_be_plotted(inputs, projection):
    net = Net(list(inputs), {"y": "y"}, [Unit("y", 1, list(inputs))])
    rows = np.random.default_rng(0).normal(size=(30, len(inputs)))
    axes = plot_boundary(net, rows, (rows.sum(axis=1) >= 1).astype(int)).axes[0]
    assert (axes.name, len(axes.collections)) == (projection, 3)  # the boundary and two classes


def test_a_boundary_that_touches_no_sample_is_drawn_at_its_threshold():
    net = mplogic.Net(["a", "b"], ["y"], [mplogic.Unit("y", 0, ["b"])], domain="bipolar")
    boundary = mplogic.plot_boundary(net, [[1, -1], [1, 1]], [0, 1]).axes[0].collections[0]
    assert abs(boundary.get_paths()[0].vertices[:, 1]).max() < 1e-9
