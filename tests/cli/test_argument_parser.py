import pytest


@pytest.mark.parametrize("source", ["a & b", "-a | b", "AB'", "adder.logic", "adder"])
def test_a_source_without_a_command_is_compiled(cli, tmp_path, source):
    for name in "adder.logic", "adder":
        (tmp_path / name).write_text("s = a ^ b")
    result = cli(source, "--model", "threshold")
    assert result == cli("compile", source, "--model", "threshold")
    assert result[0] == 0


@pytest.mark.parametrize("argv", [["a ^ b", "--set", "a=1", "b=0"], ["--set", "a=1", "b=0", "y = a ^ b"]])
def test_set_takes_several_assignments(cli, tmp_path, argv):
    assert cli("draw", *argv, "-o", "actual.svg")[0] == 0
    assert cli("draw", "a ^ b", "--set", "a=1", "--set", "b=0", "-o", "expected.svg")[0] == 0
    assert (tmp_path / "actual.svg").read_text() == (tmp_path / "expected.svg").read_text()


def test_a_second_assignment_is_not_taken_for_optional_data(cli, xor_net):
    xor_net.save("xor.json")
    result = cli("predict", "xor.json", "--set", "a=1", "b=0")
    assert result[0] == 0 and result == cli("predict", "xor.json", "--set", "a=1", "--set", "b=0")


@pytest.mark.parametrize(
    ("argv", "suggestion"),
    [
        (["compile", "a^b", "xor.svg"], "put -o before it: -o xor.svg"),
        (["a^b", "-o", "xor.svg", "xor.json"], "put -o before it: -o xor.json"),
        (["compile", "a^b", "existing.blif"], "mplogic compile SOURCE [options]"),
        (["verify", "a", "b", "xor.svg"], "mplogic verify LEFT RIGHT [options]"),
        (["compile", "a^b", "--inputs", "b,", "a"], "--inputs b,a"),
    ],
)
def test_an_extra_argument_gets_a_matching_suggestion(cli, tmp_path, argv, suggestion):
    (tmp_path / "existing.blif").touch()
    status, _, err = cli(*argv)
    assert (status, suggestion in err, "in quotes" in err) == (2, True, False)
