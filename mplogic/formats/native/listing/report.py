"""The lines that `compile` and `learn` print around a net, so that their whole output can be pasted into a listing.

Only these exact forms are skipped. Any other line goes to the listing's parser, which reads or rejects it. Saved
transcripts must stay readable, so some lines have more than one wording.
"""

import re

_COUNT = r"\d[\d,]*"
_NUMBER = r"\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
_TEXT = r"(?:(?!\bfires\b|\bunless\b|\bstep\(|, threshold \d|[>≥<≤]=? *[-\d.]+ *(?:[;,]|$)).)*"
"""Matches free text to the end of a line, unless it contains a unit."""
_SIZE = (
    rf"{_COUNT} units?, {_COUNT} synapses?, depth \d+(?:, latency {_COUNT} steps?)?(?:, \d+ steps for each input)?"
    rf"(?:, area {_NUMBER})?(?:; minimal: no net has fewer units)?(?:, after {_COUNT} \w+)?"
)
_CELL_SEPARATOR = r"(?:  |,| \| | & )"
_TRUTH_ROWS = r"(?: *\n *.+=[01]: (?:.+=[01]|\.\.\. and \d+ more) *$)+"
_SAMPLE_ROWS = r"(?>\n  (?:.+=.*|others): .+)++"
_LINE_PATTERNS = (
    _SIZE,
    r"(?:(?:(?!fires)[^=\n])*[$%>] ?)?(?:python3? -m |uv run )?mplogic (?:compile|learn) .*",
    # compile
    r"read as: .*(?:\n {9}(?:\S+?(?:\(.*\))? = .*|\.\.\. \(.* more definitions?\) *))*",
    rf"weight sum {_NUMBER}, largest weight {_NUMBER}, fan-in {_COUNT}, fan-out {_COUNT}(?:, tolerance {_NUMBER}%)?",
    rf"(?:proved equal to the source|not proved: the comparison with the source is) {_TEXT}",
    rf"(?:note|the proof checker (?:rejected|refused) a rewrite): {_TEXT}",
    r"note: '.+' (?:was taken as a title|were taken as titles)",
    rf"\[\d+ s\] {_TEXT}",
    r"wrote [^=\n]*\.[A-Za-z]+",
    r"too large to list here: add -o net\.net or -o net\.json to keep it",
    # compile --verbose
    r"the net was found without rewriting, so there are no passes to list",
    rf"pass +units before +units after +seconds(?: *\n.+  {_COUNT} +{_COUNT} +\d+\.\d\d *$)*",
    # compile --explain
    rf".+ is not one unit, whatever the weights\. These rows prove it:{_TRUTH_ROWS}",
    r".+ is one unit with weights of either sign \(.+\), but not with vetoes\."
    rf"(?: Positive weights would have to give these rows, of which some are don't cares:)?{_TRUTH_ROWS}",
    r"Turning .+ on turns .+ off, which no positive weight can do\. That takes an inhibitor\.",
    rf"But an inhibitor vetoes whenever it is on, and .+ does not:{_TRUTH_ROWS}",
    r"Both groups have the same average, so whatever the weights, they have the same average sum\.",
    r"The first group cannot all reach a threshold that the second all miss\.",
    r"Found no reason why .+ cannot be one unit, given any weights and any number of synapses\.",
    r"Reasons are looked for only in logic without delays that has 1 to \d+ inputs\.",
    # learn
    rf"{_COUNT} of {_COUNT} samples? right",
    rf"root mean square error \S+ on {_COUNT} samples?",
    r"The inputs were recoded: training read .+\.",
    r"For the inputs as they were given, the weights come to:",
    rf".+ is not linearly separable\. These samples (?:prove it|show it, to within rounding): *{_SAMPLE_ROWS}"
    r"(?=\n *Both groups)",
    rf"The best weights found are kept; they get {_COUNT} of {_COUNT} samples wrong\.",
    r".+ samples wrong after epoch [\d,]+\. They look separable, so allow more epochs\.",
    rf".+ have equal inputs but different labels, .+, so no net gets both right(?: \({_COUNT} samples [a-z ]+\))?",
    r"the error is \S+ after epoch [\d,]+, which is above the tolerance of \S+",
    r"the first (?:try|\d+ tries) left samples wrong, so training began again from other random weights",
    r"the first (?:attempt|\d+ attempts) misclassified samples, so training restarted from new random weights",
    rf"(?:the net misclassifies|the outputs miss) {_COUNT} samples? {_TEXT}",
    # learn --history, in each --format
    rf"(?:\| )?epoch{_CELL_SEPARATOR}{_TEXT}"
    rf"(?:\n *(?:(?:\| )?\d+{_CELL_SEPARATOR}{_TEXT}|[|:-]{{5,}} *|\\hline *)$)+",
    r"\\begin\{tabular\}\{c+\}|\\end\{tabular\}",
    rf"\.\.\. and so on, to epoch {_COUNT}",
)
_SIZE_LINE = re.compile(rf"(?m)^ *+{_COUNT} units?, {_COUNT} synapses?, depth ")
_REPORT_LINES = rf"(?m)^ *+(?=.{{0,20000}}+$)(?:{'|'.join(_LINE_PATTERNS)}) *$"


def is_report(text: str) -> bool:
    """Return whether `text` has the size line that `compile` and `learn` print."""
    return bool(_SIZE_LINE.search(text))


def blank_report_lines(text: str) -> str:
    """Return `text` with the report's lines replaced by spaces, which preserves all offsets.

    >>> blank_report_lines("y = a >= 1\\n1 unit, 1 synapse, depth 1\\nz=a>=2").split()
    ['y', '=', 'a', '>=', '1', 'z=a>=2']
    """
    return re.sub(_REPORT_LINES, lambda match: re.sub(".", " ", match[0]), text) if is_report(text) else text
