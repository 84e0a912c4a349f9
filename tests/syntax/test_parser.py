import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fgdsl.errors import Error
from fgdsl.syntax.parser import parse_model, parse_query
from fgdsl.syntax.spelling import label_text, name_text
from fgdsl.syntax.tree import Atom, Operation
from tests.compiler.samples import MODELS


def statements(text):
    return parse_model(text, "m.fg").statements


def bracketed(node):
    if not isinstance(node, Operation):
        return str(node.value if isinstance(node, Atom) else node.name)
    parts = [bracketed(operand) for operand in node.operands]
    first = parts.pop(0) if len(parts) > 1 else ""
    return f"({first}{''.join(operator + part for operator, part in zip(node.operators, parts, strict=True))})"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a - b + c * d / e", "(a-b+(c*d/e))"),
        ("a - (b - c)", "(a-(b-c))"),
        ("-2 ** b ** -c", "(-(2**(b**(-c))))"),
        ("(-2) ** 2", "(-2**2)"),
        ("not a < b + 1 and c or d", "(((not(a<(b+1)))andc)ord)"),
        ("1.e2 + .5", "(100.0+0.5)"),
    ],
)
def test_precedence(text, expected):
    assert bracketed(statements(f"const K = {text}")[0].value) == expected


def test_clauses_carry_their_offsets():
    text = "# first\nfactor P(A[i] | B)  as t[i] = (1 + 2) * [1,\n 2] where i > 1 with a = 1,\n b = 2  # last\n"
    (statement,) = statements(text)
    pieces = [text[node.start : node.end] for node in (statement.head, *statement.clauses, statement.value)]
    value = "(1 + 2) * [1,\n 2]"
    assert pieces == ["P(A[i] | B)", "as t[i]", f"= {value}", "where i > 1", "with a = 1,\n b = 2", value]
    assert text[statement.end :] == "  # last\n"


def test_a_line_end_in_braces_is_a_comma_but_not_in_a_list_inside_them():
    assert statements("factor f(A) = {\n\n a: [1,\n ?\n ] # c\n -1:\n 2,\n}") == statements(
        "factor f(A) = {a: [1, ?], -1: 2}"
    )


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace(' "', " “").replace('"\n', "”\n").replace('")', "”)"),
        lambda text: text.rstrip(),
    ],
)
def test_files_as_people_save_them(saved):
    for text in MODELS[1:]:
        assert statements(saved(text)) == statements(text)


def test_positions_do_not_count_a_byte_order_mark_and_follow_any_line_end():
    with pytest.raises(Error) as caught:
        statements("\ufeffconst K = $\rconst L = 1\r\nconst M = $")
    assert [str(fault.span) for fault in caught.value.diagnostics] == ["m.fg:1:11", "m.fg:3:11"]


def test_a_query_alone_is_one_line():
    assert parse_query(" P(A)\n") == parse_query("query P(A)")
    with pytest.raises(Error, match="one line"):
        parse_query("P(A)\nP(B)")


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.text()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["P", "_", "e\u0301"])
)
def test_labels_read_back(label):
    (found,) = statements(f"alphabet A = {{{label_text(label)}}}")[0].value.labels
    assert (found.value, type(found.value)) == (label, type(label))


@pytest.mark.parametrize("name", ["Rain", "data", "for", "P", "light-on", "a`b", "`", "1st", " x ", "# y", "ไทย"])
def test_names_read_back(name):
    assert statements(f"observed {name_text(name)} : 0..1")[0].names[0].name == name
