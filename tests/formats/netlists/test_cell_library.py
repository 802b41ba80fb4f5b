import pytest

from mplogic.base.errors import InputError
from mplogic.formats.netlists.cell_library import load_library, read_cell_library
from mplogic.formats.source_file import SourceFile

EXPECTED = [("maj3", (1, 1, 1), 2, 1.5), ("and_not", (1, -1), 1, 2), ("inv", (-1,), 0, 0.5)]


def read_cells(text, name="devices.cells"):
    library = read_cell_library(SourceFile(name, text.encode()))
    return [(cell.name, cell.weights, cell.threshold, cell.area) for cell in library]


@pytest.mark.parametrize(
    "text",
    [
        "maj3  area 1.5  a + b + c >= 2\nand_not area 2 a - b >= 1\ninv area 0.5 -a >= 0",
        "# Our devices\n\nmaj3: maj(a, b, c), Area = 1,5 # measured\nand_not = a & ~b (area 2)\ninv; cost: .5; A'",
        "maj3 area 1.5 [1, 1, 1; 2]\r\nand_not area 2 fires when a >= 1, unless b\r\ninv area 5e-1 <-1; 0>",
        "GATE maj3 1.5 O=a*b+b*c+a*c; PIN * NONINV 1 9 1 0 1 0\nGATE and_not 2 O=a*!b;\n PIN *\nGATE inv .5 O=!a;",
        'name,area,function\nmaj3,1.5,"maj(a,b,c)"\nand_not,2,a - b > 0\ninv,0.5,~a',
        "Devices\nCell;Weights;Threshold;Area (um2)\nmaj3;1 1 1;2;1,5\nand_not;1, -1;1;2\ninv;-1;0;0,5",
        "gate\tw1\tw2\tw3\tT\tarea\nmaj3\t1\t1\t1\t2\t1.5\nand_not\t1\t-1\t\t1\t2\ninv\t-1\t0\t0\t0\t0.5",
    ],
)
def test_every_form_gives_the_same_cells(text):
    assert read_cells(text) == EXPECTED


def test_a_cell_keeps_the_weights_and_pins_that_were_written():
    (cell,) = read_cell_library(SourceFile("l", b"g area 3 5*p + 3*q >= 7"))
    assert (cell.weights, cell.threshold, cell.pins) == ((5, 3), 7, ("p", "q"))


def test_a_constant_may_be_given_an_area():
    assert read_cells("GATE low 2 O=CONST0;\nGATE high 3 O=CONST1;") == [("low", (), 1, 2), ("high", (), 0, 3)]


@pytest.mark.parametrize(
    "text, message",
    [
        ("inv area 1 ~a\nxor area 3 a ^ b", "line 2: no single threshold unit computes a \\^ b"),
        ("inv area 1 ~a\nand2 a & b", "line 2: write each cell as"),
        ("and2 a & b\ninv area 1 ~a", "line 1: write each cell as"),
        ("inv area 1 ~a\ninv area 2 ~a", "line 2: two cells"),
        ("maj3 aera 2 maj(a, b, c)\ninv area 1 ~a", "line 1: write each cell as"),
        ("inv area 1 ~a\nPINV ~a", "line 2: write each cell as"),
        ("inv area 1", "no function"),
        ("inv area -1 ~a", "at least 0"),
        ("inv area 1,500 ~a", "may mean 1500 or 1.500"),
        ("inv area 1 a &", "line 1"),
        ("inv ~a", "gives no area"),
        ("name,area\ninv,1", "either function"),
        ("name,area,function\ninv,1,~a\nbuf,small,a", "line 3: an area is a plain number"),
    ],
)
def test_an_error_reports_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_cells(text)


def test_an_unknown_library_lists_the_built_in_ones():
    with pytest.raises(InputError, match="or majority"):
        load_library("majorty")


def test_commas_inside_a_veto_separate_function_arguments():
    assert read_cells("g area 1 a >= 1, unless maj(b, c, d)") == read_cells("g area 1 a & ~maj(b, c, d)")
    assert read_cells("g area 1 a >= 1, unless b, c or d") == read_cells("g area 1 a & ~b & ~c & ~d")
