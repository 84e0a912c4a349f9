import json
import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path

import pytest
from pygments.token import Error, Keyword, Name, Number, Text

from fgdsl.syntax.highlight import FgLexer
from fgdsl.syntax.spelling import FUNCTIONS, RESERVED, STATEMENTS
from tests.compiler.samples import MODELS

ROOT = Path(__file__).parents[2]
TEXTMATE = json.loads((ROOT / "grammar/fg.tmLanguage.json").read_text(encoding="utf-8"))


def test_the_lexer_is_registered_as_a_plug_in():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert EntryPoint("fg", project["entry-points"]["pygments.lexers"]["fg"], "pygments.lexers").load() is FgLexer


@pytest.mark.parametrize("text", MODELS)
def test_the_lexer_knows_every_character(text):
    tokens = list(FgLexer().get_tokens(text))
    assert "".join(value for _, value in tokens) == text
    assert Error not in dict(tokens)


def test_keywords_are_contextual():
    tokens = [
        pair for pair in FgLexer().get_tokens("hidden data, Pa : 1..2\ndata {\nfit\n}") if pair[1].strip(" \n,:.{}")
    ]
    kinds = [Keyword, Name, Name, Number, Number, Keyword, Text]
    assert tokens == list(zip(kinds, ["hidden", "data", "Pa", "1", "2", "data", "fit\n"], strict=True))


def first_scope(line):
    """What the first TextMate rule that matches at the start of the line calls it."""
    for rule in [*TEXTMATE["repository"]["statement"]["patterns"], *TEXTMATE["patterns"]]:
        if "match" in rule and re.match(rule["match"], line):
            return (rule.get("name") or rule["captures"]["1"]["name"]).split(".")[0]
    return None


def test_the_textmate_grammar_has_the_words_of_the_language():
    assert {first_scope(f"{word} x") for word in STATEMENTS} == {"storage"}
    assert {first_scope(f"{word}(") for word in FUNCTIONS} == {"support"}
    assert {first_scope(word) for word in RESERVED} == {"keyword", "constant"}
    assert {first_scope(line) for line in ("Pa", "data: 1", "exp")} == {"variable"}
