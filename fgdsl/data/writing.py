"""Writes tables, batch by batch."""

import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, Literal, cast

from fgdsl.data.columns import column_name
from fgdsl.data.outgoing import Coded, Column, Converter, Joiner
from fgdsl.data.spelling import written
from fgdsl.errors import Error
from fgdsl.files import replacing

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Coded", "Column", "column_name", "distinct_names", "is_text", "write_batches", "write_frames"]


def write_batches(batches: Iterable[Mapping[str, Column]], out: Path | None) -> "pl.DataFrame | None":
    """To CSV, TSV or Parquet by the extension of `out`; without it, to a frame."""
    import polars as pl

    batches = iter(batches)
    first = next(batches, {})
    batches, converter = chain([first], batches), Converter(is_text(out))
    separator = None if out is None else _separator(out)
    if separator is None or len(first) < 2:
        frames = (pl.DataFrame({name: converter.series(each) for name, each in batch.items()}) for batch in batches)
        return write_frames(frames, out, list(first))
    joiner = Joiner(separator)
    frames = (joiner.frame(list(batch.values())) for batch in batches)
    return write_frames(frames, out, list(first), are_quoted=True)


def write_frames(
    frames: "Iterator[pl.DataFrame]", out: Path | None, header: Sequence[str], are_quoted: bool = False
) -> "pl.DataFrame | None":
    """`header` begins a text file's header, where names may repeat or be empty, as in a frame they may not."""
    import polars as pl

    if out is None:
        return pl.concat(frames, how="vertical_relaxed")
    separator = _separator(out)
    with replacing(out) as temporary:
        try:
            if separator is None:
                _write_parquet(frames, temporary)
            else:
                with gzip.open(temporary, "wb", 1) if out.suffix.lower() == ".gz" else temporary.open("wb") as file:
                    _write_text(frames, cast(IO[bytes], file), separator, header, are_quoted)
        except pl.exceptions.PolarsError as fault:
            raise Error(f"cannot write {out}: {str(fault).partition(chr(10))[0]}") from None
    return None


def is_text(out: Path | None) -> bool:
    return out is not None and _separator(out) is not None


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that comes again gets _2, _3 and so on."""
    names = list(names)
    taken, found = set(names), []
    seen: dict[str, int] = {}
    for name in names:
        fresh = name
        while name in seen and fresh in taken:
            seen[name] += 1
            fresh = f"{name}_{seen[name]}"
        seen.setdefault(name, 1)
        taken.add(fresh)
        found.append(fresh)
    return found


def _separator(out: Path) -> str | None:
    """None for Parquet."""
    suffix = Path(out.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".json") or out.name.lower().endswith(".parquet.gz"):
        raise Error(f"cannot write {out}: tables are written as .csv, .tsv, .csv.gz, .tsv.gz or .parquet")
    return None if suffix in (".parquet", ".pq") else "\t" if suffix == ".tsv" else ","


def _write_text(
    frames: "Iterator[pl.DataFrame]", file: IO[bytes], separator: str, header: Sequence[str], are_quoted: bool
) -> None:
    for number, frame in enumerate(frames):
        names = (*header, *frame.columns[len(header) :])
        if not number:
            file.write((separator.join(written(name, separator) for name in names) + "\n").encode())
        empty = '""' if len(names) == 1 else ""  # a line with nothing on it is no row
        quoting: Literal["never", "necessary"] = "never" if are_quoted else "necessary"
        frame.write_csv(file, include_header=False, separator=separator, null_value=empty, quote_style=quoting)


def _write_parquet(frames: "Iterator[pl.DataFrame]", path: Path) -> None:
    """A Parquet file cannot be appended to, so the batches wait on disk."""
    import polars as pl

    with TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder, str(number)), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        pl.concat(parts, how="vertical_relaxed").sink_parquet(path)
