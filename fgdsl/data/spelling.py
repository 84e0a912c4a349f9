"""How the text of a cell spells a number, a label or a name."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence

from fgdsl.model.variables import Label

# Both patterns are also given to Polars.
FORMULA = r"^[=+\-@\t\r]"
SIGNED_NUMBER = r"^[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?$"


def protected(text: str) -> str:
    """With a leading ' if a spreadsheet would run it, or if reading would take a ' of its own away."""
    return "'" + text if _is_formula(text.lstrip("'")) else text


def written(text: str, separator: str) -> str:
    """As a cell of a text file."""
    text = protected(text)
    return '"' + text.replace('"', '""') + '"' if re.search(f'["\r\n{separator}]', text) else text


def unprotected(texts: Sequence[str]) -> list[str]:
    return [text[1:] if text[:1] == "'" and _is_formula(text.lstrip("'")) else text for text in texts]


def cleaned(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def all_cleaned(texts: Sequence[str]) -> list[str]:
    return list(map(str.strip if "".join(texts).isascii() else cleaned, texts))


def any_differ_in_case(distinct: Sequence[str]) -> bool:
    joined = "".join(distinct)
    return joined != joined.casefold() and len(set(map(str.casefold, distinct))) < len(distinct)


def differing_in_case(texts: Iterable[str]) -> tuple[str, str] | None:
    """The first two that differ in nothing else."""
    spellings: dict[str, str] = {}
    for text in texts:
        if (first := spellings.setdefault(text.casefold(), text)) != text:
            return first, text
    return None


def quoted(label: Label) -> str:
    if not isinstance(label, str):
        return str(label)
    return json.dumps(label if len(label) <= 60 else label[:59] + "…", ensure_ascii=False)


def listed(labels: Sequence[Label], most: int = 20) -> str:
    shown = (label if isinstance(label, str) and label.isidentifier() else quoted(label) for label in labels[:most])
    return ", ".join(shown) + (f" and {len(labels) - most:,} more" if len(labels) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _is_formula(text: str) -> bool:
    return bool(re.match(FORMULA, text)) and not re.fullmatch(SIGNED_NUMBER, text)
