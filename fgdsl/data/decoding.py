"""Files, gzipped or not, as text."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from fgdsl.errors import Error, Span, check_limit

BLOCK = 2**24  # bytes read at a time
LINE = 2**26  # bytes
WHOLE_TEXT = 2**29  # bytes of a file that is held as one text
PACKING = 250  # bytes that one gzipped byte may stand for, after the first FREELY_UNPACKED
FREELY_UNPACKED = 2**26

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # a file that is valid in two of them is in the earlier one
_WORD_ENDS = (b"\n", b"\r", b" ")
_SAVE_AS = "save it as UTF-8"


def read_text(path: Path) -> str:
    """A whole file, without its byte-order mark. Line ends are left as they are."""
    data = bytearray()
    for block in _raw_blocks(path):
        data += block
        check_limit("bytes of text", len(data), WHOLE_TEXT, Span(str(path)))
    return data.decode(_encoding(bytes(data), path)).removeprefix("\ufeff")


def utf8_blocks(path: Path) -> Iterator[bytes]:
    """A file of any size as UTF-8 in whole characters, with every line end a line feed."""
    after_return = False
    for block in filter(None, _recoded(path)):
        if b"\0" in block:
            raise _not_text(path)
        split_pair, after_return = after_return and block.startswith(b"\n"), block.endswith(b"\r")
        yield with_line_feeds(block[1:] if split_pair else block)


def with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Turns the faults of reading a file into errors that name it."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as fault:
        raise Error(f"this gzip file is damaged or cut short: {fault}", Span(str(path))) from None
    except OSError as fault:
        raise Error(f"cannot read {path}: {(fault.strerror or str(fault)).lower()}") from None


def _raw_blocks(path: Path) -> Iterator[bytes]:
    with opening(path), path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            yield from iter(lambda: file.read(BLOCK), b"")
            return
        with gzip.open(file) as unpacked:
            while block := unpacked.read(BLOCK):
                allowed = FREELY_UNPACKED + PACKING * file.tell()
                hint = "if the file is what you expect, unpack it first"
                check_limit("bytes unpacked from so small a file", unpacked.tell(), allowed, Span(str(path)), hint)
                yield block


def _recoded(path: Path) -> Iterator[bytes]:
    """The first block that is not plain ASCII settles the encoding."""
    blocks = _whole_words(path)
    for block in blocks:
        if not block.isascii():
            break
        yield block
    else:
        return
    padding = b"\0" * (len(block) % 2) if block.endswith(_WORD_ENDS) else b""  # UTF-16 has two bytes to a space
    texts = codecs.iterdecode(chain([block], blocks), _encoding(block + padding, path))
    try:
        yield next(texts, "").removeprefix("\ufeff").encode()
        yield from map(str.encode, texts)
    except UnicodeDecodeError:
        raise Error("this file changes its encoding part of the way through", Span(str(path)), _SAVE_AS) from None


def _whole_words(path: Path) -> Iterator[bytes]:
    """Blocks that do not end inside a UTF-8 character, so that any one can show the encoding."""
    rest = b""
    for block in _raw_blocks(path):
        block, rest = rest + block, b""
        if not block.isascii() and len(block) >= BLOCK:
            end = max(map(block.rfind, _WORD_ENDS)) + 1
            block, rest = block[:end], block[end:]
            check_limit("bytes in a word", len(rest), LINE, Span(str(path)))
        yield block
    yield rest


def _encoding(data: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # Labels and numbers do not read like prose, so no reading is turned down for looking odd.
    matches = from_bytes(
        data, steps=1, chunk_size=64, threshold=1e9, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    valid = {name for match in matches for name in match.could_be_from_charset}
    if not valid:
        raise _not_text(path)
    return min(valid, key=_ENCODINGS.index)


def _not_text(path: Path) -> Error:
    return Error(
        "this is not text in UTF-8, UTF-16 with its byte-order mark or Windows-1252", Span(str(path)), _SAVE_AS
    )
