import random
import re
from dataclasses import replace

import pytest

from fgdsl.errors import Error
from fgdsl.syntax.formatter import format_source
from fgdsl.syntax.parser import parse_model
from fgdsl.syntax.tree import Inline
from tests.compiler.samples import MODELS

UNTIDY = """\ufeff

  # The top
model “Puppy”\r
alphabet Bool={no,yes,}
alphabet Spin   = { -1
 1 }


hidden S[ t ]:1 .. K+1 # the mood
observed O[t,i] : from   data# the act
factor f[i](X[ i ],X[i + 1])=exp( -J*X[i]**2 )where i<3
factor P(A|B)=[[0.25,0.75], # first
   [1,0]]with prior=1,
init=[ ?,1 ]
factor P(C|A,B)={no,yes:[1,0],
# the rest
_,_:{no:0.5,yes:0.5}}
data{ # counts
A,Freq
 yes , 10
no,
}with weight=Freq
query P(*|do(A=no))
"""
TIDY = """# The top
model "Puppy"
alphabet Bool = {no, yes}
alphabet Spin = {
  -1,
  1
}

hidden   S[t]    : 1..K + 1   # the mood
observed O[t, i] : from data  # the act
factor f[i](X[i], X[i+1]) = exp(-J * X[i] ** 2) where i < 3
factor P(A | B) = [
  [0.25, 0.75],  # first
  [1,    0],
] with prior = 1,
  init = [?, 1]
factor P(C | A, B) = {
  no, yes: [1,       0]
  # the rest
  _,  _:   {no: 0.5, yes: 0.5}
}
data {  # counts
  A,   Freq
  yes, 10
  no,
} with weight = Freq
query P(* | do(A = no))
"""


def meaning(text):
    """The tree, with inline data as its cells."""
    return [
        (replace(s, value=None), [re.split(r"\s*,\s*", row.strip()) for row in s.value.text.splitlines()])
        if isinstance(s.value, Inline)
        else s
        for s in parse_model(text, "m.fg").statements
    ]


def test_the_canonical_layout():
    assert format_source(UNTIDY, "m.fg") == TIDY


def test_a_subscript_is_tight_only_where_that_cannot_mislead():
    assert format_source("factor f(X[i + 1,j%3+1])", "m.fg") == "factor f(X[i+1, j % 3 + 1])\n"


def test_a_wide_table_gets_a_line_for_each_row():
    text = format_source(f"const E = {[[n] * 20 for n in (1, 10)]}", "m.fg")
    assert text.splitlines() == ["const E = [", f"  [{'1,  ' * 19}1],", f"  [{'10, ' * 19}10],", "]"]


@pytest.mark.parametrize("text", ['data {\na,b\n"x,y",1\n}\n', "data {\na,b\n \n c,d \n} with tokens = chars\n"])
def test_data_in_which_spaces_may_matter_is_left_alone(text):
    assert format_source(text, "m.fg") == text


def test_a_syntax_error_is_reported():
    with pytest.raises(Error, match=r"m\.fg:1:9"):
        format_source("factor P(A", "m.fg")


@pytest.mark.parametrize("text", [*MODELS, UNTIDY])
def test_any_spacing_keeps_its_meaning_and_comments_and_settles_at_once(text):
    rng, checked = random.Random(0), 0
    for _ in range(100):
        gaps = iter(f"{rng.choice(['', ' ', chr(10), f' # note {n}{chr(10)}'])}" for n in range(10_000))
        spaced = re.sub(r"(?<=[,(\[{])|(?=[)\]])", lambda _, gaps=gaps: next(gaps) if rng.random() < 0.1 else "", text)
        try:
            before = meaning(spaced)
        except Error:
            continue
        formatted, checked = format_source(spaced, "m.fg"), checked + 1
        assert meaning(formatted) == before
        assert re.findall(r"# note \d+", formatted) == re.findall(r"# note \d+", spaced)
        assert format_source(formatted, "m.fg") == formatted
    assert checked > 20
