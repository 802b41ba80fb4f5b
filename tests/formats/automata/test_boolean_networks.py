import pytest

import mplogic

EXPRESSIONS = "A(t+1) = ~B & C | A; B(t+1) = A; C(t+1) = ~(A | B)"


@pytest.fixture
def read_network(tmp_path):
    def read_text(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return mplogic.read(tmp_path / name)

    return read_text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.bnet", "# a model\n\ntargets, factors\nA,   !B&C | A\nB, A # copies\nC, !(A | B)\n"),
        ("n.bnet", "A, !B & C | A\r\nB, A\r\nC, !(A | B)"),
        ("n.bnet", "targets\tfactors\nA\t!B & C | A\nB\tA\nC\t!(A | B)\n"),
        ("n.txt", "Targets, Functions, Probabilities\nA, !B & C | A, 1\nB, A, 1.0\nC, !(A | B), 1\n"),
        ("n.csv", 'My model\n"targets","factors"\n"A","!B & C | A"\n"B","A"\n"C","!(A | B)"\n'),
        ("n.txt", "#BOOLEAN RULES\nA *= not B and C or A\nB *= A\nC *= not (A or B)\n"),
        ("n.txt", "A = B = C = False\n\n1: A* = NOT B AND C OR A\n1: B* = A\n1: C* = not (A or B)\n"),
        ("n.logic", "A*=not B and C or A\nB*=A\nC*=not(A or B)\n"),
        ("n.txt", "A* = B'C + A\nB* = A\nC* = (A + B)'\n"),
    ],
)
def test_published_forms_are_equivalent(read_network, name, text):
    spec = read_network(name, text)
    assert spec.registers and mplogic.verify(spec, EXPRESSIONS)


def test_gene_names_may_contain_operator_characters(read_network):
    spec = read_network("n.txt", "4EBP1* = IL-2 and not Ca2+\nIL-2* = NOR\nNOR* = AB or p27.1\n")
    assert (spec.inputs, spec.outputs) == (("AB", "Ca2+", "p27.1"), ("4EBP1", "IL-2", "NOR"))


def test_start_values_apply_and_a_node_without_a_rule_is_constant(read_network):
    spec = read_network("n.txt", "A = K = True\nB = Random\nA* = B\nB* = A and K\n")
    run = mplogic.run(spec, steps=3)
    assert [run[gene].tolist() for gene in "ABK"] == [[1, 0, 1], [0, 1, 0], [1, 1, 1]] and "Random" in spec.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets, factors\n", "no rule"),
        ("A, B &\n", "line 1: a name, NOT or"),
        ("A, B C\n", "column 6: AND or OR"),
        ("A, (B\n", "never closed"),
        ("A, B)\n", "closes nothing"),
        ("A, maj(A, B, C)\n", "only AND, OR, NOT"),
        ("A, B[-2]\n", "longer delays"),
        ("A, B, 0.5\nA, !B, 0.5\n", "probabilistic networks"),
        ("A, B\nnonsense\n", "line 2: a rule is"),
        ("A, " + "(" * 2000, "the limit is"),
    ],
)
def test_an_invalid_network_is_rejected_with_its_location(read_network, text, message):
    with pytest.raises(mplogic.InputError, match=message):
        read_network("n.bnet", text)


def test_an_error_in_a_text_file_uses_the_network_grammar(read_network):
    with pytest.raises(mplogic.InputError, match="line 2: a name, NOT or"):
        read_network("n.txt", "IL-2* = A\nA* = IL-2 and\n")
    with pytest.raises(mplogic.InputError, match="the value Random"):
        read_network("n.txt", "A* = B\nB* = Random\n")


@pytest.mark.parametrize("line", ["A, B", "A B & C", "A = True"])
def test_a_rule_above_the_header_is_not_a_title(read_network, line):
    with pytest.raises(mplogic.InputError, match="line 1: a rule comes before the header"):
        read_network("n.bnet", f"{line}\ntargets, factors\nB, A\n")


def test_a_constant_rule_is_not_a_probability(read_network):
    spec = read_network("n.bnet", "targets, factors, probabilities\nA, 1\nB, A, 1\n")
    assert mplogic.run(spec, steps=3)["B"].tolist() == [0, 0, 1]
