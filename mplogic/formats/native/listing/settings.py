"""Parse the settings lines of a listing, which give the ports of a net and its fields other than the units."""

from typing import Any

from mplogic.base.errors import InputError
from mplogic.formats.native.listing.tokenizer import Tokens, get_keyword, is_name
from mplogic.formats.native.listing.unit_parser import parse_number, to_builtin_number
from mplogic.net.coding import Label, Lifting, Readout, Scaling
from mplogic.net.unit import Clock
from mplogic.spec.text.document import Document, Token, split_tokens

_SYNONYMS = {"input": "inputs", "output": "outputs", "输入": "inputs", "输出": "outputs"}


class Settings:
    """The settings of one listing."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.ports: dict[str, list[Token]] = {}
        """The declared names, under the keys "inputs" and "outputs"."""
        self.fields: dict[str, Any] = {"scaling": {}, "readouts": []}
        """The keyword arguments for `Net`."""
        self.tokens_by_path: dict[tuple[Any, ...], Token] = {}
        """Where each part of the net was given, by the path that a `NetError` has for it."""

    def add_line(self, keyword_token: Token, tokens: Tokens) -> None:
        """Parse the setting that `keyword_token` names, such as `inputs` or `latency`, from the `tokens` after it."""
        key = _SYNONYMS.get(get_keyword(keyword_token), get_keyword(keyword_token))
        document, fields = self._document, self.fields
        if key in ("inputs", "outputs"):
            self.ports.setdefault(key, []).extend(self._parse_names(tokens, f"as in {key} a, b"))
            return
        field = "clock" if key == "clocked" else key
        if field in ("domain", "latency", "period", "lifting", "clock") and field in fields:
            raise self._make_error(f"the {field} is given twice", keyword_token)
        self.tokens_by_path[(key,)] = keyword_token
        if key == "domain":
            fields[key] = " ".join(map(get_keyword, tokens))
        elif key == "clocked":
            if (
                len(tokens) not in (2, 3)
                or not is_name(tokens[1])
                or [*map(get_keyword, tokens)][::2] not in (["by"], ["by", "falling"])
            ):
                raise self._make_error("write clocked by NAME, or clocked by NAME falling", keyword_token)
            fields["clock"] = Clock(tokens[1].text, len(tokens) > 2)
        elif key in ("latency", "period"):
            fields[key] = to_builtin_number(parse_number(document, tokens, keyword_token))
        else:
            tokens = tokens[1:] if len(tokens) > 1 and get_keyword(tokens[0]) == "of" and is_name(tokens[1]) else tokens
            if not tokens or not is_name(tokens[0]) or [token.kind for token in tokens[1:2]] not in ([], [":"]):
                raise self._make_error(f"write {key} of NAME: ...", keyword_token)
            name, parts = tokens[0].text, split_tokens(tokens[2:], {","})[0] if tokens[2:] else []
            if key == "classes":
                self.tokens_by_path["readouts", len(fields["readouts"])] = keyword_token
                fields["readouts"].append(self._parse_readout(name, parts, keyword_token))
            elif key == "lifting":
                fields[key] = Lifting(name, self._parse_named_numbers(parts, ("radius",), keyword_token).get("radius"))
            elif name in fields[key]:
                raise self._make_error(f"{name} is scaled twice", keyword_token)
            else:
                self.tokens_by_path[key, name] = keyword_token
                values = self._parse_named_numbers(parts, ("offset", "scale"), keyword_token)
                fields[key][name] = Scaling(values.get("offset", 0), values.get("scale", 1))

    def _parse_names(self, tokens: Tokens, example: str) -> list[Token]:
        """Return the names in a list separated by commas or `and`. `example` completes the error message."""
        names = [token for token in tokens if get_keyword(token) not in (",", "and")]
        if invalid_tokens := [token for token in names if not is_name(token)]:
            raise self._make_error(f"only names belong here, {example}", invalid_tokens[0])
        return names

    def _parse_named_numbers(
        self, parts: list[Tokens], keys: tuple[str, ...], keyword_token: Token
    ) -> dict[str, float]:
        """Return the values of `parts` such as `offset 5`. Each of `keys` may appear once."""
        values: dict[str, float] = {}
        for part in parts:
            if not part or get_keyword(part[0]) not in keys or get_keyword(part[0]) in values:
                raise self._make_error(
                    f"give {' and '.join(keys)} once, with a number", part[0] if part else keyword_token
                )
            values[get_keyword(part[0])] = to_builtin_number(parse_number(self._document, part[1:], part[0]))
        return values

    def _parse_readout(self, name: str, parts: list[Tokens], keyword_token: Token) -> Readout:
        """Return the readout `name` from the comma-separated `parts` of a `classes` line."""
        classes, by, reject = [], "sum", False
        for part in parts:
            words, has_voters = tuple(map(get_keyword, part)), bool(part) and part[-1].kind == "group"
            if words[:1] == ("by",):
                by = " ".join(words[1:])
            elif words == ("reject",):
                reject = True
            else:
                voters = self._parse_names(part[-1].items, "as in apple (h1, h2)") if has_voters else []
                classes.append(
                    (self._parse_label(part[: len(part) - has_voters], keyword_token), [voter.text for voter in voters])
                )
        return Readout(name, classes, by, reject)

    def _parse_label(self, tokens: Tokens, keyword_token: Token) -> Label:
        """Return the class label in `tokens`: a Boolean, a name or a number."""
        if len(tokens) == 1 and tokens[0].kind != "number":
            return tokens[0].kind == "true" if tokens[0].kind in ("true", "false") else tokens[0].text
        value = to_builtin_number(parse_number(self._document, tokens, keyword_token))
        return float(value) if "." in tokens[-1].text else value

    def get_port_names(self, key: str) -> list[str]:
        """Return the names declared under `key`, which is "inputs" or "outputs". Raise if one is listed twice."""
        names: dict[str, None] = {}
        for token in self.ports[key]:
            if token.text in names:
                raise self._make_error(f"{token.text} is listed twice", token)
            names[token.text] = None
        return list(names)

    def _make_error(self, message: str, token: Token) -> InputError:
        return self._document.create_error(message, token.start)
