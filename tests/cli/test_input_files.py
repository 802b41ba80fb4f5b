"""No command overwrites a file that it reads."""

import os

import pytest

LIBRARY = "and2 area 1 a & b\ninv area 1 ~a\n"


@pytest.mark.parametrize(
    ("name", "argv"),
    [
        ("lib.net", ["compile", "a & b", "-o", "first.json", "-o"]),
        ("lib.net", ["explore", "a & b", "--pick", "1", "-o"]),
        ("lib.svg", ["draw", "a & b", "-o"]),
        ("lib.csv", ["run", "a & b", "--random", "--steps", "2", "-o"]),
    ],
)
@pytest.mark.parametrize("is_linked", [False, True])
def test_an_output_never_overwrites_the_cell_library(cli, tmp_path, name, argv, is_linked):
    (tmp_path / name).write_text(LIBRARY)
    if is_linked:
        os.link(tmp_path / name, tmp_path / "link")
    status, _, err = cli(*argv, name, "--cells", "link" if is_linked else name)
    assert status == 2 and "this is an input file" in err
    assert (tmp_path / name).read_text() == LIBRARY and not (tmp_path / "first.json").exists()


def test_an_output_never_overwrites_an_included_verilog_file(cli, tmp_path):
    pytest.importorskip("pyosys")
    (tmp_path / "rtl").mkdir()
    (included := tmp_path / "rtl" / "ops.v").write_text("`define OP &\n")
    module = "module m(input a, b, output y); assign y = a `OP b; endmodule"
    (tmp_path / "rtl" / "m.v").write_text(f'`include "ops.v"\n{module}\n')
    status, _, err = cli("compile", "rtl/m.v", "-o", "rtl/ops.v")
    assert status == 2 and "this is an input file" in err
    assert included.read_text() == "`define OP &\n"
