"""Parquet files and other libraries' tables, as Polars frames."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fgdsl.data.decoding import opening
from fgdsl.data.frames import Frame, unreadable
from fgdsl.data.places import Origin
from fgdsl.data.spelling import counted
from fgdsl.errors import Error
from fgdsl.model.limits import check_memory

IN_MEMORY = Origin("the table", has_lines=False)


def open_parquet(path: Path) -> Frame:
    origin = Origin(str(path), has_lines=False)
    with opening(path):
        path.open("rb").close()
    with unreadable(origin):
        return _frame(origin, pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False))


def open_object(table: Any) -> Frame:
    with unreadable(IN_MEMORY):
        if isinstance(table, pl.DataFrame | pl.LazyFrame):
            return _frame(IN_MEMORY, table.lazy().collect().lazy())
        if isinstance(table, Mapping):
            return _of_columns(list(table.items()))
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            index = [(name, table.index.get_level_values(name)) for name in table.index.names if name is not None]
            return _of_columns([*(level for level in index if level[0] not in table.columns), *table.items()])
        if hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema"):
            return _frame(IN_MEMORY, pl.DataFrame(table).lazy())
    hint = "give a path, a pandas, Polars or Arrow table, or a dict of columns"
    raise Error(f"cannot read data from a value of type {type(table).__name__}", hint=hint)


def _frame(origin: Origin, data: pl.LazyFrame) -> Frame:
    header, height = data.collect_schema().names(), data.select(pl.len()).collect().item()
    check_memory(counted(height, "row"), 8 * height, origin.span(0))
    return Frame(origin, data, height, header)


def _of_columns(columns: list[tuple[object, Any]]) -> Frame:
    series = [_series(str(name), values).alias(str(place)) for place, (name, values) in enumerate(columns)]
    header = [str(name) for name, _ in columns]
    for name, column in zip(header, series, strict=True):
        if len(column) != len(series[0]):
            lengths = f"{counted(len(column), 'value')}, but column {header[0]} has {len(series[0]):,}"
            raise Error(f"column {name} has {lengths}", IN_MEMORY.span(0))
    frame = pl.DataFrame(series)
    return Frame(IN_MEMORY, frame.lazy(), frame.height, header)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, str) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
        raise Error(f"column {name} must be a list or an array with one value for each row", IN_MEMORY.span(0))
    if isinstance(values, np.ma.MaskedArray):
        return _series(name, values.data).set(pl.Series(np.ma.getmaskarray(values)), None)
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind in "biufU":
        return pl.Series(np.asarray(values))
    if isinstance(getattr(values, "dtype", None), np.dtype) and values.dtype.kind == "M":
        return pl.Series(np.asarray(values).astype("datetime64[us]"))
    if isinstance(values, pl.Series) or hasattr(values, "__arrow_c_array__") or hasattr(values, "chunks"):
        return pl.Series(values)
    if hasattr(values, "factorize"):  # pandas' own types, which Polars converts only through pyarrow
        try:
            codes, distinct = values.factorize()
        except TypeError:
            return _of_objects(list(values))
        return _of_objects(distinct.tolist()).gather(pl.Series(codes).replace(-1, None))
    return _of_objects(values.tolist() if isinstance(values, np.ndarray) else list(values))


def _of_objects(values: list[Any]) -> pl.Series:
    """Values of mixed types, or of types that Polars lacks, such as pandas' intervals, become text."""
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        if (series := pl.Series(values)).dtype != pl.Object:
            return series
    return pl.Series([None if _is_null(value) else str(value) for value in values], dtype=pl.String)


def _is_null(value: object) -> bool:
    return (
        value is None or (isinstance(value, float) and np.isnan(value)) or type(value).__name__ in ("NAType", "NaTType")
    )
