"""Outputs are written whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fgdsl.errors import Error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary file with the same suffix, which becomes `path` if the block ends without an exception."""
    try:
        if path.is_dir():
            raise Error(f"cannot write {path}: it is a folder")
        with _poured(path) if _is_stream(path) else _moved(Path(os.path.realpath(path)), path.suffix) as temporary:
            yield temporary
    except BrokenPipeError:
        raise Error(f"cannot write {path}: the pipe was closed") from None
    except OSError as fault:
        raise Error(f"cannot write {path}: {fault.strerror or fault}") from None


def refuse_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    for source in inputs:
        with suppress(OSError):  # a file that does not exist cannot be lost
            if output.is_file() and output.samefile(source):
                raise Error(f"cannot write {output}: it is the input {source}", hint="choose another name to write to")


def _is_stream(path: Path) -> bool:
    """/dev/stdout counts even when it leads to an ordinary file, which the shell holds open."""
    folder = path.absolute().parent
    return path.exists() and (not path.is_file() or folder == Path("/dev") or folder.match("/dev/fd"))


@contextmanager
def _moved(target: Path, suffix: str) -> Iterator[Path]:
    temporary = target.with_name(f".fgdsl-{os.urandom(6).hex()}{suffix}")
    existed = target.exists()
    if existed:
        target.open("ab").close()  # moving would get round a file's write protection
    try:
        temporary.touch(exist_ok=False)
        if existed:
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


@contextmanager
def _poured(stream: Path) -> Iterator[Path]:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        temporary = Path(folder, f"output{stream.suffix}")
        temporary.touch()
        yield temporary
        with temporary.open("rb") as source, stream.open("ab") as sink:
            shutil.copyfileobj(source, sink)
