"""The built site in Chromium. MPLOGIC_PLAYGROUND names the directory that `python -m playground` wrote."""

import itertools
import json
import os
import random
import re
from pathlib import Path

import pytest

import mplogic
from playground.browser import type_text, wait_until_idle
from playground.server import serve_in_background

SITE = os.environ.get("MPLOGIC_PLAYGROUND", "")
NOTATIONS = [("~{}", " & ", " | ", " ^ "), ("{}'", "*", " + ", " ^ "), ("(not {})", " and ", " or ", " xor ")]
SLOW_SOURCE = "p(a,b,c,d,e,f) = m(1,2,4,7,9,14,19,21,22,27,28,31,33,38,40,43,45,50,52,55,57,58,62)"

pytestmark = pytest.mark.skipif(not SITE, reason="MPLOGIC_PLAYGROUND does not name a built site")


@pytest.fixture(scope="module")
def server():
    with serve_in_background(Path(SITE).resolve()) as server:
        yield server


@pytest.fixture(scope="module")
def shared_page(browser, server):
    context = browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion="reduce")
    context.set_default_timeout(180_000)
    page = context.new_page()
    page.goto(server.url)
    return page


@pytest.fixture
def page(shared_page, server):
    """Provide the page with empty fields. A script error, a dialog or a request outside the site fails the test."""
    failures = []
    listeners = {
        "weberror": lambda error: failures.append(error.error),
        "dialog": lambda dialog: (failures.append(dialog.message), dialog.dismiss()),
        "console": lambda message: "Content Security Policy" in message.text and failures.append(message.text),
        "request": lambda request: request.url.removeprefix("blob:").startswith(server.url) or failures.append(request),
    }
    for event, listener in listeners.items():
        shared_page.context.on(event, listener)
    open_link(shared_page, f"{server.url}#source=")
    yield shared_page
    for event, listener in listeners.items():
        shared_page.context.remove_listener(event, listener)
    assert not failures


def open_link(page, link):
    """Follow `link`, which differs from the page's address only in its fragment."""
    script = """link => new Promise(resolve => {
        history.replaceState(null, "", "#previous");
        addEventListener("hashchange", () => resolve(), {once: true});
        location.href = link;
    })"""
    wait_until_idle(page)
    page.evaluate(script, link)
    wait_until_idle(page)


def enter_text(page, field, text):
    type_text(page, field, text)
    wait_until_idle(page)


def get_diagram(page):
    page.locator("#diagram").scroll_into_view_if_needed()
    page.wait_for_selector("#diagram iframe:only-child[style]")
    return page.frame_locator("#diagram iframe")


def generate_expression(rng, names, notation, size):
    if size == 1:
        return rng.choice(["{}", notation[0]]).format(rng.choice(names))
    left, right = (generate_expression(rng, names, notation, part) for part in (size // 2, size - size // 2))
    return f"({left}{rng.choice(notation[1:])}{right})"


def generate_case(seed):
    """Return a source, its options, and an answer, which for an even `seed` is the listing of a correct net."""
    rng = random.Random(seed)
    names, notation = "abcd"[: rng.randint(3, 4)], rng.choice(NOTATIONS)
    outputs, options = ["y"], {"model": rng.choice(["", "threshold"]), "max-fanin": "", "timing": ""}
    match seed % 5:
        case 0:
            rows = (" ".join([*row, rng.choice("0011-")]) for row in itertools.product("01", repeat=3))
            source = "\n".join(["a b c y", *rows])
        case 1:
            source = f"y(a,b,c,d) = m({','.join(map(str, rng.sample(range(16), rng.randint(3, 10))))})"
        case 2:
            outputs = ["y", "z"]
            source = "; ".join(f"{name} = {generate_expression(rng, 'abc', notation, 4)}" for name in outputs)
        case _:
            source = f"y = {generate_expression(rng, names, notation, rng.randint(4, 7))}"
            options |= {3: {"max-fanin": "3"}, 13: {"timing": "stepped"}}.get(seed % 20, {})
    if seed % 2:
        return (
            source,
            options,
            "; ".join(f"{name} = {generate_expression(rng, 'abc', notation, 2)}" for name in outputs),
        )
    return source, options, None


def test_random_sources_agree_with_the_command_line(page, cli, tmp_path):
    minimal_count, verdicts = 0, []
    page.locator("#more-options").evaluate("details => details.open = true")
    for seed in range(50):
        source, options, answer = generate_case(seed)
        (tmp_path / "source.txt").write_text(source)
        flags = [f"--{flag}={value}" for flag, value in options.items() if value]
        expected = json.loads(cli("compile", "source.txt", *flags, "--json", "-o", "expected.net")[1])
        answer = answer or (tmp_path / "expected.net").read_text()
        expected_verdict = json.loads(cli("verify", "source.txt", answer, "--json")[1])["status"]

        type_text(page, "answer", "")
        for flag, value in options.items():
            if page.input_value(field := f"[name={flag}]") != value:
                (page.fill if flag == "max-fanin" else page.select_option)(field, value)
        type_text(page, "source", source)
        page.focus("#answer")
        (page.keyboard.type if seed % 2 else page.keyboard.insert_text)(answer)
        wait_until_idle(page)

        assert page.is_hidden("#stale"), source
        assert page.get_attribute("#proof", "data-status") == expected["verdict"]["status"], source
        assert page.get_attribute("#verdict", "data-status") == expected_verdict, (source, answer)
        verdicts.append(expected_verdict)
        if expected["minimal"] and "minimal" in (size := page.text_content("#size")):
            assert int(size.split()[0]) == expected["units"], source
            minimal_count += 1
    assert minimal_count >= 35 and set(verdicts) == {"proved", "different"}


def test_a_mistake_is_marked_and_the_last_good_net_stays(page):
    enter_text(page, "source", "p = a & b\nq = a | b")
    size = page.text_content("#size")
    page.keyboard.insert_text(" | | c")
    wait_until_idle(page)
    assert page.text_content("#source-error").startswith("Line 2, column 13: ")
    assert page.locator("mark").evaluate("mark => mark.previousSibling.data") == "q = a | b | "
    assert page.is_visible("#stale") and page.text_content("#size") == size


def test_the_diagram_and_the_worked_table_follow_the_source(page):
    enter_text(page, "source", "door & ~key")
    assert page.locator("#worked-table tbody").last.locator("td").all_text_contents() == [*"11y111", "vetoed", "0"]
    diagram = get_diagram(page)
    diagram.get_by_role("button", name="door = 0").press("Enter")
    assert diagram.locator("#answer").text_content() == "y = 1"


def test_downloads_hold_the_net(page, tmp_path):
    enter_text(page, "source", "a ^ b")
    for extension in "svg", "png", "tikz", "v", "json", "html":
        with page.expect_download() as download:
            page.press(f"#downloads [value={extension}]", "Enter")
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert mplogic.verify(tmp_path / "net.v", "a ^ b") and mplogic.verify(tmp_path / "net.json", "a ^ b")
    for extension in "svg", "tikz":
        mplogic.load(tmp_path / "net.json").save(expected := tmp_path / f"expected.{extension}")
        assert (tmp_path / f"net.{extension}").read_text() == expected.read_text()
    assert (tmp_path / "net.png").read_bytes().startswith(b"\x89PNG")


def test_a_dropped_table_is_compiled(page):
    script = """() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["p;q;r\\r\\n0;0;1\\r\\n0;1;1\\r\\n1;0;1\\r\\n1;1;0\\r\\n"], "nand.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script)
    page.wait_for_url(re.compile("read-as=csv"))
    enter_text(page, "answer", "~(p & q)")
    assert page.text_content("#verdict") == "proved equal on all 4 rows"


def test_an_exercise_hides_its_key_and_grades_a_net(page):
    enter_text(page, "source", "secret = a ^ b")
    page.press("#create-exercise", "Enter")
    page.keyboard.type("Build <b>XOR</b>")
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    link = page.input_value("#exercise-link")
    page.keyboard.press("Escape")
    open_link(page, link)
    assert page.text_content("#task") == "Build <b>XOR</b>" and "secret" not in link
    assert page.is_hidden("#source") and page.is_hidden("#diagram")
    enter_text(page, "answer", "secret fires when a + b >= 1")
    assert page.text_content("#differences pre") == "a=1 b=1 gives secret=1, not secret=0"
    page.keyboard.type(", unless h\nh fires when a + b >= 2")
    wait_until_idle(page)
    assert page.text_content("#verdict") == "right, 2 units, the fewest known"


def test_markup_in_names_stays_text(page):
    name = "</script><img src=x onerror=alert(1)>"
    page.fill("#source", f'y fires when "{name}" + b >= 2')
    enter_text(page, "answer", "b")
    diagram = get_diagram(page)
    assert name in page.text_content("#differences") and name in diagram.locator("svg").text_content()
    assert page.locator("main img").count() == diagram.locator("img").count() == 0


def test_a_large_source_gets_the_command(page):
    page.fill("#source", " ^ ".join(f"(x{i} & x{i + 1} | x{i + 2})" for i in range(20)))
    wait_until_idle(page)
    assert page.inner_text("#command") == "mplogic compile source.logic -o net.html"


def test_stop_keeps_the_best_net_so_far(page):
    page.fill("#source", SLOW_SOURCE)
    page.get_by_text("the search continues").wait_for()
    page.press("#stop", "Enter")
    wait_until_idle(page)
    assert "was stopped" in page.text_content("#notes") and page.get_attribute("#proof", "data-status") == "proved"
    enter_text(page, "source", "a & b")
    assert page.text_content("#size").startswith("1 unit, 2 synapses")


def test_no_example_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    widths = []
    for title in "Seven-segment decoder", "Binary counter":
        page.select_option("#examples", label=title)
        wait_until_idle(page)
        for root in page.locator("html"), get_diagram(page).locator("html"):
            widths.append(root.evaluate("root => root.scrollWidth - root.clientWidth"))
    page.set_viewport_size({"width": 1280, "height": 800})
    assert widths == [0] * 4


def test_a_link_restores_the_state_from_the_cache(page, server):
    page.select_option("[name=model]", "threshold")
    type_text(page, "source", "y = ¬a ∧ b  # 100% & more.")
    enter_text(page, "answer", "a")
    page.wait_for_url(re.compile("answer=a$"))
    selectors = "#source", "#answer", "[name=model]"
    expected = [*map(page.input_value, selectors), page.text_content("#listing"), page.text_content("#verdict")]
    server.requested_paths.clear()
    page.reload()
    wait_until_idle(page)
    assert [*map(page.input_value, selectors), page.text_content("#listing"), page.text_content("#verdict")] == expected
    assert [path for path in server.requested_paths if path.endswith(".bin")] == []


def test_an_example_shows_without_the_runtime(browser, server):
    with browser.new_context() as context:
        context.route("**/runtime/**", lambda route: route.abort())
        page = context.new_page()
        page.goto(server.url)
        assert get_diagram(page).locator("#answer").text_content() == "sum = 0carry = 0"
        enter_text(page, "source", "a")
        assert "could not start" in page.text_content("#problem-text")


def test_the_download_is_under_30_megabytes():
    assert sum(path.stat().st_size for path in Path(SITE).rglob("*") if path.is_file()) < 30_000_000
