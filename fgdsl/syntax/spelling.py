"""How to write a name or a label in .fg source so that it reads back the same."""

import json
import re
from unicodedata import is_normalized

from fgdsl.errors import Error

RESERVED = frozenset({"P", "do", "not", "and", "or", "with", "where", "for", "as", "_"})
STATEMENTS = (
    *("model", "const", "alphabet", "observed", "hidden", "given", "index"),
    *("sequence", "param", "factor", "data", "test", "fit", "query"),
)
FUNCTIONS = ("exp", "log", "abs", "min", "max", "sum", "len", "file", "noisy_or")


def name_text(name: str) -> str:
    if name.isidentifier() and name not in RESERVED:
        return name
    if not name or re.search(r"[\r\n]", name):
        raise Error(f"{quoted(name)} cannot be a name in a .fg file: a name is some text on one line")
    return "`" + name.replace("`", "``") + "`"


def label_text(label: str | int | float) -> str:
    if not isinstance(label, str):
        return str(label)
    return label if label.isidentifier() and label not in RESERVED and is_normalized("NFC", label) else quoted(label)


def quoted(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=False)
    return escaped if escaped.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in escaped)
