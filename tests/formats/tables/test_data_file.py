import io

import openpyxl
import pytest

import mplogic
from mplogic.base.errors import InputError
from mplogic.formats.source_file import ReadOptions, SourceFile
from mplogic.formats.tables.data_file import DataFile
from mplogic.net.net import Net


def make_data_file(text, **options):
    return DataFile(SourceFile("data.csv", text.encode(), ReadOptions(**options)))


@pytest.mark.parametrize(
    "text",
    [
        "a,b,kind\n1.5,-2,pear\n1234,0.25,plum\n3,4,pear\n",
        "1.5,-2,pear\n1234,.25,plum\n3,4,pear",
        "Harvest\n\na;b;kind\r\n1,5;−2;pear\r\n\r\n1.234;0,25;plum\r\n3;4;Pear\r\n",
        'a,b,kind\n1.5,-2,pear\n"1,234",2.5E-1,plum\n3,4,pear\n',
        ",a,b,kind\n0,1.5,-2,pear\n1,1234,0.25,plum\n2,3,4,pear\n",
        "ID\ta\tb\tkind\nA7\t1.5\t-2\tpear\nA8\t1 234\t0.25\tplum\nB1\t3\t4\tpear\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    samples = make_data_file(text).read_samples()
    assert samples.rows.tolist() == [[1.5, -2], [1234, 0.25], [3, 4]]
    assert samples.columns[0].tolist() == ["pear", "plum", "pear"]


def test_a_numeric_header_is_not_a_sample():
    assert make_data_file("0,1,2,target\n5,6,7,a\n8,9,1,b\n").read_samples().rows.tolist() == [[5, 6, 7], [8, 9, 1]]


def test_options_select_the_columns():
    samples = make_data_file("p,a,q,b\n1,2,0,3\n0,4,1,5\n", outputs=["q", "P"]).read_samples()
    assert (samples.inputs, samples.outputs, samples.columns[0].tolist()) == (["a", "b"], ["q", "p"], [0, 1])


def test_a_dash_in_a_truth_table_is_a_dont_care():
    assert make_data_file("a,b,y\n0,0,0\n0,1,-\n1,1,1\n").read_samples().get_care_indices(0).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a,b,y\n1,2,p\n3,,q\n", 3, "'b' is missing"),
        ("a,b,y\n1,2,p\n\nNaN,4,q\n", 4, "'a' is missing"),
        ("a,b,y\n1,2,p\n3,4,\n5,6,q\n", 3, "'y' is missing"),
        ("a,b,y\n1,2,p\n3,tall,q\n", 3, "'tall', which is not a finite number"),
        ("a,b,y\n1,2,p\n3,1_0,q\n", 3, "not a finite number"),
        ("a,y\n1,0\n2,1\n3,l\n4,0\n", 4, "the column holds numbers"),
        ("a;y\n1,234;p\n5;q\n", 2, "may mean 1234 or 1.234"),
        ("a;y\n1,5;p\n2.5;q\n", 3, "different decimal marks"),
        ("a,a,y\n1,2,p\n3,4,q\n", 1, "two columns are named 'a'"),
    ],
)
def test_an_error_names_its_line(text, line, message):
    with pytest.raises(InputError, match=message) as error_info:
        make_data_file(text).read_samples()
    assert error_info.value.place.line == line


def test_columns_for_a_net_are_found_by_name_and_never_guessed():
    net = Net(["a", "b"], {"y": "a"}, [])
    assert (
        make_data_file("note,B,a\nfine,2,1\n").read_input_rows(net).tolist()
        == make_data_file("1,2\n").read_input_rows(net).tolist()
        == [[1, 2]]
    )
    for text, message in ("a,c\n1,2\n", "no column is named 'b'"), ("1,2,3,4\n", "has 4 columns"):
        with pytest.raises(InputError, match=message):
            make_data_file(text).read_input_rows(net)


def read_samples(text, **options):
    """Return the input names, the rows, the labels and the notes of the data file `text`."""
    data = make_data_file(text, **options)
    samples = data.read_samples()
    return list(samples.inputs), samples.rows.tolist(), samples.columns[0].tolist(), " ".join(data.notes)


@pytest.mark.parametrize(
    "text",
    [
        "id,x,label\n#1,1,lo\n#2,2,lo\n3,8,hi\n",
        "id,x,label\n# 1,1,lo\n# 2,2,lo\n# 3,8,hi\n",
        "#Made in 2020,by,me\nticket;x;label\n#1;1;lo\n#2;2;lo\n#3;8;hi\n",
        "id x label\n#1 1 lo\n# a remark\n#2 2 lo\n3 8 hi # checked\n",
    ],
)
def test_a_row_may_begin_with_a_hash(text):
    assert read_samples(text)[:3] == (["x"], [[1], [2], [8]], ["lo", "lo", "hi"])
    assert make_data_file(text).read_input_rows(Net(["x"], {"y": "x"}, [])).tolist() == [[1], [2], [8]]


@pytest.mark.parametrize(
    "text, output",
    [("tag,x\n#red,1\nblue,5\n#red,2", "tag"), ("#red,1\nblue,5\n#red,2", "x1"), ("x t\n1 #red\n5 blue\n2 #red", "t")],
)
def test_a_label_may_begin_with_a_hash(text, output):
    assert read_samples(text, outputs=[output])[1:3] == ([[1], [5], [2]], ["#red", "blue", "#red"])


@pytest.mark.parametrize("comment", ["#5.1,hi", "# 5.1,hi", "#5.1,hi,too long"])
def test_a_row_that_was_commented_out_is_noted(comment):
    assert read_samples(f"x,label\n{comment}\n1,lo\n8,hi") == (
        ["x"],
        [[1], [8]],
        ["lo", "hi"],
        "# makes a comment of line 2",
    )


def test_a_hash_before_an_input_never_shifts_predictions_or_drops_half_of_the_samples(tmp_path):
    path, net = tmp_path / "rows.csv", mplogic.read("y fires when x >= 1")
    path.write_text("x\n0\n#1\n1\n0\n")
    with pytest.raises(InputError, match="line 3: the value of 'x' is '#1'"):
        mplogic.predict(net, path)
    path.write_text("x\n0\n# 1\n1\n0\n")
    with pytest.warns(UserWarning, match="comment of line 3"):
        assert mplogic.predict(net, path).tolist() == [0, 1, 0]
    with pytest.raises(InputError, match="line 2: the value of 'ticket' is '#104'"):
        read_samples("ticket,x,label\n#104,1,lo\n#317,2,lo\n250,8,hi\n#9,7,hi\n12,1,lo")


def test_a_quoted_cell_may_run_over_lines_but_must_end():
    assert read_samples('id,x,label\n#1,1,"lo\nwest"\n#2,2,lo\n3,8,hi\n4,9,hi')[2] == ["lo west", "lo", "hi", "hi"]
    with pytest.raises(InputError, match="line 3.*quote left open"):
        read_samples('x,label\n1,lo\n2,"lo\n8,hi\n9,hi')


def test_a_hash_before_a_known_label_is_ambiguous():
    with pytest.raises(InputError, match="line 3: '#red' differs only by # from the label 'red'"):
        read_samples("tag,x\nred,1\n#red,2\nblue,5", outputs=["tag"])


@pytest.mark.parametrize(
    "name",
    [
        "序号",
        "编号",
        "样本编号",
        "学号",
        "番号",
        "No.",
        "S.No",
        "lfd. Nr.",
        "№",
        "sample_id",
        "PassengerId",
        "Sample",
        "",
    ],
)
def test_a_row_number_column_is_not_an_input(name):
    assert read_samples(f"{name},w,kind\n1,150,a\n2,170,a\n3,110,b")[0] == ["w"]
    assert not name or read_samples(f"w,kind,{name}\n150,a,1\n170,a,2\n110,b,3")[::2] == (["w"], ["a", "a", "b"])


@pytest.mark.parametrize("name, values", [("acid", "123"), ("number", "527"), ("NO", "112"), ("x", "123")])
def test_a_quantity_is_not_taken_for_row_numbers(name, values):
    assert read_samples(f"{name},w,kind\n" + "".join(f"{value},5,k{value}\n" for value in values))[0] == [name, "w"]


@pytest.mark.parametrize("no, yes", [("假", "真"), ("F", "T"), ("no", "YES"), ("低", "高"), ("false", "true")])
@pytest.mark.parametrize("header", ["", "a,b,y\n"])
def test_inputs_may_be_the_truth_values_of_a_table(no, yes, header):
    text = f"{header}{no},{no},{no}\n{no},{yes},{no}\n{yes},{no},{no}\n{yes},{yes},{yes}"
    assert read_samples(text)[1:3] == ([[0, 0], [0, 1], [1, 0], [1, 1]], [no, no, no, yes])


def test_two_letters_for_one_truth_value_are_categories():
    assert read_samples("colour,x,kind\nW,1,a\nY,2,b")[0] == ["colour=W", "colour=Y", "x"]


def test_labels_may_be_named_like_row_numbers():
    assert read_samples("a,b,id\n0,1,1\n1,0,2")[::2] == (["a", "b"], [1, 2])


def test_a_row_of_roles_selects_the_labels():
    assert read_samples("kind,x\noutput,input\na,1\nb,2")[:3] == (["x"], [[1], [2]], ["a", "b"])


def test_columns_may_be_named_like_roles():
    assert read_samples("Version,2\nfeature,label\n1,a\n2,b\n3,b")[:2] == (["feature"], [[1], [2], [3]])


def read_inputs(source, *names):
    data = make_data_file(source) if isinstance(source, str) else source
    return data.read_input_rows(Net(names, {"y": names[0]}, [])).tolist()


def make_workbook(*sheets):
    workbook = openpyxl.Workbook()
    for index, rows in enumerate(sheets):
        sheet = workbook.create_sheet() if index else workbook.active
        for row in rows:
            sheet.append(row)
    workbook.save(saved := io.BytesIO())
    return DataFile(SourceFile("data.xlsx", saved.getvalue()))


@pytest.mark.parametrize("header", ["", "x1,x2,x3,y\n", "Fruit\n\nx1,x2,x3,y\n", "x1,x2,x3,y\n(cm),(cm),(g),-\n"])
@pytest.mark.parametrize(
    "row", ["5.1,,,", ",5.1,,", "5.1,,,p", ",,,p", ",,,new", "NA,NA,NA,p", "?,?,?,?", "5.1", "(5),(2),(3),(4)"]
)
@pytest.mark.parametrize("separator", ",;\t")
def test_an_incomplete_first_row_is_an_error_and_not_a_title(header, row, separator):
    if not header and row == ",,,new":
        return  # this is a title above a table without a header
    text = f"{header}{row}\n1,1,1,p\n9,9,9,q\n2,2,2,p\n".replace(",", separator)
    for read_table in read_samples, lambda text: read_inputs(text, "x1", "x2", "x3"):
        with pytest.raises(InputError) as error_info:
            read_table(text)
        assert error_info.value.place.line - header.count("\n") in ((1, 2) if row == "5.1" else (1,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x\nNA\n1\n2\n", "line 2: the value of 'x' is missing"),
        ("x,kind\nl.5,pear\n1,pear\n2,plum\n", "line 2: the value of 'x' is 'l.5'"),
        ("name,x\napple,2\npear,tall\nplum,3\n", "line 2: this line may be a title .* or a row of data"),
        ("x,w,name\n1,2,a\n3,4,b\n\n,,big apple\n", "line 5: the value of 'x' is missing"),
        ("1,2,3,4\n5,6,7,8\n", "line 1: this row may be the header or a sample"),
        ("1,5\n2,5\n", "line 1: 1,5 may be one number, or the cells 1 and 5"),
        ("size\n1,5\n2,5\n", "line 2: 1,5 may be one number, or the cells 1 and 5"),
        ("x\n1,5\n2,5x\n3,5\n", "line 3: the value of 'x' is '2,5x'"),
        ('x\n1.234\n"1,5"\n2,5\n1.5', "different decimal marks"),
        ('x,w\n1.234,1\n"1,5",2\n', "line 2: 1.234 may mean 1234 or 1.234"),
        ("x\n5\n10³\n", "line 3: the value of 'x' is '10³'"),
        ("x\ntall\n5\n6\n", "line 2: .* may be the header or a mistyped sample"),
        ("4cm\n5\n6\n", "line 1: .* may be the header or a mistyped sample"),
        ("x\noff\nlow\nhigh\n", "line 2: the value of 'x' is 'off'"),
        ("name,x\na,1\nb,5\nTotal,7\n", "line 4: this row may summarize the other rows, or be a sample"),
        ("name,x\na,1\nb,5\nc,1\nAverage,2.3\n", "line 5: this row may summarize"),
        ("name,x\na,1\nb,5\n,6\n", "line 4: this row may summarize"),
        ("| x | w |\n|--|--|\n| 1 | 2 |\nmore:\n| 3 | 4 |\n", "line 4: .* line 5 looks like a row"),
    ],
)
def test_a_row_is_never_dropped_or_rewritten_by_a_guess(text, message):
    with pytest.raises(InputError, match=message):
        read_inputs(text, "x")


def test_a_first_row_of_dashes_never_shifts_predictions():
    with pytest.raises(InputError, match="line 2: this row may be an empty row of measurement units"):
        read_inputs(DataFile(SourceFile("t.csv", b"a,b\n-,-\n1,2\n"), keep_all_rows=True), "a", "b")


def test_skipped_lines_are_noted():
    notes = read_samples("Harvest\n\nx,kind\n(cm),-\n1,a\n2,b\n\nSource: the farm\n")[3]
    assert all(note in notes for note in ("line 1 as a title", "line 4 as units", "line 8 as a footer"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("size\n1,5\n2,5\n1,05\n", [1.5, 2.5, 1.05]),
        ("Sizes, in 2020\n\nSIZE\r\n1\r\n2\r\n-2,5\r\n", [1, 2, -2.5]),
        ("size\n1.234,5\n2,5\n", [1234.5, 2.5]),
        ("size\n1,234.5\n2,000\n", [1234.5, 2000]),
        ("size\n1 234\n2 500\n", [1234, 2500]),
        ("size kind\n1,5 pear\n2,5 plum\n", [1.5, 2.5]),
        ("size w\n1,5 200,5\n2,5 300,5\n", [1.5, 2.5]),
        ("a, b\nc, d\n\nsize;kind\n1,5;pear\n2,5;plum\n", [1.5, 2.5]),
        ("size,kind\n1,5 stars\n2,4 stars\n", [1, 2]),
        ("size;note\n1.234;fine\n2.345;1,5\n3.456;good\n", [1.234, 2.345, 3.456]),
    ],
)
def test_a_decimal_comma_is_not_a_separator(text, expected):
    assert read_inputs(text, "size") == [[value] for value in expected]


def test_two_cells_are_read_where_one_number_cannot_be():
    assert read_inputs("1,5\n2,5\n", "a", "b") == [[1, 5], [2, 5]]
    assert read_samples("Samples\n1,0\n2,1\n")[1:3] == ([[1], [2]], [0, 1])
    assert read_inputs("1\n2,5\n3,5\n", "x") == [[1], [2.5], [3.5]]


def test_numeric_workbook_cells_keep_their_values():
    assert read_inputs(make_workbook([["x"], [1.234], [2.5], ["1,5"]]), "x") == [[1.234], [2.5], [1.5]]
    with pytest.raises(InputError, match="1,234 may mean 1234 or 1.234"):
        read_inputs(make_workbook([["x"], [2.5], ["1,234"]]), "x")


def test_no_workbook_row_is_lost():
    with pytest.raises(InputError, match=r"line 3: the value of 'x' is '=A2\*2'"):
        read_inputs(make_workbook([["x"], [1], ["=A2*2"], [3]]), "x")
    with pytest.raises(InputError, match="each hold a table"):
        read_inputs(make_workbook([["x"], [1], [2]], [["x"], [3], [4]]), "x")
    workbook = make_workbook([["Read me"]], [["x"], [3], [4]])
    assert read_inputs(workbook, "x") == [[3], [4]]
    assert workbook.notes == ["only the sheet Sheet1 is read, not the sheet Sheet"]


@pytest.mark.parametrize(
    "text",
    [
        "id,x,kind\n1,1.5,a\n2,2,a\n3,8,b\nTotal,11.5,\n",
        "x,kind\n1.5,a\n2,a\n8,b\n\n11.5,TOTAL:\n",
        "x;kind\n11,5;合计\n1,5;a\n2;a\n8;b\n",
        "x,kind\n1.5,a\n2,a\n3.5,a Total\n8,b\n8,b Total\n11.5,Grand Total\n",
    ],
)
def test_a_totals_row_is_not_a_sample(text):
    _, rows, labels, notes = read_samples(text)
    assert (rows, labels) == ([[1.5], [2], [8]], ["a", "a", "b"]) and "as totals" in notes
    assert read_inputs(text, "x") == rows


def test_labels_may_be_named_like_totals():
    labels = ["none", "total", "average", "total"]
    assert read_samples("x,loss\n1,none\n9,total\n2,average\n8,total\n")[2] == labels


def test_an_option_resolves_a_numeric_header():
    assert read_samples("0,1,2,3\n5,6,7,0\n8,9,1,1\n", outputs=["3"])[:2] == (["0", "1", "2"], [[5, 6, 7], [8, 9, 1]])
