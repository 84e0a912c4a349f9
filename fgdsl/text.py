"""Bytes to text, for every file that fgdsl reads."""

from pathlib import Path
from typing import TYPE_CHECKING

from fgdsl.errors import Error, Span

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch


def decoded(data: bytes, path: Path) -> "CharsetMatch":
    """Its `str` is the text, without a byte-order mark."""
    from charset_normalizer import from_bytes

    # Labels and numbers do not read like prose, so only validity is judged: a sample of one byte never looks odd.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, 1, 1, threshold=1e9, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None:
        raise not_text(path)
    return match


def not_text(path: Path) -> Error:
    message = "this is not text in one of UTF-8, UTF-16 with its byte-order mark and Windows-1252"
    return Error(message, Span(str(path)), "save it as UTF-8")
