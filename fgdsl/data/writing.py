"""Writes tables, batch by batch."""

import gzip
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING, cast

import numpy as np

from fgdsl.arrays import Floats, Ints
from fgdsl.data.columns import column_name
from fgdsl.data.spelling import FORMULA, SIGNED_NUMBER, protected
from fgdsl.errors import Error
from fgdsl.files import replacing
from fgdsl.model.variables import Label

if TYPE_CHECKING:
    import polars as pl

__all__ = ["Coded", "Column", "Converter", "column_name", "distinct_names", "write_batches", "write_frames"]


@dataclass(frozen=True, eq=False)
class Coded:
    codes: Ints  # -1 for an empty cell
    labels: Sequence[Label]


Column = Floats | Ints | Coded  # NaN for an empty cell


class Converter:
    """Makes Polars columns for one destination, spelling each alphabet once."""

    def __init__(self, out: Path | None) -> None:
        self._as_text = out is not None and _separator(out) is not None
        self._spelled: dict[int, tuple[Sequence[Label], pl.Series]] = {}

    def series(self, column: Column) -> "pl.Series":
        import polars as pl

        if not isinstance(column, Coded):
            return pl.Series(column, nan_to_null=True)
        if id(column.labels) not in self._spelled:  # holding the labels keeps their id from being used again
            self._spelled[id(column.labels)] = column.labels, self._labels(column.labels).extend_constant(None, 1)
        places = column.codes.astype(np.uint32)
        return self._spelled[id(column.labels)][1].gather(np.minimum(places, len(column.labels), out=places))

    def own(self, frame: "pl.DataFrame") -> "pl.DataFrame":
        """A user's columns, changed only where a spreadsheet would run them."""
        import polars as pl
        import polars.selectors as cs

        if not self._as_text:
            return frame
        text = (cs.string(include_categorical=True) | cs.enum()).cast(pl.String)
        runs = text.str.contains(FORMULA) & ~text.str.contains(SIGNED_NUMBER)
        return frame.with_columns(pl.when(~runs).then(text).otherwise("'" + text))

    def _labels(self, labels: Sequence[Label]) -> "pl.Series":
        import polars as pl

        if isinstance(labels, range):
            return pl.int_range(labels.start, labels.stop, labels.step, eager=True)
        if self._as_text:
            return pl.Series([protected(str(label)) for label in labels], dtype=pl.String)
        if all(isinstance(label, int) and abs(label) < 2**63 for label in labels):
            return pl.Series(labels, dtype=pl.Int64)
        if all(isinstance(label, float) or (isinstance(label, int) and abs(label) <= 2**53) for label in labels):
            return pl.Series(labels, dtype=pl.Float64, strict=False)
        return pl.Series([str(label) for label in labels], dtype=pl.String)


def write_batches(batches: Iterable[Mapping[str, Column]], out: Path | None) -> "pl.DataFrame | None":
    """To CSV, TSV or Parquet by the extension of `out`; without it, to a frame."""
    import polars as pl

    converter = Converter(out)
    frames = (pl.DataFrame({name: converter.series(column) for name, column in batch.items()}) for batch in batches)
    return write_frames(frames, out)


def write_frames(
    frames: "Iterator[pl.DataFrame]", out: Path | None, header: Sequence[str] = ()
) -> "pl.DataFrame | None":
    """`header` begins a text file's header, where names may repeat or be empty, as in a frame they may not."""
    import polars as pl

    if out is None:
        return pl.concat(list(frames) or [pl.DataFrame()], how="vertical_relaxed")
    separator = _separator(out)
    with replacing(out) as temporary:
        try:
            if separator is None:
                _write_parquet(frames, temporary)
            else:
                with gzip.open(temporary, "wb", 1) if out.suffix.lower() == ".gz" else temporary.open("wb") as file:
                    _write_text(frames, cast(IO[bytes], file), separator, header)
        except pl.exceptions.PolarsError as fault:
            raise Error(f"cannot write {out}: {str(fault).partition(chr(10))[0]}") from None
    return None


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


def _write_text(frames: "Iterator[pl.DataFrame]", file: IO[bytes], separator: str, header: Sequence[str]) -> None:
    import polars as pl

    for number, frame in enumerate(frames):
        if not number:
            names = [protected(name) or None for name in (*header, *frame.columns[len(header) :])]
            first_row = pl.DataFrame([names], dict.fromkeys(frame.columns, pl.String), orient="row")
            first_row.write_csv(file, include_header=False, separator=separator)
        empty = '""' if frame.width == 1 else ""  # a line with nothing on it is no row
        frame.write_csv(file, include_header=False, separator=separator, null_value=empty)


def _write_parquet(frames: "Iterator[pl.DataFrame]", path: Path) -> None:
    """A Parquet file cannot be appended to, so the batches wait on disk."""
    import polars as pl

    with TemporaryDirectory(dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder, str(number)), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed").sink_parquet(path)
