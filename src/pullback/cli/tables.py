"""Results as tables: CSV, TSV, JSON or a workbook."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pullback.cli.output import note, opened, plain, wants_json, write_json
from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError
from pullback.core.extras import import_extra

_WORKBOOK = ".xlsx"
_MAX_ROWS, _MAX_COLUMNS = 1 << 20, 1 << 14
# Text under one of these names would look like a damaged file to the program that opens it.
_OTHER_FORMATS = re.compile(
    r"\.(np[yz]|mat|h5|hdf5|parquet|feather|pkl|xls|ods|docx?|html?|pdf|svg|png|jpe?g|gif|tiff?"
    r"|gz|zip)",
    re.IGNORECASE,
)
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")
# What Excel shows otherwise than it is written: 01, +1, 1.10, 2e3, sixteen digits, 3-1 and 3/1.
_CONVERTED = re.compile(r"[0+]\d+|\d+\.\d*0|\d+[eE]\d+|\d{16,}|\d{1,2}[-/]\d{1,2}")
# Control characters, and the bytes of a file name that are no text.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_BYTE_ORDER_MARK = "\ufeff"


def check_table(output: Path | None) -> Path | None:
    """Refuse, before any long work, a name that no table can be written under."""
    if output is None:
        return None
    if _OTHER_FORMATS.fullmatch(output.suffix):
        raise InputError(
            f"cannot write {output.suffix} tables; name a .csv, .tsv, .json or .xlsx file"
        )
    if output.suffix.lower() == _WORKBOOK:
        import_extra("openpyxl", "writing .xlsx")
    return output


def with_known(columns: Mapping[str, Any], label: str, values: Any) -> dict[str, Any]:
    """`columns` and a column of the user's, which may have the title of one of ours, such as y."""
    return {**columns, f"known {label}" if label in columns else label: values}


def write_columns(
    columns: Mapping[str, Iterable[Any]], output: Path | None = None, as_json: bool = False
) -> None:
    """`write_table`, for columns by their titles."""
    write_table(list(columns), zip(*columns.values(), strict=True), output, as_json)


def write_table(
    header: Sequence[str],
    rows: Iterable[Iterable[Any]],
    output: Path | None = None,
    as_json: bool = False,
) -> None:
    """Write `rows` as a JSON list of objects, or as the suffix of `output` says, or else as CSV."""
    records = map(plain, rows)
    if wants_json(output, as_json):
        write_json([dict(zip(header, record, strict=True)) for record in records], output)
    elif output is not None and output.suffix.lower() == _WORKBOOK:
        _write_workbook([header, *records], output)
    else:
        _write_delimited([header, *records], output)


def _write_delimited(rows: list[Sequence[Any]], output: Path | None) -> None:
    delimiter = "\t" if output is not None and output.suffix.lower() == ".tsv" else ","
    texts = dict.fromkeys(cell for row in rows for cell in row if isinstance(cell, str))
    quoted = {text: quoted_cell(text) for text in texts}
    with opened(output) as stream:
        # Excel reads a file without the mark in the system's legacy encoding.
        if output is not None and not all(map(str.isascii, texts)):
            stream.write(_BYTE_ORDER_MARK)
        for row in rows:
            cells = ("" if cell is None else quoted.get(cell) or str(cell) for cell in row)
            stream.write(delimiter.join(cells) + "\n")
    # Every spelling that stops Excel, such as ="01", is another label to pandas, R and csv.
    if output is not None and (converted := next(filter(_CONVERTED.fullmatch, texts), None)):
        note(
            f"Excel would open {converted} in {output.name} as a number or a date. "
            f"For Excel, write {output.stem}.xlsx instead, which keeps labels and names as text."
        )


def quoted_cell(text: str) -> str:
    """`text` as a CSV cell. Plain words stay bare; a would-be formula gets an apostrophe."""
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = "'" + text
    return text if text.isidentifier() else '"' + text.replace('"', '""') + '"'


def _write_workbook(rows: list[Sequence[Any]], output: Path) -> None:
    openpyxl = import_extra("openpyxl", "writing .xlsx")
    if len(rows) > _MAX_ROWS or len(rows[0]) > _MAX_COLUMNS:
        raise InputError(f"the result is too large for a worksheet; write CSV instead of {output}")
    workbook = openpyxl.Workbook()
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            cell = workbook.active.cell(row, column)
            if isinstance(value, str):
                cell.value = _NOT_IN_XML.sub("\ufffd", value)
                cell.data_type = "s"
            else:
                cell.value = value
    with atomic_file(output) as draft:
        workbook.save(draft)
