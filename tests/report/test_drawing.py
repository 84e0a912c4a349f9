"""Graphviz itself reads the DOT back."""

from xml.etree import ElementTree

import pygraphviz

import fgdsl
from fgdsl.report.drawing import dot, picture
from tests.report.outcomes import AWKWARD, WALK


def drawn(text):
    return pygraphviz.AGraph(string=dot(fgdsl.parse(text).graph()))


def labels(graph):
    return {node.attr["label"] for node in graph.nodes()}


def edges(graph):
    return {(edge[0].attr["label"], edge[1].attr["label"], edge.attr["arrowhead"]) for edge in graph.edges()}


def test_roles_differ_and_arrows_point_at_children():
    graph = drawn("given A : 0..1\nhidden B : 0..1\nobserved C : 0..1\nfactor P(B | A)\nfactor f(B, C)")
    assert len({node.attr["fillcolor"] for node in graph.nodes() if node.attr["label"] in "ABC"}) == 3
    assert edges(graph) == {
        ("A", "P(B | A)", "none"),
        ("P(B | A)", "B", "normal"),
        ("f", "B", "none"),
        ("f", "C", "none"),
    }


def test_a_grid_is_two_nested_plates():
    graph = drawn("index i, j in 1..100\nobserved G[i, j] : 0..1\nfactor across(G[i, j], G[i, j+1])")
    (outer,) = graph.subgraphs()
    (inner,) = outer.subgraphs()
    assert (outer.graph_attr["label"], inner.graph_attr["label"]) == ("i in 1..100", "j in 1..100")
    assert labels(graph) == labels(inner) == {"G[i,j]", "across  (9,900 in all)"}


def test_a_sequence_is_a_plate_that_leaves_out_the_first_step():
    graph = drawn(WALK)  # a subgraph does not keep its graph alive
    (plate,) = graph.subgraphs()
    assert labels(plate) == {"S[t-1]", "S[t]", "O[t]", "P(S[t] | S[t-1])", "P(O[t] | S[t])"}


def test_a_small_ring_is_drawn_in_full():
    graph = drawn("index i in 1..3\nobserved X[i] : 0..1\nfactor bond[i](X[i], X[i % 3 + 1])")
    assert {(variable, factor) for factor, variable, _ in edges(graph) if factor == "bond[3]"} == {
        ("X[3]", "bond[3]"),
        ("X[1]", "bond[3]"),
    }


def test_names_stay_text():
    text = AWKWARD + "hidden `<b>&amp; \\N` : 0..1\nfactor P(`<b>&amp; \\N`)"
    svg = ElementTree.fromstring(picture(fgdsl.parse(text).graph(), "svg"))
    assert {'a"b\\c', "<b>&amp; \\N"} <= {node.text for node in svg.iterfind(".//{*}text")}
