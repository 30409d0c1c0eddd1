"""Excel workbooks to rows."""

import re
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from pullback.core.errors import InputError
from pullback.core.extras import import_extra
from pullback.core.limits import SAMPLES, TEXT_BYTES
from pullback.io.guards import check_zip, reading
from pullback.io.tables.delimited import CELL_BREAK, ROW_BREAK, Rows

_SIDE_SHEETS = ("meta", "note", "readme", "read me", "info", "about", "setting", "legend")


def read_sheet(path: Path, sheet: str | None, notes: list[str]) -> Rows:
    """The rows of the named sheet, or of the only one with data. Others are noted."""
    openpyxl = import_extra("openpyxl", "reading .xlsx files")
    check_zip(path, TEXT_BYTES)
    with reading(path, "an Excel workbook"), path.open("rb") as file, warnings.catch_warnings():
        # Its warnings are about styles and extensions, which hold no data.
        warnings.simplefilter("ignore", UserWarning)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        for each in book.worksheets:
            # The size that a sheet states is often wrong, and would cut the data short.
            each.reset_dimensions()
        filled = [each.title for each in book.worksheets if any(map(any, each.values))]
        chosen = _choose_sheet(filled, sheet, path)
        lines, count = [], 0
        for row in book[chosen].values:
            count += len(row) + 1
            SAMPLES.check(count, str(path))
            lines.append(CELL_BREAK.join(map(_as_text, row)))
        _refuse_bare_formulas(book[chosen], file, lines, path)
    notes += [f"skipped sheet {title!r}" for title in filled if title != chosen]
    return Rows(lines, CELL_BREAK)


def _refuse_bare_formulas(sheet: Any, file: BinaryIO, lines: list[str], path: Path) -> None:
    """A program that writes formulas does not work them out, so their column would seem empty."""
    middle = len(lines) // 2 + 1
    if "" not in lines[middle - 1].split(CELL_BREAK):
        return
    formulas = import_extra("openpyxl", "reading .xlsx files").load_workbook(file, read_only=True)
    rows = (next(each.iter_rows(middle, middle), ()) for each in (sheet, formulas[sheet.title]))
    for shown, written in zip(*rows, strict=False):
        if written.data_type == "f" and shown.data_type == "n" and shown.value is None:
            raise InputError(
                f"{path}: the formula in {written.coordinate} has no value yet; open the workbook "
                "in a spreadsheet and save it"
            )


def _choose_sheet(titles: list[str], sheet: str | None, path: Path) -> str:
    if not titles:
        raise InputError(f"{path} is empty; export it again or remove it")
    if sheet is None:
        found = [title for title in titles if not title.lower().startswith(_SIDE_SHEETS)] or titles
    else:
        found = [title for title in titles if title.casefold() == sheet.casefold()]
    if len(found) != 1:
        raise InputError(f"{path} has sheets {', '.join(titles)}; choose one with the sheet option")
    return found[0]


def _as_text(value: Any) -> str:
    return "" if value is None else re.sub(f"[\0{CELL_BREAK}{ROW_BREAK}]", " ", str(value))
