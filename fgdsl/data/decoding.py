"""Files, gzipped or not, as text."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from fgdsl.errors import Error, Span, check_limit
from fgdsl.text import decoded, not_text

BLOCK = 2**23  # bytes read at a time
LINE = 2**26  # bytes
WHOLE_TEXT = 2**29  # bytes of a file that is held as one text
PACKING = 250  # bytes that one packed byte may stand for, after the first FREELY_UNPACKED
FREELY_UNPACKED = 2**26

_GLANCE = 2**20  # packed bytes
_WORD_ENDS = (b"\n", b"\r", b" ")


def read_text(path: Path) -> str:
    """A whole file, without its byte-order mark. Line ends are left as they are."""
    data = bytearray()
    for block in _raw_blocks(path):
        data += block
        check_limit("bytes of text", len(data), WHOLE_TEXT, Span(str(path)))
    return str(decoded(bytes(data), path))


def utf8_blocks(path: Path) -> Iterator[bytes]:
    """A file of any size as UTF-8 in whole characters, with every line end a line feed."""
    after_return = False
    for block in filter(None, _recoded(path)):
        if b"\0" in block:
            raise not_text(path)
        split_pair, after_return = after_return and block.startswith(b"\n"), block.endswith(b"\r")
        yield with_line_feeds(block[1:] if split_pair else block)


def with_line_feeds(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def check_unpacked(unpacked: int, packed: int, path: Path, hint: str) -> None:
    allowed = FREELY_UNPACKED + PACKING * packed
    check_limit("bytes unpacked from so small a file", unpacked, allowed, Span(str(path)), hint)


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
        if file.seekable():  # a bomb is refused before any time goes into its rows
            for _ in _unpacked(file, path, _GLANCE):
                if file.tell() > _GLANCE:
                    break
            file.seek(0)
        yield from _unpacked(file, path, BLOCK)


def _unpacked(file: BinaryIO, path: Path, size: int) -> Iterator[bytes]:
    packed = file.tell if file.seekable() else lambda: WHOLE_TEXT  # a pipe is held whole, under that limit
    with gzip.open(file) as unpacked:
        while block := unpacked.read(size):
            check_unpacked(unpacked.tell(), packed(), path, "if the file is what you expect, unpack it first")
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
    texts = codecs.iterdecode(chain([block], blocks), decoded(block + padding, path).encoding)
    try:
        yield next(texts, "").removeprefix("\ufeff").encode()
        yield from map(str.encode, texts)
    except UnicodeDecodeError:
        raise not_text(path) from None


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
