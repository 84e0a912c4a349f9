"""From what the user names as data to its tables."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fgdsl.data.cells import Table
from fgdsl.data.columns import Request
from fgdsl.data.decoding import read_text
from fgdsl.data.delimited import open_delimited
from fgdsl.data.places import Origin
from fgdsl.data.tokens import Tokens
from fgdsl.errors import Error, Span, did_you_mean
from fgdsl.model.schema import InlineData, Reading


def shards(content: object, span: Span | None = None) -> list[Path]:
    """The files that a path or a glob names, with `part2` before `part10`. Other data has none."""
    if not isinstance(content, str | os.PathLike):
        return []
    path = Path(content)
    if os.path.isdir(path):  # noqa: PTH112 - unlike Path's, these two never raise
        raise Error(f"{path} is a folder, not a file of data", span, f'for its files, write "{path / "*.csv"}"')
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    folder = next((parent for parent in path.parents if os.path.isdir(parent)), Path())  # noqa: PTH112
    pattern = str(path.relative_to(folder))
    names = [] if "\0" in pattern else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    if found := [folder / name for name in sorted(names, key=_in_counting_order) if (folder / name).is_file()]:
        return found
    message = f"no file matches {path}" if re.search(r"[*?[]", pattern) else f"there is no file {path}"
    raise Error(message, span, did_you_mean(pattern, glob.glob("*", root_dir=folder)[:1000]))  # noqa: PTH207


def open_tables(content: object, reading: Reading, request: Request, span: Span | None) -> Iterator[Table]:
    if isinstance(content, InlineData):
        yield _open_text(Origin(content.file, content), reading, request)
    elif paths := shards(content, span):
        yield from (_open_file(path, reading, request) for path in paths)
    else:
        from fgdsl.data.foreign import open_object

        yield open_object(content)


def name_of(content: object) -> str:
    if isinstance(content, InlineData):
        return content.file
    return str(content) if isinstance(content, str | os.PathLike) else "the table"


def _open_file(path: Path, reading: Reading, request: Request) -> Table:
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".sav", ".dta", ".rds", ".zip", ".json"):
        raise Error(f"{suffix} files cannot be read", Span(str(path)), "save the data as .csv, .xlsx or .parquet")
    if suffix in (".parquet", ".pq"):
        from fgdsl.data.foreign import open_parquet

        return open_parquet(path)
    if suffix in (".xlsx", ".xlsm"):
        from fgdsl.data.workbook import open_workbook

        return open_workbook(path, request)
    text = path if path.is_file() else InlineData(read_text(path), str(path), 1)  # a pipe can be read only once
    return _open_text(Origin(str(path), text), reading, request)


def _open_text(origin: Origin, reading: Reading, request: Request) -> Table:
    if not reading.tokens:
        return open_delimited(origin, request)
    return Tokens(origin, ("line", request.columns[0].names[0]), reading.tokens)


def _in_counting_order(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name))]
