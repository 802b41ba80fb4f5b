"""Decide which words are implicit products of shorter names, such as `AB` and `x1x2`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Literal

from mplogic.base.messages import format_option
from mplogic.spec.text.document import Document, Token, iterate_token_lists, truncate_middle
from mplogic.spec.text.tokens import BARS, OVERLINE, has_bar

Style = Literal["textbook", "mixed", "code"]
"""The notation of a text. In "textbook" an ambiguous word is rejected, and in "code" every word is a name.

In "mixed" text only ⊕ or ⊙ suggests products, so a word is split if there is evidence and is otherwise a name.
"""

# Matched against a word's shape, in which A is any uppercase letter, a any lowercase letter and 0 any digit.
_FACTOR = re.compile(r"A_\{a[-+]0\}|A_a+|(?:Aa*|a)(?:_?0+|(?:\[0+\])+)?")
_STAGE_NAME = re.compile(r"[A-Za-z]_(?:[ijkn]|\{[ij][-+]\d\})")
_ASCII_SHAPES = str.maketrans(ascii_uppercase + ascii_lowercase + digits, "A" * 26 + "a" * 26 + "0" * 10)
_MAX_PRODUCT_LENGTH = 1_000


def resolve_words(
    document: Document,
    bodies: Sequence[Sequence[Token]],
    known_names: Collection[str],
    are_names_complete: bool,
    style: Style,
) -> list[list[Token]]:
    """Return `bodies` with each word resolved to one name or to a product of names.

    If `are_names_complete`, no names other than `known_names` exist.
    """
    tokens = [
        token for body in bodies for items in iterate_token_lists(body) for token in items if token.kind == "word"
    ]
    if all(len(token.text) == 1 and token.text.isascii() for token in tokens):
        for token in tokens:
            token.kind = "name"
        return [list(body) for body in bodies]
    bars = {token.text: _strip_bars(token.text, known_names) for token in tokens}
    words: dict[str, Token] = {}
    for token in sorted(tokens, key=lambda token: token.start):
        words.setdefault(bars[token.text][0], token)
    partly_negated = {
        word for word, bars_by_index in bars.values() if 0 < len(bars_by_index) < sum(map(str.isalpha, word))
    }
    pieces = _WordSplitter(document, words, known_names, are_names_complete, style, partly_negated).pieces

    def resolve_tokens(items: Sequence[Token]) -> list[Token]:
        result: list[Token] = []
        for token in items:
            if token.kind == "word":
                word, bars_by_index = bars[token.text]
                if bars_by_index or len(pieces[word]) > 1:
                    result.extend(_generate_factor_tokens(document, token, pieces[word], bars_by_index))
                    continue
                token.kind = "name"
            result.append(token)
        return result

    groups = [
        token for body in bodies for items in iterate_token_lists(body) for token in items if token.kind == "group"
    ]
    for group in groups:
        group.items = resolve_tokens(group.items)
    return [resolve_tokens(body) for body in bodies]


def _strip_bars(word: str, known_names: Collection[str]) -> tuple[str, dict[int, str]]:
    """Return `word` without its overbars, and the bars keyed by letter index. A word in `known_names` is unchanged."""
    if word in known_names or not has_bar(word):
        return word, {}
    letters: list[str] = []
    bars_by_index: dict[int, str] = {}
    for character in unicodedata.normalize("NFD", word):
        if character in BARS:
            bars_by_index[len(letters) - 1] = bars_by_index.get(len(letters) - 1, "") + BARS[character]
        else:
            letters.append(character)
    return "".join(letters), bars_by_index


def _generate_factor_tokens(
    document: Document, token: Token, pieces: Sequence[str], bars_by_index: dict[int, str]
) -> Iterator[Token]:
    """Yield a name token for each of the `pieces` of `token`, followed by a prime for each of its bars."""
    offset = 0
    for piece in pieces:
        start = min(token.start + offset, token.end)
        if OVERLINE in bars_by_index.get(offset - 1, "") and OVERLINE in bars_by_index.get(offset, ""):
            alternatives = f"({''.join(pieces)})' for one bar over all, or {pieces[0]}'{pieces[1]}' for a bar over each"
            raise document.create_error(
                f"adjacent bars are ambiguous: write {truncate_middle(alternatives, 200)}", token.start
            )
        end = token.end if offset + len(piece) >= len(token.text) else min(start + len(piece), token.end)
        yield Token("name", piece, start, end)
        if bars_by_index:
            bar_count = max(len(bars_by_index.get(offset + index, "")) for index in range(len(piece)))
            yield from [Token("prime", "'", end, end)] * bar_count
        offset += len(piece)


def _compute_shape(word: str) -> str:
    """Return `word` with each uppercase letter as A, each lowercase letter as a and each digit as 0."""
    if word.isascii():
        return word.translate(_ASCII_SHAPES)
    return "".join("0" if c.isdigit() else "A" if c.isupper() else "a" if c.islower() else c for c in word)


def _split_factors(word: str) -> list[str]:
    """Return the factors of `word` as a product: letters with optional indices, and words such as `Cin`."""
    if _FACTOR.fullmatch(shape := _compute_shape(word)) and "_" not in word:
        return [word]
    if "".join(pieces := _STAGE_NAME.findall(word)) == word:
        return pieces
    pieces = [word[match.start() : match.end()] for match in _FACTOR.finditer(shape)]
    return pieces if sum(map(len, pieces)) == len(word) else [word]


def _is_indexed(piece: str) -> bool:
    """Return whether `piece` is one letter with an index, such as `x1` or `A_i`."""
    return bool(re.fullmatch(r"[Aa][_\[]?0.*", _compute_shape(piece)) or _STAGE_NAME.fullmatch(piece))


def _is_letter_run(word: str) -> bool:
    """Return whether `word` consists of two or more letters of the same case."""
    return len(word) > 1 and word.isalpha() and set(_compute_shape(word)) in ({"A"}, {"a"})


def _find_alphabet_range(letters: set[str]) -> str:
    """Return the first and last of `letters` if they are consecutive in the alphabet, and otherwise ""."""
    return min(letters) + max(letters) if letters and ord(max(letters)) - ord(min(letters)) < len(letters) else ""


class _WordSplitter:
    """Computes `pieces`, which maps each word to the names that it consists of."""

    def __init__(
        self,
        document: Document,
        words: dict[str, Token],
        known_names: Collection[str],
        are_names_complete: bool,
        style: Style,
        partly_negated: set[str],
    ) -> None:
        self.pieces: dict[str, Sequence[str]] = {}
        self._document, self._words, self._style = document, words, style
        self._known_names, self._lengths = known_names, sorted({len(name) for name in known_names})
        for word in words:
            if word in known_names:
                self.pieces[word] = [word]
            elif are_names_complete:
                self.pieces[word] = self._split_by_known_names(word) or [word]
        self._candidate_factors = {word: _split_factors(word) for word in words if word not in self.pieces}
        self._standalone_names = {*known_names, *(piece for pieces in self.pieces.values() for piece in pieces)}
        self._standalone_names.update(word for word, factors in self._candidate_factors.items() if len(factors) == 1)
        self._split_runs(partly_negated)
        self._split_others()

    def _split_by_known_names(self, word: str) -> list[str] | None:
        """Return the unique split of `word` into known names, or None if there is none. Reject an ambiguous word."""
        if len(word) > _MAX_PRODUCT_LENGTH:
            return None
        splits: list[list[list[str]]] = [[[]]]
        for end in range(1, len(word) + 1):
            suffixes = [word[end - size : end] for size in self._lengths if size <= end]
            splits.append(
                [
                    [*prefix, suffix]
                    for suffix in suffixes
                    if suffix in self._known_names
                    for prefix in splits[end - len(suffix)]
                ][:2]
            )
        if len(splits[-1]) > 1:
            alternatives = " or ".join(truncate_middle("·".join(prefix)) for prefix in splits[-1])
            raise self._document.create_error(
                f"{truncate_middle(word)} may be {alternatives}; write one of them", self._words[word].start
            )
        return splits[-1][0] if splits[-1] else None

    def _split_runs(self, partly_negated: set[str]) -> None:
        """Resolve the runs of same-case letters, which only the rest of the text can identify as products."""
        runs = [word for word in self._candidate_factors if _is_letter_run(word)]
        occurrence_counts = Counter([*self._standalone_names, *(letter for word in runs for letter in set(word))])
        # A longer name counts by its first letter: `Cin` is consistent with `AB`, but `door_open` is not with `ON`.
        letters = {word[0] for word in self._candidate_factors}.union(*runs)
        letter_range = _find_alphabet_range(letters) or _find_alphabet_range(letters.difference(self._known_names))
        is_consecutive, is_at_alphabet_end = (
            bool(letter_range),
            bool(letter_range) and (letter_range[0] in "aAα" or letter_range[1] in "zZ"),
        )
        for word in runs:
            if len(word) == 2:
                is_product = is_consecutive or not self._standalone_names.isdisjoint(word)
            else:
                is_product = is_at_alphabet_end or all(occurrence_counts[letter] > 1 for letter in word)
            self._resolve_word(word, is_product or word in partly_negated, is_ambiguous=True)

    def _split_others(self) -> None:
        """Resolve the words with indices or mixed case. They are names unless their factors are used elsewhere."""
        for word, factors in self._candidate_factors.items():
            if word not in self.pieces and len(factors) > 1 and all(map(_is_indexed, factors)):
                self._resolve_word(word, True, is_ambiguous=True)
        in_use = self._standalone_names.union(*self.pieces.values())
        unresolved = {word: factors for word, factors in self._candidate_factors.items() if word not in self.pieces}
        factor_counts = Counter(piece for factors in unresolved.values() for piece in set(factors))
        for word, factors in unresolved.items():
            if len(factors) == 1:
                if len(word) == 2 and word.isalpha() and in_use.issuperset(word):  # Ab, beside A and b
                    self._candidate_factors[word] = list(word)
                self._resolve_word(word, len(self._candidate_factors[word]) > 1, is_ambiguous=False)
                continue
            used = [piece in in_use for piece in factors]
            shape = _compute_shape(word)
            is_wordlike = bool(re.search("aaa", shape)) or all(len(piece) > 1 for piece in factors)
            has_clear_boundaries = not re.search("aa|AA(?!a)", re.sub("A_?a+", "Aa", shape))
            has_weak_evidence = (
                any(used) or "0a" in shape.lower() or any(len(p) > 1 and factor_counts[p] > 1 for p in factors)
            )
            has_strong_evidence = any(used) or (
                "0a" in shape.lower() and factor_counts[factors[-1]] > 1
            )  # S in `D0S' + D1S`
            is_product = all(used) or (
                has_strong_evidence and (has_clear_boundaries or len(factors) == 2) and not is_wordlike
            )
            self._resolve_word(word, is_product, is_ambiguous=has_weak_evidence and not is_wordlike)
            if not is_product and not is_wordlike and word.isupper() and self._style == "textbook":
                self._add_name_note(word)

    def _resolve_word(self, word: str, is_product: bool, is_ambiguous: bool) -> None:
        """Record `word` as a product if `is_product` and the style allows it, and otherwise as one name.

        In textbook style, reject a word that `is_ambiguous` and not a product.
        """
        factors = self._candidate_factors[word]
        self.pieces[word] = factors if is_product and self._style != "code" else [word]
        if not is_product and not (is_ambiguous and self._style == "textbook"):
            return
        name, product = truncate_middle(word), truncate_middle("·".join(factors))
        if not is_product:
            factor_list = truncate_middle(",".join(dict.fromkeys(factors)))
            raise self._document.create_error(
                f"{name} may be one name or the product {product}; list the inputs, as in "
                f"{format_option('inputs', f'{name},...')} or {format_option('inputs', f'{factor_list},...')}",
                self._words[word].start,
            )
        if self._style == "code":
            self._add_name_note(word)

    def _add_name_note(self, word: str) -> None:
        """Add a note that `word` was read as one name rather than as a product."""
        note = (
            f"{truncate_middle(word)} was read as one name; for a product write "
            f"{truncate_middle('·'.join(self._candidate_factors[word]))}"
        )
        self._document.notes.setdefault("product", note)
