"""The Pygments lexer, which pyproject.toml registers as a plug-in."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text, Whitespace

from fgdsl.syntax.spelling import FUNCTIONS, RESERVED, STATEMENTS

_WORD_END = r"(?![^\s!-/:-@\[-^`{-~])"


class FgLexer(RegexLexer):  # type: ignore[misc]
    name = "fgdsl"
    aliases = ("fg", "fgdsl")
    filenames = ("*.fg",)

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"^([ \t]*)(data|test)([ \t]*)(\{)", bygroups(Whitespace, Keyword, Whitespace, Punctuation), "rows"),
            (r"^([ \t]*)(query)([ \t]+)(argmax|filter)\b", bygroups(Whitespace, Keyword, Whitespace, Keyword)),
            (rf"^([ \t]*)({'|'.join(STATEMENTS)}){_WORD_END}(?![ \t]*[,:=])", bygroups(Whitespace, Keyword)),
            (r"\n|[^\S\n]+", Whitespace),
            (r"#.*", Comment.Single),
            (r'"(?:[^"\\\n]|\\.)*"|[“„][^“”\n]*[“”]', String.Double),
            (r"(?:`[^`\n]*`)+", Name),
            (words(sorted(RESERVED), suffix=_WORD_END), Keyword),
            (r"from[ \t]+data\b|(?<=[\w`] )in(?= )", Keyword),
            (words(FUNCTIONS, suffix=r"(?=\s*\()"), Name.Builtin),
            (r"(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][+-]?\d+)?", Number),
            (r"\?", Keyword.Constant),
            (r"\.\.|[=!<>]=|\*\*|[-+*/%<>=|]", Operator),
            (r"[()\[\]{},:]", Punctuation),
            (r"[^\s!-/:-@\[-^`{-~]+", Name),
        ],
        "rows": [
            (r"^([ \t]*)(\})", bygroups(Whitespace, Punctuation), "#pop"),
            (r".*\n", Text),
        ],
    }
