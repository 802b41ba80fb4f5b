"""The spellings of each operator. The keys of `SPELLINGS` are the token kinds."""

import re
import unicodedata

SPELLINGS = {
    "not": r"~ ! ¬ ∼ ˜ ⌐ not 非 并非 \neg \lnot \sim",
    "bar": r"\bar \overline \widebar",
    "prime": r"' ^\prime ^{\prime} ^{'} \prime ^{c} ^{C} ^{-1} ^\complement ^{\complement} 的非",
    "and": r"& && ∧ ⋀ ∩ /\ and 与 與 且 并且 而且 合取 \land \wedge \cap \&",
    "times": r"* · × \cdot \times \bullet \ast",
    "dot": ".",
    "nand": r"⊼ ↑ nand 与非 與非 \barwedge \uparrow",
    "xor": r"^ ⊕ ⨁ ⊻ ≢ ↮ ⇎ (+) xor exor 异或 異或 \oplus \bigoplus \veebar \nleftrightarrow \not\equiv "
    r"\not\Leftrightarrow",
    "xnor": r"~^ ⊙ ⨀ ☉ xnor exnor nxor 同或 \odot",
    "or": r"| || ∨ ⋁ ∪ \/ or 或 或者 析取 \lor \vee \cup",
    "plus": "+",
    "minus": "-",
    "slash": "/",
    "nor": r"⊽ ↓ nor 或非 \downarrow",
    "implies": r"-> --> => ==> → ⇒ ⟶ ⟹ ⊃ implies 蕴含 蕴涵 蘊含 蘊涵 \to \rightarrow \Rightarrow \implies \supset "
    r"\longrightarrow \Longrightarrow",
    "nimplies": r"↛ ⇏ \nrightarrow \nRightarrow \not\Rightarrow",
    "implied": r"← ⇐ ⟵ ⟸ \leftarrow \Leftarrow \impliedby \gets",
    "iff": r"<-> <--> <=> <==> ↔ ⇔ ⟷ ⟺ ≡ iff 等价 等价于 等價 当且仅当 當且僅當 \iff \leftrightarrow \Leftrightarrow "
    r"\equiv \longleftrightarrow \Longleftrightarrow",
    ">>": ">>",
    "<<": "<<",
    "==": "== ===",
    "!=": r"!= !== <> ≠ \ne \neq",
    ">=": r">= ≥ ⩾ ≧ \ge \geq \geqslant",
    "<=": r"<= ≤ ⩽ ≦ \le \leq \leqslant",
    ">": r"> \gt",
    "<": r"< \lt",
    "?": "?",
    ":": ":",
    "=": r"= := ≔ ≜ \coloneqq \triangleq",
    ",": ",",
    "end": ";",
    "open": r"( [ { \{",
    "close": r") ] } \}",
    "true": r"true ⊤ 真 \top 1'b1 1'B1 1'd1 1'h1 '1'",
    "false": r"false ⊥ 假 \bot 1'b0 1'B0 1'd0 1'h0 '0'",
}
KINDS = {spelling: kind for kind, spellings in SPELLINGS.items() for spelling in spellings.split()}
"""Words are listed in lower case and match in any case."""
PHRASES = {"if and only if": "iff", "ex-or": "xor", "x-or": "xor", "ex-nor": "xnor", "x-nor": "xnor"}

RELATIONS = frozenset({"==", "!=", ">=", "<=", ">", "<"})
BINARY = RELATIONS | {"and", "times", "dot", "nand", "xor", "xnor", "or", "plus", "minus", "nor"}
BINARY |= {"implies", "nimplies", "implied", "iff", ">>", "<<", "?", ":", "="}

FUNCTIONS = {
    **{name: name for name in ("and", "or", "xor", "nand", "nor", "xnor", "implies", "iff", "ite", "exclusive")},
    **{name: name for name in ("maj", "atleast", "atmost", "exactly")},
    **{"equivalent": "iff", "equiv": "iff", "all": "and", "any": "or", "parity": "xor", "majority": "maj"},
    **{"at_least": "atleast", "at_most": "atmost", "eq": "iff"},
    **{"onehot": "onehot", "onehot0": "exclusive", "nhot": "exactly"},
    **{"Delay": "delay", "DontCare": "dontcare", "SOPform": "form", "POSform": "form"},
}
"""The canonical name of each built-in function. Lowercase keys match in any case."""

LATEX_SPACING = re.compile(r"\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|textstyle|boxed|nonumber|notag|limits)")

_LOOKALIKES = {
    "'": "’‘′ʼʹ´`ᶜ",
    "-": "−–‐‑",
    "·": "⋅∙•・･‧",
    "*": "∗",
    "|": "∣│丨",
    "¬": "￢┐┓﹁⌝ㄱ",
    ",": "、",
    ";": "。",
    "[": "【〔",
    "]": "】〕",
    " ": "\u200b\u200e\u200f\u2060\u2061\ufeff\x1a",
    "\n": "\r\x85\u2028\u2029",
}
_LOOKALIKE_REPLACEMENTS = {variant: base for base, variants in _LOOKALIKES.items() for variant in variants}


def normalize_characters(text: str) -> str:
    """Return `text` with full-width, mathematical and look-alike characters normalized. Offsets are preserved.

    >>> normalize_characters("（𝐴 ＋ B’）")
    "(A + B')"
    """
    text = text.replace("\r\n", " \n")
    table = {
        ord(c): _LOOKALIKE_REPLACEMENTS.get(c) or _strip_font_variant(c)
        for c in set(text)
        if c in _LOOKALIKE_REPLACEMENTS or not c.isascii()
    }
    return text.translate(table) if table else text


def _strip_font_variant(character: str) -> str:
    style, _, code = unicodedata.decomposition(character).partition(" ")
    return chr(int(code, 16)) if style in ("<wide>", "<font>") else character


def find_greek_letter(command: str) -> str | None:
    """Return the Greek letter that the LaTeX `command` denotes, or None if it denotes none."""
    name = command[1:].removeprefix("var")
    case = "CAPITAL" if name[:1].isupper() else "SMALL"
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    except KeyError:
        return None
