"""Excel workbooks."""

import re
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

import fastexcel
import polars as pl

from fgdsl.data.columns import Request
from fgdsl.data.decoding import BLOCK, WHOLE_TEXT, check_unpacked, opening
from fgdsl.data.frames import Frame
from fgdsl.data.headers import TITLE_ROWS, choose_header
from fgdsl.data.labels import UNCALCULATED
from fgdsl.data.places import Origin
from fgdsl.errors import Error, Span, check_limit
from fgdsl.model.limits import check_memory

SHEET_CELLS = 10**8

_AS_CSV = "save the data as CSV"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
_FILLED = re.compile(rb"""<(?:\w++:)?c\s[^<>]*?\br=["']([A-Za-z]++[0-9]++)[^<>]*+(?<!/)>""")
_ERROR_TYPE = re.compile(rb"""(\st=["'])e(["'][^<>]*+>)""")
_NO_RESULT = re.compile(rb'<c (r="\w++")(?: s="\d++")?(?: t="n")?><f[^<>]*+>(?:[^<>]*+</f>)?(?:<v ?/>|<v></v>)?</c>')


def open_workbook(path: Path, request: Request) -> Frame:
    """The first sheet that holds the wanted columns."""
    origin, sheets = Origin(str(path)), []
    try:
        with opening(path), zipfile.ZipFile(path) as archive:
            book = fastexcel.read_excel(_prepared(archive, path))
        for name in book.sheet_names:
            cells = _sheet(book, name)
            if cells.height:
                sheets.append(_under_header(origin, cells, request))
                if request.held_by(sheets[-1].header) >= request.required:
                    return sheets[-1]
    except (*_DAMAGE, fastexcel.FastExcelError) as fault:
        message = f"cannot read this workbook: {str(fault).partition(chr(10))[0]}"
        raise Error(message, origin.span(0), "save it as .xlsx, without a password, or as CSV") from None
    if not sheets:
        raise Error("every sheet of this workbook is empty", origin.span(0))
    return max(sheets, key=lambda sheet: len(request.held_by(sheet.header)))


def _prepared(archive: zipfile.ZipFile, path: Path) -> bytes:
    """A copy that is within the limits, and in which no cell with a fault looks empty."""
    span, size = Span(str(path)), sum(member.file_size for member in archive.infolist())
    check_unpacked(size, path.stat().st_size, path, _AS_CSV)
    check_limit("bytes of an unpacked workbook", size, 2 * WHOLE_TEXT, span, _AS_CSV)
    check_memory("this workbook", 4 * size, span, _AS_CSV)
    copy = BytesIO()
    with zipfile.ZipFile(copy, "w") as unpacked:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as member:  # in blocks, since a member may hold more than it declares
                content = b"".join(iter(lambda: member.read(BLOCK), b""))
            if b"sheetData" in content:
                content = _with_faults_as_text(content)
                _check_grid(content, span)
            unpacked.writestr(name, content)
    return copy.getvalue()


def _with_faults_as_text(sheet: bytes) -> bytes:
    """fastexcel gives null for #DIV/0! and the like, and for a formula that was saved without its result."""
    sheet = _ERROR_TYPE.sub(rb"\1str\2", sheet) if b'"e"' in sheet or b"'e'" in sheet else sheet
    return _NO_RESULT.sub(rb'<c \1 t="str"><v>%s</v></c>' % UNCALCULATED.encode(), sheet) if b"<f" in sheet else sheet


def _check_grid(sheet: bytes, span: Span) -> None:
    """A sheet is loaded as a full grid, however few of its cells are filled."""
    names = pl.Series(_FILLED.findall(sheet), dtype=pl.Binary).cast(pl.String).str.to_uppercase()
    columns = names.str.strip_chars_end("0123456789").unique().to_list()
    width = max((sum(26**n * (ord(c) - ord("@")) for n, c in enumerate(name[:9][::-1])) for name in columns), default=0)
    height = names.str.extract("([0-9]{1,15})").cast(pl.Int64).to_numpy().max(initial=0)
    check_limit("cells of a sheet", width * int(height), SHEET_CELLS, span, _AS_CSV)
    check_memory("a sheet", 80 * width * int(height), span, _AS_CSV)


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
