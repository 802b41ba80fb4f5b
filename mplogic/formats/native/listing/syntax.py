"""The keywords and patterns that the modules of the listing's reader share."""

import re

from mplogic.net.transfer import ALIASES, TRANSFERS, Alias

SETTING_KEYWORDS = frozenset(
    {"inputs", "input", "outputs", "output", "domain", "latency", "period", "scaling", "lifting"}
)
SETTING_KEYWORDS |= {"classes", "clocked", "输入", "输出"}
"""The words that open a line which is not a unit."""
UNIT_PREFIXES = frozenset({"unit", "neuron", "node", "cell", "hidden", "output", "outputs"})
"""These words may precede a unit's name."""
NAMED_FUNCTIONS = {name: Alias(name) for name in TRANSFERS} | ALIASES
FUNCTIONS = NAMED_FUNCTIONS | dict.fromkeys(["h", "u", "θ"], Alias("step"))
"""The transfer functions by lower-case name. The single letters are too common to mark a text as a listing."""
RELATION_PHRASES = {
    "at least": ">=",
    "greater than or equal to": ">=",
    "reaches": ">=",
    "greater than": ">",
    "more than": ">",
    "exceeds": ">",
    "at most": "<=",
    "less than or equal to": "<=",
    "less than": "<",
}

NAME = r"\\?[^\W\d]\w*+(?:\{[\w,]*+\})?"
NUMBER = r"[-+]? *\d*[.,/]?\d+"
COMMENT = r"(?:#|//|(?<![^\s;])(?:%|--\s))[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
THRESHOLD_NAME = r"(?i:θ|ϑ|\\?theta|t|th|thr|thresh|threshold)"
GATE_NAME = r"(?:and|or|not|xor|xnor|nand|nor)"
RELATION_PHRASE = rf"\b(?:is )?(?P<phrase>{'|'.join(RELATION_PHRASES)})(?= +(?:-?\.?\d|{THRESHOLD_NAME}\b))"
INEQUALITY = rf"(?<![-=])>|<(?!-)|[≥≤⩾⩽≧≦]|\\[gl][et]|{RELATION_PHRASE}"
QUOTED_NAME = r'"(?:[^"\\\n]|\\.)*+"'


def hide_comments(text: str) -> str:
    """Return `text` with spaces for each comment and underscores for each quoted name, which preserves all offsets."""
    pattern = f"(?P<name>{QUOTED_NAME})|{COMMENT}"
    return re.sub(pattern, lambda match: re.sub(".", "_" if match["name"] else " ", match[0]), text)
