"""Outcomes of small models, and their reports as text."""

import io

from rich.console import Console

import fgdsl
from fgdsl.report import document, terminal

AWKWARD = r"""
model "<script>alert(1)</script> [bold]"
observed `a"b\c` : {"[red]", "<b>x", "&amp;", "\u001b[31m"}
factor P(`a"b\c`) = [0.1, 0.2, 0.3, 0.4]
query P(`a"b\c`)
"""

WALK = """
sequence t
hidden S[t] : {calm, wild}
observed O[t] : {x, y}
factor P(S[1]) = [0.6, 0.4]
factor P(S[t] | S[t-1]) = [[0.7, 0.3], [0.2, 0.8]]
factor P(O[t] | S[t]) = [[1, 0], [0, 1]]
"""


def outcome_of(text, data=None, **options):
    return fgdsl.parse(text).fit(data, **options).outcome


def printed(outcome, layout=document.of_run, width=80, **console):
    return terminal.render(layout(outcome, terminal.ROOM), Console(file=io.StringIO(), width=width, **console))


def lines(outcome, **options):
    """Each line's words, with single spaces between them."""
    return [" ".join(line.split()) for line in printed(outcome, **options).splitlines()]
