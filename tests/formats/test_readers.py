import gzip
import random
import re

import numpy as np
import pytest

from fgdsl.errors import Error
from fgdsl.formats.builder import label_of
from fgdsl.formats.convert import is_network, read_network
from fgdsl.formats.uai import read_evidence
from tests.formats.samples import BIF, JAVABAYES, JOINT, NET, SAMPLES, UAI, XDSL, XMLBIF
from tests.formats.support import joint, labels, read

SAVED_AS = {
    "plain": str.encode,
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n\n{text}\n \n".encode(),
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_network(tmp_path, name, saved):
    path = tmp_path / f"{name.upper()}.gz"
    path.write_bytes(gzip.compress(SAVED_AS[saved](SAMPLES[name])))
    graph = read_network(path)
    assert is_network(path) and graph.is_directed and not graph.warnings
    np.testing.assert_allclose(joint(graph), JOINT, rtol=1e-14)
    if name != "a.uai":
        assert labels(graph) == {"Rain": ["'no'", "'yes'"], "Hose": ["0", "1", "2.5"], "Wet": ["'dry'", "'wet'"]}
        assert graph.table_sets[2].names[0] == "P(Wet | Rain, Hose)"


def test_only_canonical_numbers_are_numeric():
    assert [label_of(text) for text in ("0", "-3", "0.25", "1e-07")] == [0, -3, 0.25, 1e-7]
    assert all(label_of(text) == text for text in ("01", "1.0", "+1", "-0", "0.50", "1e3", "nan", "1_0", "١"))


@pytest.mark.parametrize("states", [("<5", "12+"), ("(0_5]", "[5_9)"), ("very low", "very high"), ("table", "a/b")])
def test_bif_states_without_quotes(tmp_path, states):
    graph = read(tmp_path, "a.bif", re.sub(r"\bno\b", states[0], BIF).replace("yes", states[1]))
    assert labels(graph)["Rain"] == list(map(repr, states))
    np.testing.assert_allclose(joint(graph), JOINT)


def test_a_row_that_nearly_sums_to_one_is_rescaled(tmp_path):
    graph = read(tmp_path, "a.net", NET.replace("0.5 0.4 0.1", "0.333 0.333 0.333"))
    np.testing.assert_allclose(graph.table_sets[1].family.values, [[1 / 3] * 3], rtol=1e-14)


def test_xdsl_deterministic_and_noisy_max_nodes(tmp_path):
    head = '<state id="wet" /><state id="dry" /><parents>Rain Hose</parents>'
    nodes = f"""
    <deterministic id="D">{head}<resultingstates>dry dry wet wet dry wet</resultingstates></deterministic>
    <noisymax id="N">{head}<strengths>1 0 1 2 0</strengths>
    <parameters>0.8 0.2 0 1 0.5 0.5 0.9 0.1 0 1 0.05 0.95</parameters></noisymax></nodes>"""
    *_, fixed, noisy = read(tmp_path, "a.xdsl", XDSL.replace("</nodes>", nodes)).table_sets
    assert fixed.family.values[0, ..., 0].tolist() == [[0, 0, 1], [1, 0, 1]]
    np.testing.assert_allclose(noisy.family.values[0, ..., 1], 0.95 * np.outer([1, 0.2], [1, 0.5, 0.1]))


def test_files_from_agrum_are_read_in_its_order(tmp_path):
    usual, turned = "0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75", "0.9 0.1 0.4 0.6 0.8 0.2 0.25 0.75 0.7 0.3"
    xdsl = XDSL.replace("</smile>", '<extensions><genie app="aGrUM 3.3.1" /></extensions></smile>')
    uai = UAI.replace("1 0\n1 1\n3 0 1 2", "1 0   # Rain\n1 1   # Hose\n3 0 1 2   # Wet")
    for name, text in ("a.xdsl", xdsl), ("a.uai", uai):
        graph = read(tmp_path, name, text.replace(usual, turned))
        np.testing.assert_allclose(joint(graph), JOINT)
        assert "aGrUM" in graph.warnings[0]


def test_agrums_potentials_have_their_lowest_variable_fastest(tmp_path):
    graph = read(tmp_path, "a.uai", "MARKOV\n2 # nbr Nodes\n2 3\n1 # nbr Factors\n2 0 1\n6 1 2 3 4 5 6")
    assert joint(graph).tolist() == [[1, 3, 5], [2, 4, 6]]


def test_bayes_rows_that_do_not_sum_to_one_are_potentials(tmp_path):
    graph = read(tmp_path, "a.uai", UAI.replace("2 0.3 0.7", "2 3 7"))
    assert not any(tables.children for tables in graph.table_sets)
    np.testing.assert_allclose(joint(graph), 10 * JOINT)


def test_uai_constants_and_lone_variables_count_towards_z(tmp_path):
    assert joint(read(tmp_path, "a.uai", "MARKOV 2 2 3 2 0 1 0 1 5 2 1 2")).tolist() == [[5] * 3, [10] * 3]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 1 2 0 1", {1: 2, 0: 1}),
        ("1\n2 1 2 0 1\n", {1: 2, 0: 1}),
        ("1 1 0", {1: 0}),
        ("1\n1 1 0", {1: 0}),
        ("1\n0", {}),
        ("0", {}),
        ("1 3 0", "below 3"),
        ("1 0 2", "below 2"),
        ("2 0 0 0 1", "two states"),
        ("2\n1 0 0\n1 0 1", "one case"),
    ],
)
def test_evidence(tmp_path, text, expected):
    graph, path = read(tmp_path, "a.uai", UAI), tmp_path / "a.evid"
    path.write_text(text)
    if isinstance(expected, str):
        with pytest.raises(Error, match=expected):
            read_evidence(path, graph)
    else:
        assert {found.site.instance: found.code for found in read_evidence(path, graph)} == expected


WIDE = "".join(f"variable V{n} {{ type discrete [2] {{ a, b }}; }}\n" for n in range(40))
WIDE += f"probability ( {' '.join(f'V{n}' for n in range(40))} ) {{ default 1 0; }}"

FAULTS = [
    ("bif", BIF, "(no, 0) 0.9, 0.1", "(no, 0) 0.9, 0.2", ":8:", "Rain = no, Hose = 0 sums to 1.1"),
    ("bif", BIF, "(no, 0) 0.9, 0.1", "(no, 0) 1.1, -0.1", ":10:", "found -0.1"),
    ("bif", BIF, "(no, 0) 0.9, 0.1;", "(no, 0) 0.9, 0.1, 0;", ":10:", "needs 2 numbers, but has 3"),
    ("bif", BIF, "(no, 0)", "(No, 0)", ":10:", "did you mean no?"),
    ("bif", BIF, "(no, 1)", "(no, 0)", ":12:", "given twice"),
    ("bif", BIF, "(no, 1)", "(no)", ":14:", "one state of each parent"),
    ("bif", BIF, "default 0, 1;", "", ":8:", "Rain = yes, Hose = 2.5 has no numbers"),
    ("bif", BIF, "probability ( Rain ) { table 0.3, 0.7; }", "", ":3:", "Rain has no table"),
    ("bif", BIF, "( Rain ) { table", "( Rain | Wet ) { default", ":3:", "cycle: Rain → Wet → Rain"),
    ("bif", BIF, "( Hose ) { default 0.5 0.4 1e-1", "( Rain ) { default 0.5 0.5", ":7:", "two tables"),
    ("bif", BIF, "Rain, Hose )", "Rain, Hoze )", ":8:", "did you mean Hose?"),
    ("bif", BIF, "variable Wet", "variable Rain", ":5:", "declared twice"),
    ("bif", BIF, "dry, wet", "dry, dry", ":5:", '"dry" twice'),
    ("bif", BIF, "discrete [ 2 ] { dry, wet }", "continuous", ":5:", "Wet is a continuous"),
    ("bif", BIF, "variable Wet", "varaible Wet", ":5:", "found varaible"),
    ("bif", JAVABAYES, "0.75 1 ;", "0.75 ;", ":7:", "needs 12 numbers, but has 11"),
    ("bif", WIDE, "", "", ":41:", "limit"),
    ("net", NET, "discrete node Rain", "decision Rain", ":2:", "Rain is a decision node"),
    ("net", NET, "discrete node Rain", "continuous node Rain", ":2:", "Rain is a continuous node"),
    ("net", NET, "data = (0.3 0.7)", "model_data = (Distribution(1, 2))", ":5:", "expressions"),
    ("net", NET, "0.25 0.75", "nan 0.75", ":9:", "found nan"),
    ("xml", XMLBIF, '"nature"', '"utility"', ":4:", "Rain is a utility node"),
    ("xml", XMLBIF, "<!ELEMENT", '<!ENTITY a "aaaa"> <!ELEMENT', ":2:", "entities"),
    ("xml", XMLBIF, "<NAME>lawn", "<a>" * 200, ":3:", "limit"),
    ("xml", XMLBIF, "</NETWORK>", "", ":11:", "not valid XML"),
    ("xml", XDSL, "", "", ":2:", "not XMLBIF"),
    ("xdsl", XDSL, "</nodes>", '<decision id="Water" /></nodes>', ":7:", "Water is a decision node"),
    ("xdsl", XDSL, "</nodes>", '<equation id="Flow" /></nodes>', ":7:", "Flow is a continuous"),
    ("uai", UAI, "2 3 2", "2 3000000000 2", ":3:", "limit"),
    ("uai", UAI, "2 3 2", "100000 100000 2", ":7:", "limit"),
    ("uai", UAI, "3 0 1 2", "3 0 1 3", ":7:", "below 3"),
    ("uai", UAI, "0.75 0 1", "0.75 0", ":11:", "ends before"),
    ("uai", UAI, "0.75 0 1", "0.75 0 1 1", ":11:", "more numbers"),
]


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: f"{fault[0]}: {fault[-1]}")
def test_faults_name_their_line_and_cause(tmp_path, fault):
    extension, text, old, new, line, cause = fault
    with pytest.raises(Error) as caught:
        read(tmp_path, f"a.{extension}", text.replace(old, new))
    assert f"a.{extension}{line}" in str(caught.value) and cause in str(caught.value)


ODD = [*'(){}[];,|"<>&%#=\\\n', "", "0", "-1", "1e308", "1e999", "9" * 30, "nan", "é", "/*", "default", "table", "Rain"]


def mutated(text, rng):
    words = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(words))
        other = rng.randrange(len(words))
        words[at : at + rng.choice([0, 1, 1, 6])] = rng.choice([[rng.choice(ODD)], words[other : other + 4]])
    return "".join(words)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_is_a_model_or_an_error(tmp_path, name):
    rng, refused = random.Random(name), 0
    for _ in range(400):
        try:
            graph = read(tmp_path, name, mutated(SAMPLES[name], rng))
        except Error as fault:
            refused += name in str(fault)
        else:
            assert not graph.is_directed or joint(graph).sum() == pytest.approx(1)
    assert refused > 200


def test_hugins_intervals_lie_between_their_state_values(tmp_path):
    text = NET.replace("number; state_values = (0 1 2.5)", "interval; state_values = (-infinity 0 2.5 infinity)")
    assert read(tmp_path, "a.net", text).schema.alphabet_of(1).labels == ("-infinity - 0", "0 - 2.5", "2.5 - infinity")
    with pytest.raises(Error, match=r"a.net:3:.*Hose has 3 states, but 3 state_values"):
        read(tmp_path, "a.net", NET.replace("number", "interval"))
