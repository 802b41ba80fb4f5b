"""Read a listing: its units exactly as written, and the settings lines that give the other fields of a net."""

import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mplogic.base import files, limits
from mplogic.base.errors import InputError, Location
from mplogic.base.messages import format_suggestion
from mplogic.formats.native.listing.cases import join_cases
from mplogic.formats.native.listing.descriptions import make_tokens
from mplogic.formats.native.listing.named_values import NamedValues
from mplogic.formats.native.listing.net_inputs import resolve_net_inputs
from mplogic.formats.native.listing.prose import check_prose
from mplogic.formats.native.listing.report import is_report
from mplogic.formats.native.listing.settings import Settings
from mplogic.formats.native.listing.syntax import SETTING_KEYWORDS, UNIT_PREFIXES
from mplogic.formats.native.listing.tokenizer import Tokens, get_keyword, is_name, tokenize_listing
from mplogic.formats.native.listing.unit_parser import (
    EXAMPLE,
    ParsedUnit,
    RuleParser,
    get_time_offset,
    match_clause_keyword,
    parse_number,
    to_builtin_number,
)
from mplogic.formats.source_file import SourceFile
from mplogic.net.net import Net
from mplogic.net.transfer import TRANSFERS
from mplogic.net.validation import NetError
from mplogic.spec.names import sort_naturally
from mplogic.spec.text.document import Document, Token
from mplogic.spec.text.operator_spellings import RELATIONS
from mplogic.spec.text.subscripts import find_respelled_input, format_respelling_error

_RULE_OPENINGS = frozenset({"=", ":", "fires", "always", "never", "is"})
_SYNTAX_SUGGESTION = f"write each unit on a line, such as {EXAMPLE}"


class Listing(NamedTuple):
    """A parsed listing."""

    net: Net
    notes: tuple[str, ...]
    """These tell the user how ambiguous text was interpreted."""
    has_declared_outputs: bool
    """False if the outputs are just the units that no other unit reads."""
    locate_name: Callable[[str], Location | None] = lambda _: None
    """Returns where a unit or a named number is defined, or where an input is first read."""
    named_numbers: tuple[str, ...] = ()
    has_prose: bool = False


def read_listing_file(file: SourceFile) -> Net:
    return read_net(decode_listing(file), file.name)


def decode_listing(file: SourceFile) -> str:
    """Return the text of `file`. Undecodable bytes become surrogates, which are an error only within a statement."""
    return files.decode_text(file.data, file.name, file.options.encoding, "surrogateescape")


def read_net(text: str, origin: str | None = None) -> Net:
    """Return the net that `text` lists, and emit its notes as warnings. `origin` is the file name for error messages.

    >>> read_net("h = step(a + b - 1.5); y fires when a + b >= 1, unless h")
    <Net inputs=2 outputs=1 units=2 depth=2>
    """
    net, notes, *_ = read_listing(text, origin)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return net


def read_listing(text: str, origin: str | None = None, input_denominator: int = 1) -> Listing:
    """Return the net that `text` lists, with its notes. `origin` is the file name for error messages.

    `>` is converted to `>=` for inputs that are multiples of 1 / `input_denominator`.
    """
    limits.check_limit(len(text), limits.EXPRESSION_CHARACTERS, "characters in a listing", Location(origin))
    document, statements, annotations = tokenize_listing(text, origin)
    named_values = NamedValues(document, join_cases(statements))
    if not any(map(_find_rule_start, named_values.statements)):
        named_values.statements = _name_single_unit(named_values)
    if not named_values.statements:
        offsets = [offset for offset, _ in (*document.titles, *annotations)] + [
            tokens[0].start for tokens in statements
        ]
        location = document.get_location(min(offsets)) if offsets else Location(origin)
        raise InputError(f"there is no net{', only other text' * bool(offsets)}: {_SYNTAX_SUGGESTION}", location)
    reader = _ListingReader(document, named_values)
    for tokens in named_values.statements:
        reader.add_statement(tokens)
    net = reader.build_net(input_denominator)
    values = reader.collect_values()
    named_values.check_unused_numbers({*net.levels, *net.outputs}, values)
    check_prose(document, annotations, net, values)
    reader.check_spellings(net, text)
    numbers = tuple(definition.name.text for definition in named_values.numbers)
    notes, has_prose = tuple(document.notes.values()), bool(annotations or document.titles)
    return Listing(net, notes, reader.has_declared_outputs, reader.locate_name, numbers, has_prose)


def _name_single_unit(named_values: NamedValues) -> list[Tokens]:
    """Return the statements of a listing that names no unit. A lone comparison, or its weights, become the unit y."""
    statements = named_values.statements
    if len(statements) == 1 and len(tokens := statements[0]) > 2:
        has_keyword, kinds = get_keyword(tokens[0]) == "fires", {token.kind for token in tokens}
        if kinds & RELATIONS and "=" not in kinds and (has_keyword or not (is_name(tokens[0]) and is_name(tokens[1]))):
            return [[*make_tokens(["y"] if has_keyword else ["y", "="], tokens[0].start), *tokens]]
    return [*statements, *filter(None, [named_values.build_implied_unit()])]


def find_sink_units(unit_sources: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Return the units that no other unit reads, which are the default outputs.

    `unit_sources` pairs each unit's name with the names of its sources.
    """
    sources = dict(unit_sources)
    read_names = {source for name, names in sources.items() for source in names if source != name}
    return [name for name in sources if name not in read_names]


class _ListingReader:
    """Collects the statements of a listing, and builds the net."""

    def __init__(self, document: Document, named_values: NamedValues) -> None:
        self._document, self._named_values = document, named_values
        self._definitions: list[ParsedUnit] = []
        """The units and the sums, in the order of the text."""
        self._units: dict[str, ParsedUnit] = {}
        self._wires: dict[str, tuple[Token, Token]] = {}
        """For `y is h`, both names."""
        self._settings = Settings(document)
        self._marked_outputs: list[str] = []
        self._marked_hidden: set[str] = set()
        """The units whose line starts with `output`, and with `hidden`."""

    @property
    def has_declared_outputs(self) -> bool:
        return "outputs" in self._settings.ports or bool(self._marked_outputs)

    def add_statement(self, tokens: Tokens) -> None:
        """Parse one statement: a unit, a setting, or further clauses of the previous unit."""
        first_token, rule_start = tokens[0], _find_rule_start(tokens)
        if (
            get_keyword(first_token) in UNIT_PREFIXES
            and len(tokens) > 2
            and (rule_start is None or tokens[rule_start].kind == ":")
        ):
            remaining = tokens[1 + (tokens[1].kind == ":") :]
            tokens, rule_start = (
                (remaining, _find_rule_start(remaining)) if _find_rule_start(remaining) else (tokens, rule_start)
            )
            if tokens is remaining and get_keyword(first_token) in ("output", "outputs"):
                self._marked_outputs.append(remaining[0].text)
            elif tokens is remaining and get_keyword(first_token) == "hidden":
                self._marked_hidden.add(remaining[0].text)
        if (
            get_keyword(first_token) in SETTING_KEYWORDS
            and tokens[0] is first_token
            and (rule_start is None or tokens[rule_start].kind == ":")
        ):
            self._settings.add_line(first_token, tokens[1 + (rule_start == 1) :])
        elif rule_start is None and self._units and match_clause_keyword(tokens):
            RuleParser(self._document, self._definitions[-1]).parse_clauses(self._named_values.expand_rule(tokens))
        elif (
            rule_start is None
            and first_token.kind == "number"
            and self._document.normalized[first_token.start - 1 : first_token.start] == ";"
        ):
            raise self._make_error("write decimals with a point, as in 1.5", first_token)
        elif (
            rule_start is None
            and len(tokens) > 1
            and not is_name(first_token)
            and get_keyword(tokens[1]) in _RULE_OPENINGS
        ):
            raise self._make_error(
                f'{first_token.text} cannot name a unit; use another name, or write "{first_token.text}"', first_token
            )
        elif rule_start is None:
            suggestion_text = (
                format_suggestion(tokens[1].text, ["fires"]) if len(tokens) > 1 and is_name(tokens[1]) else ""
            )
            raise self._make_error(
                f"this is not a unit{suggestion_text or f': {_SYNTAX_SUGGESTION}, and # before a comment'}",
                tokens[bool(suggestion_text)],
            )
        else:
            self._add_definition(tokens[0], tokens[1] if rule_start == 2 else None, tokens[rule_start:])

    def _make_error(self, message: str, token: Token) -> InputError:
        return self._document.create_error(message, token.start)

    def _add_definition(self, name: Token, bracket: Token | None, tokens: Tokens) -> None:
        """Parse the definition of `name` as a unit, a wire or a start value.

        `bracket` is the group after the name, as in `y(t)`, or None. `tokens` are the rest of the statement.
        """
        document, time_offset = self._document, get_time_offset(bracket) if bracket else 0
        if bracket and time_offset is None and any(token.kind == "number" for token in bracket.items):
            if name.text not in self._units or [token.text for token in bracket.items] != ["-", "1"]:
                raise self._make_error(
                    "a unit's value before step 0 goes after its rule, as in ...; starts at 1", bracket
                )
            RuleParser(document, self._units[name.text]).set_parameter(
                "start", parse_number(document, tokens[1:], tokens[0]), name
            )
            return
        if bracket and time_offset is None and not _is_annotation(bracket):
            raise self._make_error(
                f"only a time or names belong in the brackets after {name.text}, as in y(t)", bracket
            )
        if time_offset is not None and time_offset < 0:
            raise self._make_error(f"a rule must define {name.text}(t) or {name.text}(t+1)", name)
        is_wire = get_keyword(tokens[0]) in ("is", "=") and 1 < len(tokens) <= 3 and is_name(tokens[1])
        is_wire = is_wire and (get_time_offset(tokens[2]) if len(tokens) == 3 else 0) == (time_offset or 0)
        is_wire = is_wire and tokens[1].text not in self._named_values.numbers
        if name.text in self._wires if is_wire else name.text in self._units and not self._units[name.text].is_sum:
            raise self._make_error(f"{name.text} is defined twice; give each unit a name of its own", name)
        if is_wire and not (get_keyword(tokens[0]) == "=" and name.text in self._units):
            self._wires[name.text] = name, tokens[1]
        else:
            parsed_unit = self._units[name.text] = ParsedUnit(name, time_offset or 0)
            has_colon = len(tokens) > 1 and tokens[0].kind == ":" and get_keyword(tokens[1]) in _RULE_OPENINGS
            self._definitions.append(parsed_unit)
            rule = self._named_values.expand_rule(tokens[has_colon:])
            RuleParser(document, parsed_unit).parse_definition(rule)

    def build_net(self, input_denominator: int) -> Net:
        self._units = {}
        thresholds = self._named_values.find_unused_thresholds()
        for index, unit in enumerate(resolve_net_inputs(self._document, self._definitions, thresholds)):
            if self._units.setdefault(unit.name.text, unit) is not unit:
                raise self._make_error(
                    f"{unit.name.text} is defined twice; give each unit a name of its own", unit.name
                )
            self._settings.tokens_by_path["units", index] = unit.name
        if (number := next(iter(self._named_values.numbers), None)) and not self._collect_sources():
            message = f"the net reads no input, because names such as {number.name.text} are given a value"
            raise self._make_error(message, number.name)
        inputs = self._resolve_inputs()
        try:
            net = Net(
                inputs,
                self._resolve_outputs(inputs),
                [parsed_unit.to_unit(input_denominator) for parsed_unit in self._units.values()],
                **self._settings.fields,
            )
        except NetError as error:
            token = self._settings.tokens_by_path.get(error.path[:2]) or self._settings.tokens_by_path.get(
                error.path[:1]
            )
            message = error.message + ", as in y(t-1)" * error.message.endswith("a delay")
            raise NetError(message, self._document.get_location(token.start if token else 0)) from None
        if not net.outputs and "outputs" not in self._settings.ports:
            last_name = next(reversed(self._units.values())).name
            raise self._make_error(
                f"every unit is hidden or read by another, so add a line such as: outputs {last_name.text}", last_name
            )
        if strict_units := [parsed_unit for parsed_unit in self._units.values() if parsed_unit.tie_breaker]:
            self._check_integer_sources(net, strict_units)
        return net

    def collect_values(self) -> set[tuple[str, float]]:
        """Return ("weight", value) and ("threshold", absolute value) for each that is written, and each bias."""
        values = {("weight", weight) for unit in self._definitions for _, weight, _ in unit.terms}
        for unit in self._units.values():
            values |= {("threshold", abs(value)) for value in (unit.threshold, unit.bias, unit.threshold + unit.bias)}
        return {(kind, to_builtin_number(value)) for kind, value in values}

    def locate_name(self, name: str) -> Location | None:
        definitions = [*self._units.values(), *self._named_values.numbers]
        tokens = [*(item.name for item in definitions), *(token for token, _ in self._wires.values())]
        token = next((token for token in (*tokens, *self._collect_sources()) if token.text == name), None)
        return self._document.get_location(token.start) if token else None

    def _collect_sources(self) -> list[Token]:
        """Return each name that a unit or a wire reads."""
        sources = [token for parsed_unit in self._units.values() for token in parsed_unit.sources]
        return sources + [source for _, source in self._wires.values()]

    def check_spellings(self, net: Net, text: str) -> None:
        """Raise if an undeclared input of `net` may be another signal with its subscript spelled differently."""
        from mplogic.formats.native.listing.writer import format_listing_lines

        if "inputs" in self._settings.ports or not (pair := find_respelled_input(net.inputs, self._units)):
            return
        # Saved listings may lack an `inputs` line for such names. They are recognized by the writer's exact layout.
        lines = set(map(str.strip, text.splitlines()))
        for formulas in {False, is_report(text)}:
            if lines.issuperset(line for line in format_listing_lines(net, formulas) if not line.startswith("inputs ")):
                self._document.notes["spelling"] = f"{pair[0]} and {pair[1]} were read as different signals"
                return
        raise self._make_error(
            format_respelling_error(*pair), next(token for token in self._collect_sources() if token.text == pair[0])
        )

    def _resolve_inputs(self) -> list[str]:
        """Return the declared inputs, or else every name that is read and not defined."""
        defined = {
            *self._units,
            *([self._settings.fields["lifting"].name] if "lifting" in self._settings.fields else []),
        }
        undefined = {token.text: token for token in reversed(self._collect_sources()) if token.text not in defined}
        if "inputs" in self._settings.ports:
            declared = self._settings.get_port_names("inputs")
            for token in self._settings.ports["inputs"]:
                if token.text in defined:
                    raise self._make_error(f"{token.text} is a unit, so it cannot be an input too", token)
            for name in sort_naturally(undefined.keys() - set(declared)):
                suggestion_text = format_suggestion(name, [*declared, *self._units])
                raise self._make_error(
                    f"{name} is neither a unit nor on the line of inputs{suggestion_text}", undefined[name]
                )
            return declared
        folded = {name.casefold(): name for name in defined}
        for name, token in undefined.items():
            if name in self._wires:
                raise self._make_error(f"{name} only names an output; read {self._wires[name][1].text} instead", token)
            if unit := folded.get(name.casefold()):
                message = (
                    f"the unit is named {unit}, and letter case counts; if {name} is an input, add a line: inputs ..."
                )
                raise self._make_error(message, token)
        inputs = sort_naturally(undefined)
        for name in inputs:
            if (other := folded.setdefault(name.casefold(), name)) != name:
                self._document.notes["case"] = f"{other} and {name} are different inputs: letter case counts"
        return inputs

    def _resolve_outputs(self, inputs: list[str]) -> dict[str, str]:
        """Map each output name to its signal: the declared outputs, or else marked units, sinks and wires."""
        wire_sources = {name: source.text for name, (_, source) in self._wires.items()}
        if "outputs" in self._settings.ports:
            known_names = {
                *inputs,
                *self._units,
                *wire_sources,
                getattr(self._settings.fields.get("lifting"), "name", None),
            }
            for token in self._settings.ports["outputs"]:
                if token.text not in known_names:
                    raise self._make_error(
                        f"no unit is named {token.text}{format_suggestion(token.text, self._units)}", token
                    )
            return {
                name: wire_sources.get(name, name)
                for name in [*self._settings.get_port_names("outputs"), *self._marked_outputs]
            } | wire_sources
        sinks = find_sink_units(
            (name, [token.text for token in parsed_unit.sources]) for name, parsed_unit in self._units.items()
        )
        if not self._units and not wire_sources:
            offset = self._named_values.statements[0][0].start
            raise self._document.create_error(f"there is no unit: {_SYNTAX_SUGGESTION}", offset)
        wired_names = set(wire_sources.values())
        for name in sinks:
            if name in wire_sources and name not in wired_names:
                raise self._make_error(
                    f"{name} is defined twice; give each unit a name of its own", self._units[name].name
                )
        outputs = (set(sinks) - wired_names - self._marked_hidden).union(self._marked_outputs)
        return {name: name for name in self._units if name in outputs} | wire_sources

    def _check_integer_sources(self, net: Net, strict_units: list[ParsedUnit]) -> None:
        """Raise if one of `strict_units` reads a real-valued signal.

        `>` is converted to `>=` with the next possible sum, which exists only if the sources are integers.
        """
        integer_signals = {name for name in net.inputs if net.domain != "real" and name not in net.scaling}
        integer_signals |= {
            unit.name for unit in net.units if TRANSFERS[unit.transfer].is_two_valued and not unit.start % 1
        }
        for parsed_unit in strict_units:
            if parsed_unit.tie_breaker and any(source.text not in integer_signals for source, *_ in parsed_unit.terms):
                message = "over real numbers step(...) tests >=, and sign(...) tests >; use sign or step"
                raise self._make_error(message, parsed_unit.tie_breaker)


def _is_annotation(bracket: Token) -> bool:
    """Return whether the brackets after a unit's name hold only parameters or a label: `h(a, b)`, `h (AND)`."""
    is_name_list = all(is_name(token) or token.kind == "," for token in bracket.items)
    return (
        len(bracket.items) < 2
        or (is_name_list and not match_clause_keyword(bracket.items))
        or bracket.items[-1].text == "gate"
    )


def _find_rule_start(tokens: Tokens) -> int | None:
    """Return the index at which the rule starts if `tokens` are a name, an optional time and a rule, or else None."""
    index = 1 + (len(tokens) > 1 and tokens[1].kind in ("group", "time"))
    opening = get_keyword(tokens[index]) if len(tokens) > index and is_name(tokens[0]) else None
    is_sentence = opening == "is" and len(tokens) > index + 2 and all(map(is_name, tokens[index:]))
    return index if opening in _RULE_OPENINGS and not is_sentence else None
