"""Grading a class: assignments, archives, the platforms' file names, documents and feedback pages."""

import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

import mplogic
from mplogic import InputError, LimitError, grade
from mplogic.base import limits

XOR = "h fires when x1 + x2 >= 2\ny fires when x1 + x2 >= 1, unless h\n"
AND = "y fires when x1 + x2 >= 2\n"
OR = "y fires when x1 + x2 >= 1\n"
BOTH = f"Q1:\n{XOR}Q2:\n{AND}"
ASSIGNMENT = '[questions.1]\nkey = "y = x1 ^ x2"\npoints = 2\n[questions.2]\nkey = "y = x1 & x2"\npoints = 0.5\n'


@pytest.fixture(autouse=True)
def assignment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("assignment.toml").write_text(ASSIGNMENT)


def build_zip(members, hours=None):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 10, 1, (hours or {}).get(name, 0), 0, 0)), content)
    return buffer.getvalue()


def build_docx(*paragraphs):
    schemas = "http://schemas.openxmlformats.org"
    namespaces = f'xmlns:w="{schemas}/wordprocessingml/2006/main" xmlns:m="{schemas}/officeDocument/2006/math"'
    body = "".join(f"<w:p>{text if text[0] == '<' else f'<w:r><w:t>{text}</w:t></w:r>'}</w:p>" for text in paragraphs)
    relation = f'Id="r1" Type="{schemas}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"'
    return build_zip(
        {
            "_rels/.rels": f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship {relation}/>'
            "</Relationships>",
            "word/document.xml": f"<w:document {namespaces}><w:body>{body}</w:body></w:document>",
        }
    )


def grade_zip(members, hours=None, **options):
    Path("download.zip").write_bytes(build_zip(members, hours))
    return grade("assignment.toml", "download.zip", **options)


def get_points(members, hours=None):
    return {result.student: list(result.points.values()) for result in grade_zip(members, hours)}


@pytest.mark.parametrize(
    "template",
    [
        "{0}_10{1}_assignsubmission_file_/{2}.txt",
        "Course-Homework 1/{0}_10{1}_assignsubmission_file_{2}.txt",
        "{0}_LATE_1000{1}_55501_{2}-1.txt",
        "Homework 1_{0}_attempt_2026-10-01-14-22-11_{2}.txt",
        "1000{1}-777 - {0} - Oct 1, 2026 214 PM/{2}.txt",
        "1000{1}-777 - {0} - Oct 1, 2026 1014 AM - {2}.txt",
        "class/{0}/homework/{2}.txt",
        "class\\{0}\\{2}.net",
        "{2}/{0}.txt",
        "{0}_{2}.txt",
    ],
)
def test_each_layout_gives_one_row_for_each_student(template):
    answers = {(1, "q1"): XOR, (1, "question 2"): AND, (2, "q1"): OR, (2, "Q2"): AND}
    members = {template.format(f"student0{number}", number, name): text for (number, name), text in answers.items()}
    assert get_points(members) == {"student01": [2, 0.5], "student02": [0, 0.5]}


def test_a_single_student_is_named_by_the_directory():
    assert get_points({"student01/q1.txt": XOR, "student01/q2.txt": OR}) == {"student01": [2, 0]}


def test_students_with_one_name_keep_their_own_rows():
    members = {"Student A_1_assignsubmission_file_/a.txt": BOTH, "Student A_2_assignsubmission_file_/q1.txt": OR}
    assert get_points(members) == {"Student A (1)": [2, 0.5], "Student A (2)": [0, 0]}


@pytest.mark.parametrize("name", ["student01_1_assignsubmission_file_/a.txt", "submissions/student01.txt"])
def test_a_file_outside_the_students_directories_is_reported(name):
    with pytest.warns(UserWarning, match="no student is named by the file download.zip/index.html"):
        assert list(get_points({"index.html": "x", name: BOTH})) == ["student01"]


@pytest.mark.parametrize(
    "heading",
    [
        "Q{}:\n",
        "## Question {} (a gate)\n",
        "**Problem {}.** ",
        "{}) ",
        "({})\n",
        "# q{}\n",
        "question_{}:\n",
        "> Q{}. Build y = x1 xor x2.\n",
        "=== Task {} ===\n",
        "第{}题\n",
    ],
)
def test_headings_separate_the_answers(heading):
    text = f"Exercise 1\nName: student01\n\n{heading.format(2)}{AND}\n{heading.format(1)}{XOR}"
    assert get_points({"student01.txt": text}) == {"student01": [2, 0.5]}


def test_numbered_units_and_units_named_like_questions_are_not_headings():
    members = {"student01/q1.txt": "1. q2 = x1 + x2 >= 2\n2. y = x1 + x2 - 2*q2 >= 1"}
    members["student01/q2.txt"] = "q1 fires when x1 + x2 >= 2"
    assert get_points(members) == {"student01": [2, 0.5]}


@pytest.mark.parametrize(
    ("text", "verdicts"),
    [
        (f"Q1:\n{XOR}", ["right", "missing"]),
        (f"Q1:\n{XOR}Q2: not attempted", ["right", "missing"]),
        (f"Q1:\n{XOR}Q2: both weights are 1, and the threshold is 2", ["right", "unreadable"]),
        (f"Q1:\n{XOR}Second\n{AND}", ["unreadable", "unreadable"]),
        (f"Q1:\n{XOR}Q7:\n{AND}", ["right", "unreadable"]),
        (f"{BOTH}Q2:\n{OR}", ["right", "undecided"]),
        (f"First question\n{XOR}Second question\n{AND}", ["right", "right"]),
        (f"I.\n{XOR}II.\n{AND}", ["right", "right"]),
        ("Two hidden cells feed the output cell.", ["unreadable", "unreadable"]),
        (f"Q1:\nh = x1 + x2 >= 2\n{OR}minus two times h\nQ2:\n{AND}", ["undecided", "right"]),
        ("", ["missing", "missing"]),
        (XOR, ["unreadable", "unreadable"]),
        (b"%PDF-1.7", ["unreadable", "unreadable"]),
    ],
)
def test_only_an_absent_answer_is_missing(text, verdicts):
    [result] = grade_zip({"student01.txt": text})
    assert [entry.verdict for entry in result.grades.values()] == verdicts
    assert [points is None for points in result.points.values()] == [verdict[:2] == "un" for verdict in verdicts]


@pytest.mark.parametrize(
    ("earlier", "later", "later_hour"),
    [
        ("HW_student01_attempt_2026-10-01-09-00-00_q2.txt", "HW_student01_attempt_2026-10-02-08-00-00_q2.txt", 0),
        ("1-7 - student01 - Oct 1, 2026 1100 AM/q2.txt", "1-7 - student01 - Oct 1, 2026 100 PM/q2.txt", 0),
        ("student01/q2_v9.txt", "student01/q2_v10.txt", 0),
        ("student01_q2.txt", "student01_q2 (1).txt", 0),
        ("student01/Version 1/q2.txt", "student01/Version 2/q2.txt", 0),
        ("student01/z_q2.txt", "student01/a_q2.txt", 5),
    ],
)
def test_the_latest_submission_counts_even_if_it_is_worse(earlier, later, later_hour):
    results = grade_zip({later: OR, earlier: AND, "student02/q1.txt": XOR}, {later: later_hour})
    assert results[0].student == "student01" and results[0].grades["2"].verdict == "wrong"
    assert "not the earlier answer" in results[0].note


def test_an_unreadable_later_attempt_is_not_replaced_by_an_earlier_one():
    template = "HW_student01_attempt_2026-10-0{}-09-00-00_answers.{}"
    members = {template.format(1, "txt"): BOTH, template.format(2, "pdf"): b"%PDF"}
    assert get_points(members) == {"student01": [None, None]}


def test_nested_archives_are_read_and_a_damaged_one_stops_no_other():
    inner = build_zip({"student01.zip": build_zip({"work/answers.txt": BOTH}), "student02.zip": b"PK damaged"})
    first, second = grade_zip({"class.zip": inner})
    assert (first.student, first.total, second.student, second.total) == ("student01", 2.5, "student02", 0)
    assert "cannot read the zip archive" in second.note


@pytest.mark.parametrize(("limit", "value"), [("ARCHIVE_BYTES", 100), ("ARCHIVE_ENTRIES", 1)])
def test_an_archive_past_a_limit_is_refused_before_any_feedback(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(LimitError, match="in an archive"):
        grade_zip({"student01.txt": BOTH, "student02.txt": BOTH}, feedback="pages")
    assert not Path("pages").exists()


def test_archives_nested_too_deeply_are_unreadable():
    data = build_zip({"answers.txt": BOTH})
    for _ in range(limits.ARCHIVE_NESTING):
        data = build_zip({"inner.zip": data})
    results = grade_zip({"student01.zip": data, "student02.txt": BOTH})
    assert "archives within archives" in results[0].note and results[1].total == 2.5


def test_names_in_an_archive_never_lead_outside_the_feedback_directory(tmp_path):
    results = grade_zip({"../../student01.txt": BOTH, "/student02.txt": BOTH, "student03.txt": BOTH}, feedback="pages")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["assignment.toml", "download.zip", "pages"]
    assert len(results) == len(list((tmp_path / "pages").glob("*.html"))) == 3


def test_word_documents_keep_their_equations_and_drop_struck_text():
    def format_run(text):
        return f"<m:r><m:t>{text}</m:t></m:r>"

    fraction = f"<m:f><m:num>{format_run(3)}</m:num><m:den>{format_run(2)}</m:den></m:f>"
    subscript = f"<m:sSub><m:e>{format_run('x')}</m:e><m:sub>{format_run(1)}</m:sub></m:sSub>"
    equation = (
        f"<m:oMath>{format_run('y=step')}<m:d><m:e>{subscript}{format_run('+x2−')}{fraction}</m:e></m:d></m:oMath>"
    )
    struck = f"<w:r><w:rPr><w:strike/></w:rPr><w:t>{OR.strip()}</w:t></w:r>"
    document = build_docx("Question 1", *XOR.splitlines(), "Question 2", struck + equation)
    [result] = grade_zip({"student01.docx": document})
    assert result.total == 2.5 and result.grades["2"].net.units[0].threshold == 1.5


def test_html_answers_are_read_as_they_are_displayed():
    html = (
        "<h3>Q1</h3><p>h = x<sub>1</sub> + x<sub>2</sub>&nbsp;&ge; 2<br>y = x1 + x2 - 2h &gt;= <s>2</s>1</p>"
        "<script>y = 1</script><table><tr><td>Q2</td><td>y = 1 &lt; x1 + x2</td></tr></table>"
    )
    assert get_points({"student01_1_assignsubmission_onlinetext_/onlinetext.html": html}) == {"student01": [2, 0.5]}


def test_a_table_of_units_in_word_or_html():
    rows = [["Unit", "x1", "x2", "h", "Threshold"], ["h", 1, 1, "", 2], ["y", 1, 1, -2, 1]]

    def format_rows(row_format, cell_format):
        return "".join(row_format.format("".join(map(cell_format.format, row))) for row in rows)

    word_rows = format_rows("<w:tr>{}</w:tr>", "<w:tc><w:p><w:r><w:t>{}</w:t></w:r></w:p></w:tc>")
    members = {"student01/q1.docx": build_docx(f"</w:p><w:tbl>{word_rows}</w:tbl><w:p>")}
    members["student02/q1.html"] = f"<table>{format_rows('<tr>{}</tr>', '<td>{}</td>')}</table>"
    assert get_points(members) == {"student01": [2, 0], "student02": [2, 0]}


def test_the_text_typed_into_blackboard_is_read_from_its_receipt():
    receipt = (
        "Name: student01\nAssignment: HW\n\nSubmission Field:\n<p>q2: y = x1 + x2 &gt;= 2</p>\n\n"
        "Comments:\nThere are no student comments for this assignment.\n\nFiles:\nNo files were attached."
    )
    assert get_points({"HW_student01_attempt_2026-10-01-09-00-00.txt": receipt}) == {"student01": [0, 0.5]}


def test_limits_and_samples_in_an_assignment():
    Path("course").mkdir()
    Path("course/fruit.csv").write_text("size,weight,kind\n1.5,0.2,apple\n1.1,0.5,apple\n1.6,0.1,orange\n")
    tables = ['key = "y = x1 & x2"\nmax_units = 1\nmax_weight = 1', 'key = "fruit.csv"']
    Path("course/a.toml").write_text(f"[questions.and]\n{tables[0]}\n[questions.fruit]\n{tables[1]}")
    texts = {
        "student01": f"AND:\n{AND}fruit:\ny = size > 1.5",
        "student02": "AND:\ny = 2x1 + 2x2 >= 4\nfruit:\napple = weight >= 0.2",
        "student03": f"AND:\n{AND}z = y >= 1\nfruit:\norange = weight >= 0.2",
    }
    with pytest.warns(UserWarning, match="3 samples"):
        results = grade("course/a.toml", texts)
    assert [list(result.points.values()) for result in results] == [[1, 1], [0, 1], [0, 0]]
    assert "the limit on its magnitude is 1 (line 2)" in results[1].note and "the limit is 1" in results[2].note


@pytest.mark.filterwarnings("ignore:the key is not")
def test_samples_with_several_classes(tmp_path):
    Path("sizes.csv").write_text("x,size\n0.5,small\n2.5,medium\n7.5,large\n")
    by_hand = "small = x < 1\nlarge = x >= {}\nmedium fires unless small or large\noutputs small, medium, large"
    learned = mplogic.learn("sizes.csv", rule="cover", method="classic").net
    results = grade("sizes.csv", [by_hand.format(5), by_hand.format(2), learned], feedback=tmp_path)
    assert [result.verdict for result in results] == ["right", "wrong", "right"]
    assert str(results[1].rows[0]) == "x=2.5 gives large=1 medium=0, not large=0 medium=1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[questions.1]\nkey = y", "line 2.*invalid TOML"),
        ('[question.1]\nkey = "a"', "got 'question'"),
        ('[questions.1]\nkey = "a"\npionts = 2', "question 1: 'pionts' is not a field; did you mean 'points'"),
        ('[questions.1]\nkey = "a"\npoints = -1', "points must be"),
        ('[questions.1]\nkey = "a"\nmax_weight = "2"', "must be a positive number"),
        ('[questions.1]\nkey = "a & & b"', "assignment.toml: question 1"),
        ('[questions.1]\nkey = "a"\n[questions.q1]\nkey = "a"', "must differ"),
    ],
)
def test_an_invalid_assignment_names_the_cause(text, message):
    Path("assignment.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        grade("assignment.toml", {"student01": BOTH})


def test_the_table_and_the_pages_use_the_students_names_and_line_numbers(cli):
    text = '# <script>\nQ1:\nout = p + q >= 1\n\nQ2:\n"<b>" fires wen p + q >= 2'
    Path("download.zip").write_bytes(build_zip({"=student01.txt": text, "student02.txt": BOTH}))
    for _ in range(2):
        status, out, _ = cli("grade", "assignment.toml", "download.zip", "--format", "csv", "--feedback", "pages")
    first, second = csv.DictReader(io.StringIO(out))
    assert status == 1 and second == {"student": "student02", "1": "2", "2": "0.5", "total": "2.5", "note": ""}
    assert [first[column] for column in ("student", "1", "2", "total")] == ["'=student01", "0", "", "0"]
    assert "line 6, column 13: wen is not a keyword; did you mean 'when'?" in first["note"]
    assert sorted(path.name for path in Path("pages").iterdir()) == ["_student01.html", "student02.html"]
    page = Path("pages/_student01.html").read_text(encoding="utf-8")
    assert "p=1 q=1 gives out=1, not out=0 (out is on line 3)" in page and "  3  out = p + q" in page
    assert "<b>" not in page and "<script" not in page and "&lt;b&gt;" in page
    records = json.loads(cli("grade", "assignment.toml", "download.zip", "--json")[1])
    assert [entry["points"] for entry in records[0]["questions"].values()] == [0, None]


def test_one_key_grades_each_file_of_an_archive():
    Path("work.zip").write_bytes(build_zip({"a.docx": build_docx(AND.strip()), "b.txt": OR}))
    results = grade("y = x1 & x2", "work.zip", feedback="pages")
    assert [(result.file, result.verdict) for result in results] == [
        ("work.zip/a.docx", "right"),
        ("work.zip/b.txt", "wrong"),
    ]
