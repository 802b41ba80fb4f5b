import json

import pytest


def test_each_output_gets_its_own_format(cli, tmp_path):
    status, out, _ = cli("draw", "a & b", "-o", "a.svg", "-o", "a.PNG", "-o", "a.pdf", "--json")
    assert (status, json.loads(out)["files"]) == (0, ["a.svg", "a.PNG", "a.pdf"])
    assert [(tmp_path / name).read_bytes()[:4] for name in json.loads(out)["files"]] == [b"<svg", b"\x89PNG", b"%PDF"]


def test_set_shows_what_fires(cli, tmp_path):
    assert cli("draw", "a & b", "--set", "a=1", "--set", "b = 0", "--caption", "Not yet", "-o", "a.svg")[0] == 0
    assert all(text in (tmp_path / "a.svg").read_text() for text in ["1 &lt; 2", "y = 0", "Not yet"])


def test_outputs_draws_one_cone(cli, tmp_path):
    assert cli("draw", "kept = a & b; dropped = a | b", "--outputs", "kept", "-o", "a.svg")[0] == 0
    assert ">kept<" in (svg := (tmp_path / "a.svg").read_text())
    assert "dropped" not in svg


def test_verify_draws_its_counterexample(cli, tmp_path):
    assert cli("verify", "a | b", "a ^ b", "--draw", "a.svg")[0] == 1
    assert "the other side gives y = 0" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["-o", "a.jpg"], ".svg"),
        (["-o", "a.svg", "--set", "a"], "--set"),
        (["-o", "a.svg", "--set", "a=1"], "--set b="),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(cli, tmp_path, argv, message):
    status, _, err = cli("draw", "a & b", *argv)
    assert (status, message in err, list(tmp_path.iterdir())) == (2, True, [])


def test_without_an_output_path_a_new_svg_is_written(cli, tmp_path):
    (tmp_path / "net.svg").write_text("earlier")
    (tmp_path / "toggle.logic").write_text("q(t) = q(t-1) ^ x")
    assert "wrote net-2.svg" in cli("draw", "a & b")[2]
    assert "wrote toggle.svg" in cli("draw", "toggle.logic")[2]
    assert (tmp_path / "net.svg").read_text() == "earlier"
    assert all((tmp_path / name).read_text().startswith("<svg") for name in ("net-2.svg", "toggle.svg"))


@pytest.mark.parametrize(("is_terminal", "flags"), [(True, []), (False, []), (True, ["-o", "net.svg"])])
def test_only_a_default_picture_at_a_terminal_is_opened(cli, tmp_path, monkeypatch, is_terminal, flags):
    opened_urls = []
    monkeypatch.setenv("DISPLAY", "test")
    monkeypatch.setattr("webbrowser.open", opened_urls.append)
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    assert cli("draw", "a & b", *flags)[0] == 0
    assert opened_urls == [(tmp_path / "net.svg").as_uri()] * (is_terminal and not flags)
