import pytest

from fgdsl.compiler.queries import compile_query
from fgdsl.errors import Error
from tests.compiler.helpers import graph_of

NETWORK = graph_of(
    """index i in 1..3
    const Seen = [1, 0, 1]
    observed A, B : {no, yes}
    observed X[i] : 0..1
    factor P(A)
    factor P(B | A)
    factor P(X[i] | B)"""
)
HMM = graph_of(
    """sequence t
    hidden Kind, S[t] : 1..2
    observed O[t] : {x, t}
    factor P(Kind)
    factor P(S[1])
    factor P(S[t] | S[t-1], Kind) as move
    factor P(O[t] | S[t])"""
)


def read(text, graph):
    """The query with names and labels in place of numbers: its evidence, then each answer."""
    query, schema = compile_query(text, graph), graph.schema

    def term(site, code, do=False):
        name = schema.variable_of(site.instance).instance_name(*site)
        name += "" if code is None else f"={schema.alphabet_of(site.instance).labels[code]}"
        return f"do({name})" if do else name

    asks = [
        " ".join(
            [*map(term, ask.targets, ask.codes), *(["|"] * bool(ask.conditions)), *(term(*c) for c in ask.conditions)]
        )
        for ask in query.asks
    ]
    return " ".join(term(*condition) for condition in query.evidence), asks


@pytest.mark.parametrize(
    ("text", "evidence", "asks"),
    [
        ("P(A, B | X[2] = 1)", "X[2]=1", ["A B"]),
        ('query P(A = yes, B | X[1], do(X[3] = "0"))', "do(X[3]=0)", ["A=yes B | X[1]"]),
        ("P(* | B, X = [1, ?, 0])", "X[1]=1 X[3]=0", ["A | B", "X[2] | B"]),
        ("argmax P(* | X = Seen)", "X[1]=1 X[2]=0 X[3]=1", ["A B"]),
        ("P(X[i], X[i+1])", "", ["X[1] X[2]", "X[2] X[3]"]),
        ("P(X[i] | X[2])", "", ["X[1] | X[2]", "X[3] | X[2]"]),
        ("P(A | X[i] = Seen[i]) where i > 1", "", ["A | X[2]=0", "A | X[3]=1"]),
        ("P(X | A = no, A = no)", "A=no", ["X[1] X[2] X[3]"]),
        ("P(A | X[i] = 1 for i where i < 3)", "X[1]=1 X[2]=1", ["A"]),
        ("P(X = [0, ?, 1])", "", ["X[1]=0 X[3]=1"]),
    ],
)
def test_queries(text, evidence, asks):
    assert read(text, NETWORK) == (evidence, asks)


@pytest.mark.parametrize(
    ("text", "length", "evidence", "asks"),
    [
        ("filter P(S[t] | O = [x, ?, t])", 3, "O[1]=x O[3]=t", ["S[1]", "S[2]", "S[3]"]),
        ("argmax P(S[*] | O = [x, x])", 2, "O[1]=x O[2]=x", ["S[1] S[2]"]),
        ("P(S[t-1], S[t] | O[3] = t)", 3, "O[3]=t", ["S[1] S[2]", "S[2] S[3]"]),
        ("P(O[5] | S[2])", 5, "", ["O[5] | S[2]"]),
        ("P(* | O = [x, ?])", 2, "O[1]=x", ["Kind", "S[1]", "S[2]", "O[2]"]),
        ("P(Kind)", 1, "", ["Kind"]),
    ],
)
def test_queries_on_a_sequence(text, length, evidence, asks):
    assert read(text, HMM) == (evidence, asks)
    assert compile_query(text, HMM).length == length


def test_the_text_of_a_conditional_table_reads_it():
    query = compile_query("argmax P(S[t]|S[t - 1],\n Kind)  # the moves", HMM)
    ((number, table),) = query.tables
    assert HMM.table_sets[number].names[table] == "move"
    assert (query.text, query.argmax, query.asks) == ("argmax P(S[t] | S[t-1], Kind)", True, ())


def test_odd_names_and_labels():
    graph = graph_of('observed `a b` : {"<5", TRUE, "1", "0.50"}\nobserved N : {-1, 2.5}\nfactor f(`a b`, N)')
    for written, label in [('"<5"', "<5"), ("TRUE", "TRUE"), ("1", "1"), ("0.50", "0.50")]:
        assert read(f"P(N = -1 | `a b` = {written})", graph) == (f"a b={label}", ["N=-1"])


GIVEN = "given U, V : 0..1\nobserved A, B, C : 0..1\n"
DIRECTED = graph_of(GIVEN + "factor P(A | U)\nfactor P(B | A)\nfactor P(C | B, V)")
UNDIRECTED = graph_of(GIVEN + "factor f(A, U)\nfactor g(A, B)\nfactor h(C, V, U)")
DRIVEN = graph_of("sequence t\ngiven U[t] : 0..1\nhidden S[t] : 0..1\nfactor P(S[1])\nfactor P(S[t] | S[t-1], U[t])")


@pytest.mark.parametrize(
    ("graph", "text", "needed"),
    [
        (DIRECTED, "P(B)", "U"),
        (DIRECTED, "P(B | U)", None),
        (DIRECTED, "P(A | U = 0, C = 1)", "V"),
        (DIRECTED, "P(B | do(A = 1))", None),
        (DIRECTED, "P(* | U = 1)", "V"),
        (UNDIRECTED, "P(B)", "U"),
        (UNDIRECTED, "P(B | U = 1)", None),
        (UNDIRECTED, "P(C | U)", "V"),
        (DRIVEN, "P(S[3] | U[3] = 1)", r"U\[2\]"),
        (DRIVEN, "P(S[t] | U = [?, 1, 0])", None),
    ],
)
def test_a_query_sets_the_given_variables_that_it_depends_on(graph, text, needed):
    if needed:
        with pytest.raises(Error, match=f"depends on {needed}, which"):
            compile_query(text, graph)
    else:
        assert compile_query(text, graph).asks
