"""Parquet files, workbooks and other libraries' tables, as Polars frames."""

import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from fgdsl.data.columns import Request
from fgdsl.data.decoding import WHOLE_TEXT, opening
from fgdsl.data.frames import Frame, unreadable
from fgdsl.data.headers import TITLE_ROWS, choose_header
from fgdsl.data.places import Origin
from fgdsl.data.spelling import counted
from fgdsl.errors import Error, check_limit
from fgdsl.model.limits import check_memory

SHEET_CELLS = 10**8
IN_MEMORY = Origin("the table", has_lines=False)


def open_parquet(path: Path) -> Frame:
    origin = Origin(str(path), has_lines=False)
    with opening(path):
        path.open("rb").close()
    with unreadable(origin):
        return _frame(origin, pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False))


def open_workbook(path: Path, request: Request) -> Frame:
    """The first sheet that holds the wanted columns."""
    origin, sheets = Origin(str(path)), []
    try:
        with opening(path):
            _check_workbook(path, origin)
            book = fastexcel.read_excel(path)
        for name in book.sheet_names:
            cells = _sheet(book, name)
            if cells.height:
                sheets.append(_under_header(origin, cells, request))
                if request.held_by(sheets[-1].header) >= request.required:
                    return sheets[-1]
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as fault:
        message = f"cannot read this workbook: {str(fault).partition(chr(10))[0]}"
        raise Error(message, origin.span(0), "save it as .xlsx, without a password, or as CSV") from None
    if not sheets:
        raise Error("every sheet of this workbook is empty", origin.span(0))
    return max(sheets, key=lambda sheet: len(request.held_by(sheet.header)))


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


def _check_workbook(path: Path, origin: Origin) -> None:
    with zipfile.ZipFile(path) as archive:
        size, hint = sum(member.file_size for member in archive.infolist()), "save the data as CSV"
        check_limit("bytes of an unpacked workbook", size, 2 * WHOLE_TEXT, origin.span(0), hint)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"', sheet.read(4096))
            if corner:  # a sheet is loaded as a full grid, however few of its cells are used
                width = sum(26**place * (letter - ord("@")) for place, letter in enumerate(reversed(corner[1])))
                check_limit("cells of a sheet", width * int(corner[2]), SHEET_CELLS, origin.span(0), hint)


def _sheet(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """As text. fastexcel writes numbers to nine decimals, so those that lose by it are read again as numbers."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return texts.with_columns(
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .otherwise(text)
        .alias(text.name)
        for text, number in zip(texts, numbers, strict=True)
    )


def _under_header(origin: Origin, cells: pl.DataFrame, request: Request) -> Frame:
    top = [[cell or "" for cell in row] for row in cells.head(TITLE_ROWS).rows()]
    number, _ = choose_header(([row] for row in top), request, origin)
    return Frame(origin, cells[number + 1 :].lazy(), cells.height - number - 1, top[number], number + 1)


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
