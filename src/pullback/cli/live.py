"""Rows of samples from standard input, and answers that are flushed as they come."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from pullback.cli import progress
from pullback.cli.answers import Answers, time_columns
from pullback.cli.data import DataSource, Reading
from pullback.cli.output import plain
from pullback.cli.tables import quoted_cell
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError
from pullback.estimators.live import WindowBuffer, for_single_cases
from pullback.estimators.timeline import model_window
from pullback.io.tables.cells import count_numbers, to_number
from pullback.io.tables.names import find_channels, find_name, names_time

_SOURCE = "standard input"
_CHUNK_BYTES = 1 << 16
_MAX_ROW_BYTES = 1 << 20
#: A clock is judged by this many rows.
_CLOCK_ROWS = 200


def answer_live(
    answers: Answers, source: DataSource, cutting: Cutting, kept: Reading, as_json: bool
) -> None:
    """Write the answers for the windows that each read completes."""
    length, step = model_window(answers.model, cutting.window, cutting.step, kept.get("rate_found"))
    answers = replace(answers, model=for_single_cases(answers.model))
    channels = len(getattr(answers.model, "metric_", answers.model).bank_.plan_.scale)
    buffer, rate = WindowBuffer(length, step), kept.get("rate_found") or source.rate

    def windows() -> Iterator[Any]:
        yield from map(buffer.push, read_chunks(source, kept, channels))
        if buffer.count < length:
            raise InputError(f"{_SOURCE} ended after {buffer.count} rows; a window needs {length}")
        yield buffer.last()

    def columns(cases: Any) -> Mapping[str, Any]:
        starts = cases.origin.starts
        return time_columns(starts, starts + length, rate) | answers.of_cases(cases)

    write_live(map(columns, filter(None, windows())), as_json)


def write_live(tables: Iterable[Mapping[str, Any]], as_json: bool = False) -> None:
    """Write and flush each of `tables`, given as columns: one CSV table, or JSON lines."""
    for number, columns in enumerate(tables):
        rows = list(zip(*map(plain, columns.values()), strict=True))
        if as_json:
            lines = [json.dumps(dict(zip(columns, row, strict=True))) for row in rows]
        else:
            lines = [",".join(map(_cell, row)) for row in (rows if number else [columns, *rows])]
        progress.clear()
        print(*lines, sep="\n", flush=True)


def _cell(value: Any) -> str:
    return quoted_cell(value) if isinstance(value, str) else "" if value is None else str(value)


def read_chunks(source: DataSource, kept: Reading, count: int) -> Iterator[Any]:
    """(channels, times) of whatever rows have arrived, with the `count` channels of a model."""

    source = source.with_kept(kept, ("header_rows", "names", "time", "skip"))
    # The last of the rows above the data may hold the names.
    batches = _line_batches((source.header_rows or 0) - (not source.names))
    first = next(batches, None)
    if first is None:
        return
    title = next(iter(first.values()))
    separator = next((each for each in "\t;," if each in title), None)
    cells = _cells(title.rstrip(separator), separator)
    numbers, words = count_numbers(cells)
    has_header = words > numbers
    if has_header:
        del first[min(first)]
    if source.names and len(given := source.names.split(",")) == len(cells):
        cells, has_header = [name.strip() for name in given], True
    named = {*(kept.get("channels_found") or ())}
    clocks = ((names_time(name) and name not in named) or name == source.time for name in cells)
    clock = next((at for at, is_clock in enumerate(clocks) if is_clock), None)
    columns = _columns(cells, has_header, clock, source, kept, count)
    rate = kept.get("rate_found")
    _check_rate(source.rate, rate)
    times: list[float] = []
    for lines in filter(None, chain([first], batches)):
        if rate and clock is not None and len(times) < _CLOCK_ROWS:
            times += _times(lines, separator, clock)[:_CLOCK_ROWS]
            if len(times) >= _CLOCK_ROWS and (elapsed := times[-1] - times[0]) > 0:
                found = (len(times) - 1) / elapsed
                # The clock may count seconds, or any thousandth part of them.
                _check_rate(found * 1000 ** np.round(np.log10(rate / found) / 3), rate, 0.15)
        yield from _numbers(lines, separator, source.decimal, columns, len(cells))


def _line_batches(skipped: int) -> Iterator[dict[int, str]]:
    """The lines that each read completes, by their numbers, without blanks and remarks."""
    rest, count = b"", 0
    while (data := sys.stdin.buffer.read1(_CHUNK_BYTES)) or rest:  # type: ignore[union-attr]
        whole, feed, rest = (rest + (data or b"\n")).rpartition(b"\n")
        if len(rest) > _MAX_ROW_BYTES:
            raise InputError(f"{_SOURCE} has no line ends; send text, with a row for each sample")
        lines = whole.decode("utf-8-sig", "replace").split("\n") if feed else []
        numbered = enumerate((line.strip("\r ") for line in lines), count + 1)
        count += len(lines)
        if batch := {
            at: line for at, line in numbered if at > skipped and line and line[0] not in "#%"
        }:
            yield batch


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split() if separator is None else next(csv.reader([line], delimiter=separator))
    return [cell.strip() for cell in cells]


def _columns(
    cells: list[str], named: bool, clock: int | None, source: DataSource, kept: Reading, count: int
) -> list[int]:
    """Where the model's channels are in a row."""

    names = cells if named else [f"column {at + 1}" for at in range(len(cells))]
    chosen = source.channels or (kept.get("channels") if len(cells) != count else None)
    wanted = chosen and [name.strip() for name in chosen.split(",")]
    if named and not source.channels:
        wanted = kept.get("channels_found") or wanted
    if wanted:
        columns = find_channels(names, wanted, _SOURCE)
    else:
        label = find_name(names, [kept.get("label") or "label"])
        skip = [name.strip() for name in (source.skip or "").split(",")]
        unused = find_channels(names, skip, _SOURCE) if len(cells) > count and source.skip else []
        columns = [at for at in range(len(cells)) if at not in (clock, label, *unused)]
    if len(columns) != count:
        raise InputError(
            f"{_SOURCE} gives {len(columns)} channels, but the model expects {count}; start with a "
            "row of names, or choose columns with --channels"
        )
    return columns


def _check_rate(rate: float | None, fitted: float | None, tolerance: float = 0.02) -> None:
    if rate and fitted and abs(rate / fitted - 1) > tolerance:
        raise InputError(
            f"{_SOURCE} is sampled at {rate:.4g} Hz, but the model was fitted at {fitted:g} Hz; "
            f"send that rate, or fit with --rate {rate:.4g}"
        )


def _plain_numbers(lines: list[str], separator: str | None, columns: list[int]) -> Any:
    """(rows, columns), or None if a cell is anything but a plain number."""

    try:
        return np.loadtxt(lines, comments=None, delimiter=separator, usecols=columns, ndmin=2)
    except ValueError:
        return None


def _times(lines: Mapping[int, str], separator: str | None, clock: int) -> list[float]:
    times = _plain_numbers(list(lines.values()), separator, [clock])
    return [] if times is None else times[:, 0].tolist()


def _numbers(
    lines: Mapping[int, str],
    separator: str | None,
    decimal: str | None,
    columns: list[int],
    width: int,
) -> Iterator[Any]:
    """The rows as one chunk, or else singly, so that all before a bad one are answered."""

    texts, values = list(lines.values()), None
    if decimal != "," and all(len(text.split(separator)) == width for text in texts):
        values = _plain_numbers(texts, separator, columns)
    if values is not None and not np.isinf(values).any():
        yield values.T
        return
    for number, line in lines.items():
        cells = _cells(line, separator)
        if len(cells) < width or any(cells[width:]):
            raise _bad_line(number, f"expected {width} cells, got {len(cells)}")
        mark = decimal or ("," if separator != "," and "," in line else ".")
        row = [to_number(cells[column], mark) for column in columns]
        for value, column in zip(row, columns, strict=True):
            if value is None or abs(value) == np.inf:
                raise _bad_line(number, f"{cells[column][:40]!r} is not a number")
        yield np.array(row)[:, None]


def _bad_line(number: int, cause: str) -> InputError:
    return InputError(
        f"{_SOURCE}, line {number}: {cause}; leave a cell empty if its value is missing"
    )
