import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mplogic
from mplogic.spec.regex import from_regex

QUANTIFIERS = ["*", "+", "?", "{2}", "{0,2}", "{2,}", "{,1}", "+?", "{0}"]
bodies = st.recursive(
    st.sampled_from(["0", "1", "0", "1", ".", "[01]", "[^0]", ""]),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=3).map(lambda parts: f"({'|'.join(parts)})"),
        st.tuples(inner, st.sampled_from(QUANTIFIERS)).map(lambda pair: "(?:{}){}".format(*pair)),
    ),
    max_leaves=7,
)


def anchor_if_nullable(branch):
    return "^" + branch.removeprefix("^") if re.fullmatch(branch, "") else branch


branches = st.tuples(st.sampled_from(["", "^"]), bodies, st.sampled_from(["", "$"])).map("".join)
branches = branches.map(anchor_if_nullable)
patterns = st.lists(branches, min_size=1, max_size=2).map("|".join).filter(bool)
TEXTS = [f"{number:07b}" for number in range(128)]


def assert_agrees_with_re(source, pattern):
    ends = re.compile(f"(?:{pattern})$")
    expected = [[int(bool(ends.search(text[: end + 1]))) for end in range(7)] for text in TEXTS]
    assert mplogic.run(source, {"x": TEXTS})["y"].tolist() == expected


@settings(max_examples=250)
@given(patterns)
def test_the_output_is_on_when_re_finds_a_match_at_the_end(pattern):
    assert_agrees_with_re(from_regex(pattern), pattern)


@settings(max_examples=20)
@given(patterns)
def test_the_compiled_net_agrees_with_re(pattern):
    assert_agrees_with_re(mplogic.compile(f"regex:{pattern}", effort="fast"), pattern)


def convert_to_letters(pattern):
    return re.sub(
        r"\{[^}]*\}|[01]", lambda m: {"0": "a", "1": "[bc]"}.get(m[0], m[0]), re.sub(r"\[\^?01?\]", "(?:b|a)", pattern)
    )


WORDS = ["".join(word) for word in product("abc", repeat=5)]


@settings(max_examples=60)
@given(patterns.map(convert_to_letters))
def test_a_pattern_over_letters_and_its_automaton_agree_with_re(pattern):
    ends, spec = re.compile(f"(?:{pattern})$"), from_regex(pattern, "a,b,c")
    expected = [[int(bool(ends.search(word[: end + 1]))) for end in range(5)] for word in WORDS]
    assert (
        mplogic.run(spec, {x: [[int(x == y) for y in word] for word in WORDS] for x in "abc"})["y"].tolist() == expected
    )
    machine = mplogic.automaton(spec)
    moves = {(row.state, machine.format_input(row)): row for row in machine.transitions}
    for word, expected_bits in zip(WORDS, expected, strict=True):
        state = machine.states[0]
        for letter, bit in zip(word, expected_bits, strict=True):
            state, output = moves[state, letter][2:]
            assert int(output) == bit == (state in machine.table.accepting)


def test_a_net_for_letters_reads_a_word():
    net = mplogic.compile("regex:(a|b)*abb")
    assert net.report.verdict and net.run("ababbabb")["y"].nonzero()[0].tolist() == [4, 7]
    assert mplogic.verify(net, "regex:abb")


def test_a_random_run_reads_one_letter_at_each_step():
    run = mplogic.run("regex:a(b|c)", steps=50, random=True)
    assert (run["a"] + run["b"] + run["c"] == 1).all() and run["y"].any()


def test_a_single_letter_input_is_off_for_any_other_letter():
    assert mplogic.compile("regex:a[^a]").run({"a": "1101"})["y"].tolist() == [0, 0, 1, 0]


def test_the_automaton_is_minimal():
    assert [len(mplogic.automaton(f"regex:{p}").states) for p in ("(a|b)*abb", "1..", "1" * 200)] == [4, 8, 201]
    with pytest.raises(mplogic.LimitError):
        mplogic.automaton("regex:1.{30}")


def test_a_long_word_is_checked_to_its_last_symbol():
    word = "".join(map(str, np.random.default_rng(0).integers(0, 2, 300)))
    mismatching = "10"[int(word[0])] + word[1:]
    assert mplogic.run(from_regex(word), mismatching + word)["y"].nonzero()[0].tolist() == [599]


def test_a_word_that_begins_with_1_is_one_unit():
    assert len(mplogic.compile("regex:(0|1)*101101").units) == 1


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("", "text over 0 and 1"),
        ("10%", "column 3: '%' is not allowed"),
        ("(10", "column 1: this group is never closed"),
        ("10)", "closes no group"),
        ("*1", "nothing to repeat"),
        ("1**", "cannot be repeated"),
        ("1{3,2}", "at least 3 but at most 2"),
        ("1{x}", "a counted repeat is"),
        ("1{1 2}", "a counted repeat is"),
        ("10²", "column 3: '²' is not allowed"),
        ("a[bε]", "is not allowed"),
        ("1^0", "can only begin"),
        ("1$0", "nothing can follow"),
        ("((1{999}){999}){999}", "the limit is"),
        ("(" * 2000, "groups within groups"),
    ],
)
def test_an_invalid_pattern_is_rejected_with_its_cause(pattern, message):
    with pytest.raises(mplogic.InputError, match=message):
        from_regex(pattern)


@pytest.mark.parametrize(
    ("pattern", "python_pattern"),
    [
        ("^Σ*11Σ*", "^.*11.*"),
        ("^(∑∑)*", "^(..)*"),
        ("^(0|Λ)1", "^0?1"),
        ("^(0 ∪ ϵ)1∗", "^0?1*"),
        ("1Φ|01", "01"),
        ("（０｜１）１", ".1"),
        ("10+1", "10+1"),
        ("^(10+)*", "^(10+)*"),
        ("^(0{1,}1)*", "^(0+1)*"),
        ("^(?:0+1)*", "^(0+1)*"),
        ("^(0+1|1)*", "^(0+1|1)*"),
        ("[0 1]1{ 1 , 2 }", ".1{1,2}"),
    ],
)
def test_textbook_signs_are_operators(pattern, python_pattern):
    assert_agrees_with_re(from_regex(pattern), python_pattern)


@pytest.mark.parametrize(
    ("pattern", "readings"),
    [
        ("(0+1)*11", ["column 3", "(0|1)*11", "(0{1,}1)*11"]),
        ("^(ab+ba)", ["^(ab|ba)", "^(ab{1,}ba)"]),
        ("00 + 11", ["00 | 11", "00 {1,} 11"]),
        ("^0*+1*", ["^0*|1*", "one or more"]),
        ("^a+ε", ["^a|ε", "one or more"]),
        ("^(a U b)*ba", ["column 5", "^(a | b)*ba", "U,a,b"]),
        ("(0U1)1", ["(0|1)1", "the letter U"]),
        ("(a u b)a", ["(a | b)a", "the letter u"]),
        ("(a|eps)b", ["ε", "sequence of letters"]),
        ("ab or ba", ["|", "sequence of letters"]),
        ("(ab)*", ["always on", "write ^(ab)*"]),
        ("a|^c|b?", ["column 6", "write ^a|^c|^b?"]),
    ],
)
def test_an_ambiguous_pattern_is_rejected_with_both_readings(pattern, readings):
    with pytest.raises(mplogic.InputError) as error:
        from_regex(pattern)
    assert all(reading in str(error.value) for reading in readings)


@pytest.mark.parametrize(
    ("pattern", "inputs", "word"), [("DUD", None, "DUD"), ("a U b", "a,b,U", "aUb"), ("ΣΛε", "Σ,Λ,ε", "ΣΛε")]
)
def test_a_sign_can_be_a_letter(pattern, inputs, word):
    spec = from_regex(pattern, inputs)
    assert mplogic.run(spec, word)["y"].tolist() == [0, 0, 1] and len(mplogic.automaton(spec).states) == 4
