"""Escape and unescape plain text in the cells of CSV, Markdown, LaTeX and terminal tables."""

import re

_LATEX_ESCAPES = {
    **{c: "\\" + c for c in "#$%&_"},
    **{"\\": r"\textbackslash{}", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"[": "{[}", "]": "{]}", "*": "{*}", "!": "!{}", "?": "?{}"},
    # LaTeX's default text fonts lack these characters or substitute curly quotes; its typewriter font has them all.
    **{c: rf"\texttt{{\char{ord(c)}}}" for c in '"{}^~'},
    **{"`": r"\textasciigrave{}", "'": r"\textquotesingle{}"},
}
_LATEX_UNESCAPES = {escaped: character for character, escaped in _LATEX_ESCAPES.items()}
_FORMULA_PREFIXES = ("=", "+", "-", "@")


def escape_cell(text: str, format: str) -> str:
    r"""Return `text` escaped as one cell of a table whose `format` is "csv", "markdown", "latex" or "text".

    >>> escape_cell("a,b", "csv"), escape_cell("a|b", "markdown"), escape_cell("x_1", "latex")
    ('"a,b"', 'a\\|b', 'x\\_1')
    """
    text = "".join(c if c.isprintable() else " " for c in text)
    if format == "csv":
        if text.lstrip().startswith(_FORMULA_PREFIXES) and not re.fullmatch(r"[-+]?[\d.]*", text):
            text = "'" + text  # otherwise a spreadsheet would evaluate it as a formula
        return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"]|^[#\s]|\s$', text) else text
    if format == "markdown":
        return re.sub(r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])", r"\\\g<0>", text)
    return "".join(_LATEX_ESCAPES.get(c, c) for c in text) if format == "latex" else text


def unescape_cell(cell: str, format: str) -> str:
    r"""Return the text of `cell` without the markup of `format`. CSV quotes must already be removed.

    >>> unescape_cell("**a\\|b**", "markdown"), unescape_cell("$x_{1}$", "latex")
    ('a|b', 'x_1')
    """
    if format == "markdown":
        if wrapped := re.fullmatch(r"(\*{1,3}|__|`|\$)(.*[^\\*])\1", cell):
            return unescape_cell(wrapped[2], "latex" if wrapped[1] == "$" else format)
        return re.sub(r"\\([^\w\s]|_)", r"\1", cell)
    if format == "latex":
        markup = "|".join(map(re.escape, _LATEX_UNESCAPES)) + r"|\\(?:text|math)(?:[a-z]{2})?(?=\{)|[${}]"
        return re.sub(markup, lambda match: _LATEX_UNESCAPES.get(match[0], ""), cell).strip()
    return cell[1:] if cell[:1] == "'" and cell[1:].lstrip().startswith(_FORMULA_PREFIXES) else cell
