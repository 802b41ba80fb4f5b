"""Extract the text of a submitted file: plain text, a Word document or HTML."""

import io
import re
import warnings
import zipfile
from importlib.util import find_spec
from typing import Any

from mplogic.base import limits
from mplogic.base.errors import InputError, Location, MissingDependencyError
from mplogic.formats.native.listing.reader import decode_listing
from mplogic.formats.source_file import ReadOptions, SourceFile

_UNSUPPORTED_SIGNATURES = {
    b"%PDF": "a PDF document",
    b"\xd0\xcf\x11\xe0": "a document in an old Office format",
    b"{\\rtf": "an RTF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"GIF8": "a picture",
}
_SUGGESTION = "submit the net as plain text, .docx or HTML"
_HTML_TAG = re.compile(r"(?i)</?(?:html|body|p|div|pre|br|li|table|h\d)(?:\s[^<>]*)?/?>")
_BLACKBOARD_RECEIPT = re.compile(
    r"(?s)Name: [^\n]*\nAssignment: .{0,1000}?\nSubmission Field:(.*?)\nComments:(.*)\nFiles:"
)
"""Matches the file that Blackboard adds to each attempt. Its groups are what the student typed."""
_MAIN_PART = "word/document.xml"
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def extract_text(name: str, data: bytes, encoding: str | None) -> str:
    """Return the text of the file `name`, whose content is `data`. Each paragraph of a document is a line."""
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise InputError(f"this is {description}; {_SUGGESTION}", Location(name))
    if data.startswith(b"PK\x03\x04"):
        text = _extract_word_text(name, data)
    else:
        text = decode_listing(SourceFile(name, data, ReadOptions(encoding=encoding)))
        if "\0" in text:
            raise InputError(f"this is not a text file; {_SUGGESTION}", Location(name))
        if _HTML_TAG.search(text) and (name.lower().endswith((".html", ".htm")) or text.lstrip().startswith("<")):
            text = _extract_html_text(text)
        elif receipt := _BLACKBOARD_RECEIPT.match(text):
            fields = [field for field in receipt.groups() if not re.match(r"\s*There (?:is|are) no student", field)]
            text = "\n".join(_extract_html_text(field) if _HTML_TAG.search(field) else field for field in fields)
    limits.check_limit(len(text), limits.SUBMISSION_BYTES, "bytes in a submission", Location(name))
    return text


def _require_package(package: str, format_name: str) -> None:
    if not find_spec(package):
        raise MissingDependencyError(f'{format_name} answers need {package}: run pip install ".[documents]" in a clone')


def _extract_html_text(html: str) -> str:
    _require_package("inscriptis", "HTML")
    from inscriptis import get_text
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement

    styles = CSS_PROFILES["strict"] | {"p": HtmlElement(display=Display.block)}
    styles |= dict.fromkeys(["s", "del", "strike"], HtmlElement(display=Display.none))
    html = re.sub("[\udc80-\udcff]", "\ufffd", html)  # lxml rejects surrogates
    return get_text(html, ParserConfig(css=styles, table_cell_separator="\t"))


def _extract_word_text(name: str, data: bytes) -> str:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        archive.getinfo(_MAIN_PART)
    except zipfile.BadZipFile, KeyError, ValueError:
        raise InputError(f"this is not a Word document; {_SUGGESTION}", Location(name)) from None
    unpacked_size = sum(entry.file_size for entry in archive.infolist())
    limits.check_limit(unpacked_size, limits.DOCUMENT_BYTES, "unpacked bytes in a document", Location(name))
    _require_package("docx2python", "Word")
    from docx2python import docx2python

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            docx2python(_rewrite_document(archive), duplicate_merged_cells=False) as content,
        ):
            text = "\n".join("\t".join(map("\n".join, row)) for table in content.body for row in table)
    except Exception as error:  # docx2python propagates whatever its zip and XML readers raise
        raise InputError(f"cannot read the Word document: {error}", Location(name)) from None
    text = re.sub(r"(?:----Image alt text---->[^<]*<)?----media/\S+?----", "(picture)", text)
    return re.sub(r"(?m)</?latex>|^\t*--\t", "", text)


def _rewrite_document(archive: zipfile.ZipFile) -> io.BytesIO:
    """Return the XML parts of the Word document `archive`, prepared for docx2python, which requires the prefix r."""
    from lxml import etree

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for entry in (entry for entry in archive.infolist() if entry.filename.endswith((".xml", ".rels"))):
            with archive.open(entry) as file:
                content = file.read(entry.file_size)
            if entry.filename == _MAIN_PART:
                root = etree.fromstring(content, etree.XMLParser(resolve_entities=False))
                _linearize_markup(root)
                etree.cleanup_namespaces(root, {"r": _RELATIONSHIPS}, [*filter(None, root.nsmap), "r"])
                content = etree.tostring(root)
            copy.writestr(entry.filename, content)
    return buffer


def _linearize_markup(root: Any) -> None:
    """Remove struck-out text under `root`, and write out the brackets, fraction bars and rows of its equations.

    docx2python keeps only an equation's characters, so it would read one half as 12.
    """
    for strike in [*root.iter(f"{_WORD}strike", f"{_WORD}dstrike")]:
        if strike.get(f"{_WORD}val") not in ("0", "false"):
            for run in strike.iterancestors(f"{_WORD}r", f"{_MATH}r"):
                run.clear()
    for element in root.iter(f"{_MATH}*"):
        tag, parent_tag = element.tag.removeprefix(_MATH), element.getparent().tag.removeprefix(_MATH)
        if tag == "d":
            delimiters = (element.find(f"{_MATH}dPr/{_MATH}{side}Chr") for side in ("beg", "end"))
            element.text, element.tail = (
                default if delimiter is None else delimiter.get(f"{_MATH}val", "")
                for delimiter, default in zip(delimiters, "()", strict=True)
            )
        elif tag == "f":
            element.text, element.tail = "(", ")"
        elif tag in ("num", "den") and not re.fullmatch(r"[\w.]+", "".join(element.itertext())):
            element.text, element.tail = "(", ")/" if tag == "num" else ")"
        elif tag == "num":
            element.tail = "/"
        elif tag == "sup":
            element.text = "^"
        elif tag in ("rad", "nary", "bar", "acc"):
            element.text = {"rad": "√", "nary": "∑"}.get(tag, "¬")
        elif tag == "mr" or (tag, parent_tag) == ("e", "eqArr"):
            element.tail = "\n" if element.getnext() is not None else ""
        elif parent_tag == "mr":
            element.tail = " "
