"""The page, driven in headless Chromium and compared with the Python simulator."""

import itertools
import random
import shutil

import numpy as np
import pytest

import mplogic
from mplogic.diagrams.drawing import DrawingWarning, draw_net
from mplogic.grading.submissions import grade
from mplogic.learning.estimators import Backprop, Cover, CoverMemory, Perceptron
from mplogic.net.coding import Lifting, Readout, Scaling
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS
from mplogic.net.unit import Synapse, Unit
from mplogic.simulation.evaluate import every_unit


@pytest.fixture(scope="module")
def browser_page(browser):
    return browser.new_page(offline=True, reduced_motion="reduce", viewport={"width": 1000, "height": 600})


@pytest.fixture
def open_net_page(browser_page, tmp_path):
    """Open a net's page. Any script error or request for another file fails the test."""
    errors, path = [], tmp_path / "net.html"
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "request": lambda request: request.url == path.as_uri() or errors.append(request.url),
    }
    for event, listener in listeners.items():
        browser_page.on(event, listener)

    def open_page(net, **options):
        draw_net(net, path, **options) if isinstance(net, Net) else shutil.copy(net, path)
        browser_page.goto(path.as_uri())
        return browser_page

    yield open_page
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
    assert not errors


def read_firing_states(page, net):
    """Return, for each unit, whether the diagram shows it as firing."""
    script = "units => units.map(unit => [+unit.dataset.tag.split(' ')[1], unit.dataset.state === 'fires'])"
    states = dict(page.locator("[data-tag^=unit]").evaluate_all(script))
    return {unit.name: int(states[index]) for index, unit in enumerate(net.units, len(net.input_signals))}


def read_table_rows(page):
    return page.locator("#table tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def generate_random_net(seed, delays):
    rng, inputs, names = random.Random(seed), ["a", "b", "c"], [f"u{i}" for i in range(8)]
    units = []
    for index, name in enumerate(names):
        synapses = []
        for delay in rng.choices(delays, k=3):
            source, weight = rng.choice(inputs + names[: None if delay else index]), rng.choice([1, 1, 2, -1, 0])
            synapses.append(Synapse(source, weight or 1, not weight, delay))
        units.append(Unit(name, rng.randint(0, 2), synapses, start=rng.randint(0, 1) * any(delays)))
    return Net(inputs, {"y": "u7", "z": "u4", "wire": "b"}, units)


@pytest.mark.parametrize("seed", range(2))
def test_toggling_inputs_by_keyboard_matches_the_simulator(open_net_page, seed):
    net = generate_random_net(seed, [0])
    page, values = open_net_page(net), [0, 0, 0]
    table = [[*row, *net(*row).values()] for row in itertools.product([0, 1], repeat=3)]
    assert read_table_rows(page) == [list(map(str, row)) for row in table]
    for key in "1213121":  # a Gray code, which visits every row
        page.keyboard.press(key)
        values[int(key) - 1] ^= 1
        assert read_firing_states(page, net).items() <= every_unit(net)(*values).items()
        assert page.locator("[aria-current] td").all_text_contents() == list(
            map(str, [*values, *net(*values).values()])
        )


@pytest.mark.parametrize("seed", range(2))
def test_stepping_matches_the_simulator(open_net_page, seed):
    net, rng = generate_random_net(seed, [0, 0, 1, 1, 3]), random.Random(seed)
    inputs = [[rng.randint(0, 1) for _ in net.inputs] for _ in range(10)]
    page, expected = open_net_page(net), every_unit(net).run(inputs)
    for step, (before, row) in enumerate(itertools.pairwise([[0, 0, 0], *inputs])):
        for key in ["ArrowRight"] * bool(step) + [str(i + 1) for i in range(3) if before[i] != row[i]]:
            page.keyboard.press(key)
        assert read_firing_states(page, net) == {unit.name: expected[unit.name][step] for unit in net.units}
    assert read_table_rows(page) == [[name, *map(str, values)] for name, values in net.run(inputs).signals]


def test_play_runs_on_and_reset_returns_to_the_start(open_net_page, latch_net):
    page = open_net_page(latch_net)
    page.get_by_role("button", name="reset = 0").click()
    page.click("#step")
    page.click("#play")
    page.get_by_text("t = 2", exact=True).wait_for()
    assert read_firing_states(page, latch_net) == {"q": 0}
    page.click("#reset")
    assert (page.text_content("#time"), page.text_content("#play"), read_firing_states(page, latch_net)) == (
        "t = 0",
        "Play",
        {"q": 1},
    )


def test_clicking_the_diagram_or_the_table_sets_inputs_and_pointing_shows_a_sum(open_net_page, xor_net):
    page = open_net_page(xor_net, values={"a": 1, "b": 0})
    page.click("[data-tag='input 1']")
    page.hover("[data-tag='unit 3']")
    assert page.text_content("#sum") == "excitation E = 1 + 1 = 2, active inhibitors I = 1, threshold T = 1"
    assert (
        page.text_content("#unit-description")
        == "y does not fire: the sum 2 reaches the threshold 1, but both vetoes it."
    )
    page.locator("#table tbody tr").nth(1).click()
    assert page.text_content("#unit-description") == "y fires: the sum 1 reaches the threshold 1."
    assert page.text_content("[data-tag='value 3']") == page.text_content("#answer") == "y = 1"
    page.hover("[data-tag='unit 2']")
    assert page.text_content("#unit-description") == "both does not fire: the sum 1 is below the threshold 2."


def test_weights_beyond_floating_point_stay_exact(open_net_page):
    net = Net(["a", "b"], {"y": "y"}, [Unit("y", 2**60 + 1, [Synapse("a", 2**60), "b"])])
    assert [row[-1] for row in read_table_rows(open_net_page(net))] == ["0", "0", "0", "1"]


def test_a_learned_net_takes_numbers_and_agrees_for_every_transfer_function(open_net_page):
    synapses = [Synapse("x", 0.8), Synapse("z", -1.3), Synapse("height", 0.4)]
    units = [Unit(name, 0.3, synapses, transfer=name, gain=0.7) for name in TRANSFERS if name != "stochastic"]
    coding = {"domain": "real", "scaling": {"x": Scaling(1, 2)}, "lifting": Lifting("height", 3)}
    net = Net(["x", "z"], {unit.name: unit.name for unit in units}, units, **coding)
    page = open_net_page(net)
    for point in (2.5, 0.25), (-1, 2), (0, 9):  # the last lies beyond the sphere
        for field, value in zip(page.locator("#inputs input").all(), point, strict=True):
            field.fill(str(value))
        displayed = [text.split("=")[1] for text in page.locator("[data-tag^=value]").all_text_contents()]
        assert [float(text.replace("−", "-")) for text in displayed] == pytest.approx(
            net.evaluate([point])[0], rel=5e-3
        )


def test_names_appear_as_typed(open_net_page, special_name_net, special_names):
    page = open_net_page(special_name_net)
    assert page.locator("#table th").all_text_contents() == [*special_name_net.inputs, *special_name_net.outputs]
    svg_texts = {text.removesuffix(" = 0") for text in page.locator("svg text").all_text_contents()}
    assert set(special_names) <= svg_texts
    assert page.title() == ", ".join(special_name_net.outputs)


def test_dragging_pans_the_wheel_zooms_and_fit_undoes_both(open_net_page, xor_net):
    page = open_net_page(xor_net)
    unit = page.locator("[data-tag='unit 2']")
    start = unit.bounding_box()
    page.mouse.move(100, 150)
    page.mouse.down()
    page.mouse.move(160, 190)
    page.mouse.up()
    assert [unit.bounding_box()[axis] - start[axis] for axis in "xy"] == pytest.approx([60, 40], abs=1)
    page.dispatch_event("#stage > svg", "wheel", {"deltaY": -100})
    assert unit.bounding_box()["width"] > 1.1 * start["width"]
    page.click("#fit")
    assert unit.bounding_box() == pytest.approx(start, abs=1)


def test_a_net_too_large_to_draw_gets_a_page_with_its_summary(open_net_page):
    with pytest.warns(DrawingWarning):
        page = open_net_page(Net(["a"], {"y": "u0"}, [Unit(f"u{i}", 1, ["a"]) for i in range(999)]))
    assert "999" in page.locator("svg text").all_text_contents()
    page.keyboard.press("1")
    assert page.text_content("#answer") == "y = 1"


def read_predicted_classes(page, points):
    """Type each point into the fields, and read the class that the page names."""
    script = """points => points.map(point => {
        document.querySelectorAll("#inputs input").forEach((field, i) => {
            field.value = point[i];
            field.dispatchEvent(new Event("input"));
        });
        return document.querySelector("#answer output").textContent;
    })"""
    return page.evaluate(script, points)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [
        Cover(),
        Cover(reject=True),
        Cover(method="classic"),
        Cover(method="alternating"),
        Perceptron(epochs=5),
        Backprop(hidden=[3], epochs=30),
    ],
    ids=repr,
)
def test_the_class_is_that_of_predict_on_a_grid_that_reaches_far_beyond_the_samples(open_net_page, learner):
    points = np.random.default_rng(0).normal(size=(30, 2)) * [1, 20] + [3, 100]
    net = learner.fit(points, np.array(["ash", "elm", "oak"])[np.argsort(points @ [20, 1]) % 3]).net_
    grid = [[x, y] for x in np.linspace(-3, 9, 15).tolist() for y in np.linspace(-20, 220, 15).tolist()]
    assert read_predicted_classes(open_net_page(net), grid) == [label or "none" for label in net.predict(grid).tolist()]


def test_a_memory_names_the_class_on_which_it_settles(open_net_page):
    units = [Unit("held", 1, ["x", Synapse("held", delay=1)]), Unit("y", 1, [Synapse("held", delay=1)])]
    net = Net(["x"], {"y": "y"}, units, domain="real", readouts=[Readout("seen", {"no": [], "yes": "y"})])
    assert (
        read_predicted_classes(open_net_page(net), [[0.5], [2]]) == net.predict([[0.5], [2]]).tolist() == ["no", "yes"]
    )


@pytest.mark.parametrize("typed", ["", "-", "1e", "1 5", "0x10", "1/2/3", "1½", "Infinity"])
def test_a_field_without_a_number_gives_no_answer(open_net_page, typed):
    page = open_net_page(Net(["x"], {"y": "y"}, [Unit("y", 0, ["x"])], domain="real"))
    page.fill("#inputs input", "")
    page.locator("#inputs input").press_sequentially(typed)
    assert page.text_content("#result") == "Give a number for x."
    assert page.text_content("[data-tag^=value]") == "y = ?"
    page.fill("#inputs input", "-2")
    assert page.text_content("#result") == "y = 0"


def test_an_input_sequence_is_retained_and_can_be_replayed(open_net_page, latch_net):
    input_values = {"set": "01000", "reset": "10001"}
    page, run = open_net_page(latch_net, values=input_values), latch_net.run(input_values)
    assert read_table_rows(page) == [[name, *map(str, values)] for name, values in run.signals]
    page.keyboard.press("ArrowLeft")
    assert (page.text_content("#time"), read_firing_states(page, latch_net)) == ("t = 3", {"q": 1})
    page.click("#reset")
    for value in run["q"].tolist():
        assert read_firing_states(page, latch_net) == {"q": value}
        page.click("#step")


def test_a_long_waveform_scrolls_back_to_its_start(open_net_page, latch_net):
    page = open_net_page(latch_net, values={"set": "0" * 500, "reset": "01" + "0" * 498})
    page.fill("#step-slider", "0")
    page.locator("#table thead th").nth(2).click()
    assert (page.text_content("#time"), read_table_rows(page)[2][:3]) == ("t = 1", ["q", "1", "0"])


def test_a_changed_weight_or_threshold_shows_in_the_diagram_and_marks_the_wrong_rows(open_net_page, xor_net):
    page = open_net_page(xor_net)
    page.click("[data-tag='unit 2']")
    page.get_by_label("threshold").fill("2.5")
    assert page.locator("tr.wrong td").all_text_contents() == ["1", "1", "1", "✗ 0"]
    assert page.text_content("#score") == "✗ 1 of the 4 rows is wrong."
    page.get_by_label("weight of b").fill("2")
    assert page.text_content("#score") == "✓ All 4 rows are right."
    assert sorted(page.locator("text.changed").all_text_contents()) == ["2", "2.5"]
    page.get_by_label("weight of a").fill("-1")
    assert page.locator(".subtracts:visible").count() == 1
    page.click("#undo")
    assert (page.text_content("#score"), page.locator("text.changed, .subtracts:visible").count()) == ("", 0)


def test_a_change_to_a_sequential_net_marks_the_wrong_steps(open_net_page, latch_net):
    page = open_net_page(latch_net, values={"set": "000", "reset": "001"})
    page.get_by_label("threshold").fill("2")
    assert page.text_content("#score") == "✗ The outputs are wrong at 2 of 3 steps."


def test_feedback_opens_on_a_failing_row_and_lets_the_student_fix_the_net(open_net_page, tmp_path):
    text = '# </pre><script>document.title = "x"</script>\n"<b>" = B + A >= 2\nout = A + B - 2*"<b>" >= 2'
    grade("y = a ^ b", {"<i>me": text}, feedback=tmp_path / "pages")
    page = open_net_page(tmp_path / "pages/_i_me.html")
    numbered_text = "\n".join(f"{number:3}  {line}" for number, line in enumerate(text.splitlines(), 1))
    assert (page.title(), page.text_content("#feedback pre")) == ("<i>me: wrong", numbered_text)
    assert page.locator("[aria-current] td").all_text_contents() == ["0", "1", "0", "✗ 1"]
    assert page.text_content("#score") == "✗ 2 of the 4 rows are wrong."
    page.get_by_label("threshold").fill("1")
    assert page.text_content("#score") == "✓ All 4 rows are right."


def test_feedback_on_a_sequential_net_checks_changes_on_the_counterexample(open_net_page, tmp_path):
    grade("y(t) = x(t-1) & x(t-2)", {"me": "y(t) = x(t-1) + x(t-2) >= 1"}, feedback=tmp_path)
    page = open_net_page(tmp_path / "me.html")
    assert page.text_content("#score") == "✗ On the input that failed, y is still wrong."
    page.get_by_label("threshold").fill("2")
    assert page.text_content("#score").startswith("✓") and page.locator(".wrong").count() == 0


def test_dragging_from_an_input_does_not_flip_it(open_net_page, xor_net):
    page = open_net_page(xor_net)
    page.hover("[data-tag='input 0']")
    page.mouse.down()
    page.mouse.move(300, 300, steps=3)
    page.mouse.up()
    assert page.locator("[aria-pressed=true]").count() == 0
    page.click("[data-tag='input 0']")
    assert page.locator("[aria-pressed=true]").count() == 1


def test_the_keyboard_pans_and_zooms(open_net_page, xor_net):
    page = open_net_page(xor_net)
    unit = page.locator("[data-tag='unit 2']")
    start = unit.bounding_box()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Shift+ArrowDown")
    assert [unit.bounding_box()[axis] - start[axis] for axis in "xy"] == pytest.approx([60, -60], abs=1)
    page.keyboard.press("+")
    assert unit.bounding_box()["width"] > 1.3 * start["width"]
    page.keyboard.press("0")
    assert unit.bounding_box() == pytest.approx(start, abs=1)


def type_text(field, text):
    """Replace the field's text, one keystroke at a time."""
    field.press("ControlOrMeta+a")
    field.press("Backspace")
    field.press_sequentially(text)


@pytest.mark.parametrize("text", ["1/2", "−1.5", "–2", "+3", "-3/4", ".25", "2.0", " 1 / 8 ", "－１．５", "-0", "007"])
def test_a_typed_number_has_the_value_that_it_has_in_a_net_file(open_net_page, text):
    expected = mplogic.read(f"y fires when a + b >= {text}").units[0].threshold
    page = open_net_page(Net(["x"], {"y": "y"}, [Unit("y", 0, ["x"], transfer="linear")], domain="real"))

    def read_output():
        return float(page.text_content("#answer output").replace("−", "-"))

    type_text(page.locator("#inputs input"), text)
    assert read_output() == expected
    type_text(page.get_by_label("weight of x"), text)
    assert read_output() == pytest.approx(expected**2, rel=5e-3)
    type_text(page.get_by_label("weight of x"), "0")
    type_text(page.get_by_label("threshold"), text)
    assert read_output() == -expected


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("1,5", "Write decimals with a point, and no commas."),
        ("1/0", "The denominator is 0."),
        ("1e999", "The number is out of range."),
        ("1e-999", "The number is out of range."),
    ],
)
def test_invalid_text_stays_in_its_field_until_it_is_corrected(open_net_page, xor_net, text, expected_message):
    page = open_net_page(xor_net)
    type_text(page.get_by_label("threshold"), text)
    page.select_option("#unit-select", label="both")
    assert page.text_content("#result") == f"Give a number for the threshold in y. {expected_message}"
    assert page.text_content("#score") == ""
    page.select_option("#unit-select", label="y")
    assert page.get_by_label("threshold").input_value() == text
    page.click("#undo")
    assert page.text_content("#result") == "y = 0"


def test_a_typed_integer_beyond_floating_point_stays_exact(open_net_page):
    page = open_net_page(Net(["a", "b"], {"y": "y"}, [Unit("y", 1, [Synapse("a", 2**60), "b"])]))
    type_text(page.get_by_label("threshold"), f"+{2**60 + 1}.0")
    assert [row[2] for row in read_table_rows(page)] == ["0", "0", "0", "1"]


@pytest.mark.parametrize("options", [{}, {"outputs": ["y"]}])
def test_a_change_on_a_dont_care_row_is_not_wrong(open_net_page, options):
    net = mplogic.compile("y(a, b) = Σm(3) + d(1, 2)", optimize="none")
    net = mplogic.Net(net.inputs, {"y": "y"}, [Unit("y", 2, ["a", "b"])], report=net.report)
    page = open_net_page(net, **options)
    type_text(page.get_by_label("threshold"), "1")
    assert (page.text_content("#score"), page.locator(".wrong").count()) == ("✓ All 4 rows are right.", 0)
    type_text(page.get_by_label("threshold"), "0")
    assert page.text_content("#score") == "✗ 1 of the 4 rows is wrong."


def test_a_change_on_a_dont_care_step_is_not_wrong(open_net_page, tmp_path):
    (path := tmp_path / "toggle.kiss2").write_text(".i 1\n.o 1\n0 s s 0\n1 s t 0\n0 t t -\n1 t s -\n")
    compiled = mplogic.compile(path)
    [name], [output] = compiled.inputs, compiled.outputs
    net = Net([name], {output: "u"}, [Unit("u", 2, [Synapse(name, delay=1)])], report=compiled.report)
    page = open_net_page(net, values={name: "010"})
    type_text(page.get_by_label("threshold"), "1")
    assert page.text_content("#score") == "✓ The outputs are right at every step so far."
    type_text(page.get_by_label("threshold"), "0")
    assert page.text_content("#score") == "✗ The outputs are wrong at 2 of 3 steps."


def test_feedback_keeps_its_table_when_the_net_ignores_most_inputs(open_net_page, tmp_path):
    key = "y(a, b, c, d, e, f) = Σm(63) + d(0)"
    net = Net(list("abcdef"), {"y": "y"}, [Unit("y", 1, ["a"])])
    grade(key, {"me": net}, feedback=tmp_path)
    page = open_net_page(tmp_path / "me.html")
    type_text(page.get_by_label("threshold"), "0")
    assert page.text_content("#score") == "✗ 62 of the 64 rows are wrong."


@pytest.mark.parametrize("model", ["mp", "threshold", None])
def test_feedback_approves_a_negative_weight_only_outside_the_mp_model(open_net_page, tmp_path, model):
    grade("y = a & ~b", {"me": "y = a + b >= 1"}, model=model, feedback=tmp_path)
    page = open_net_page(tmp_path / "me.html")
    type_text(page.get_by_label("weight of b"), "−1")
    violation = "✗ y gives b the weight −1, but the mp model has no negative weights."
    assert page.text_content("#score") == (violation if model == "mp" else "✓ All 4 rows are right.")


def test_feedback_does_not_approve_a_veto_in_the_threshold_model(open_net_page, tmp_path):
    grade("y = a & ~b", {"me": "y fires when a >= 1, unless b"}, model="threshold", feedback=tmp_path)
    assert (
        open_net_page(tmp_path / "me.html").text_content("#score")
        == "✗ b vetoes y, but the threshold model has no vetoes."
    )


@pytest.mark.parametrize(("max_latency", "mark"), [(1, "✗"), (2, "✓")])
def test_feedback_approves_a_change_only_within_the_latency_limit(open_net_page, tmp_path, max_latency, mark):
    grade("y = a & b", {"me": "y(t) = a(t-2) + b(t-2) >= 3"}, max_latency=max_latency, feedback=tmp_path)
    page = open_net_page(tmp_path / "me.html")
    type_text(page.get_by_label("threshold"), "2")
    assert page.text_content("#score").startswith(mark)


def test_a_stochastic_net_shows_probabilities_and_is_compared_by_them(open_net_page):
    page = open_net_page(mplogic.read("h = stochastic(a + b - 1.5), gain 2; y = h + a >= 2"), values={"a": 1, "b": 0})
    assert [row[2] for row in read_table_rows(page)] == ["0", "0", "1 with p = 0.269", "1 with p = 0.731"]
    assert page.text_content("#result") == "y = 1 with p = 0.269The diagram shows one random draw."
    assert page.text_content("[data-tag='note 2']") == "p = 0.269"
    type_text(page.get_by_label("threshold"), "1.5")
    assert page.text_content("#score") == "✓ All 4 rows are right."


def test_a_memory_recalls_what_predict_recalls_on_a_tie(open_net_page):
    net = CoverMemory(method="classic").fit([[1, -1], [-1, 1], [1, 1]]).net_
    page = open_net_page(net, values=dict.fromkeys(net.inputs, -1))
    recalled = [float(text) for text in page.locator("#answer output").all_text_contents()]
    assert recalled in ([1, -1], [-1, 1])


def is_in_view(page, selector, frame_selector):
    """Return whether every element that matches `selector` lies within the element `frame_selector`."""
    script = """(nodes, selector) => nodes.length > 0 && nodes.every(node => {
        const [box, frame] = [node, document.querySelector(selector)].map(node => node.getBoundingClientRect());
        return box.width && box.left >= frame.left && box.right <= frame.right && box.top >= frame.top
            && box.bottom <= Math.min(frame.bottom, innerHeight);
    })"""
    return page.locator(selector).evaluate_all(script, frame_selector)


def test_undo_and_every_weight_field_are_in_view(open_net_page):
    inputs = [f"input{index}" for index in range(16)]
    page = open_net_page(Net(inputs, {"y": "y"}, [Unit("y", 9, inputs)]))
    original_size = page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 800})
    page.get_by_label("threshold").fill("1")
    is_visible = is_in_view(page, "#undo, #parameters input", "#unit")
    page.set_viewport_size(original_size)
    assert is_visible


def test_keyboard_focus_pans_to_the_unit(open_net_page):
    page = open_net_page(generate_random_net(0, [0]))
    page.focus("#stage")
    for key in "+++++":
        page.keyboard.press(key)
    assert not is_in_view(page, "[data-tag^=unit]", "#stage")
    for _ in range(8):
        page.keyboard.press("Tab")
        assert is_in_view(page, "[data-tag^=unit]:focus", "#stage")
