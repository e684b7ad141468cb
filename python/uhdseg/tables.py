"""CSV files as people and spreadsheets save them, and cells that a spreadsheet will not run."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from uhdseg.errors import InputError

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 50
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED = {
    decimal: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{group}' \u00a0\u202f]\d{{3}})+(\{decimal}\d+)?")
    for decimal, group in (".,", ",.")
}
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+")


def safe_cell(text: str) -> str:
    """Text that a spreadsheet shows instead of running as a formula. `plain_cell` undoes it."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA_STARTS) else text


def plain_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def column_key(heading: str) -> str:
    """A heading without its letter case, and with underscores between its words."""
    return re.sub(r"[\s_-]+", "_", heading.strip().casefold())


@dataclass(frozen=True, slots=True)
class Table:
    """`columns` maps the `column_key` of each heading to the heading as written, in the file's order."""

    path: Path
    columns: Mapping[str, str]
    rows: list[Row]
    separator: str
    has_decimal_commas: bool


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Row:
    """One line of a table. Columns are named by their `column_key`."""

    table: Table
    line: int
    cells: Mapping[str, str]

    def text(self, column: str) -> str:
        """The cell without surrounding spaces; empty if it or its column is missing."""
        return self.cells.get(column, "")

    def number(self, column: str, complaint: str = "is not a number. Write one such as 12.5") -> float:
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        values = {mark: value for mark in ".," if (value := _parse_number(text, mark)) is not None}
        if len(set(values.values())) > 1:
            # Three digits after a single mark: a fraction or a thousand, by the file's habit.
            if "." in text and not self.table.has_decimal_commas:
                return values["."]
            if "," in text and self.table.separator == ";":
                return values[","]
            raise self.error(column, f"could mean {values['.']:g} or {values[',']:g}. Write it as one of those")
        if not values:
            raise self.error(column, complaint)
        return values.popitem()[1]

    def integer(self, column: str, complaint: str = "is not a whole number. Write one such as 1200") -> int:
        value = self.number(column, complaint)
        if not value.is_integer():
            raise self.error(column, complaint)
        return int(value)

    def error(self, column: str, complaint: str) -> InputError:
        """An error that names the file, the line and the value, then goes on with `complaint`."""
        heading = self.table.columns.get(column, column)
        return InputError(f"{self.table.path}, line {self.line}: {heading} {self.text(column)!r} {complaint}.")


def _parse_number(text: str, decimal: str) -> float | None:
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    return float(text) if _NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def read_table(path: Path, required: Sequence[str] = (), *, aliases: Mapping[str, str] | None = None) -> Table:
    """Read a table whose header holds the `required` columns. `aliases` maps other column keys to those wanted.

    Empty rows and anything above the header are passed over. Without required columns, the header is the first
    of the widest rows.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
        return _parse(path, text, required, aliases or {})
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the name.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV file: {error}. Check its quotation marks.") from None


def _filled_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [plain_cell(cell.strip()) for cell in row]):
            yield reader.line_num, cells


def _parse(path: Path, text: str, required: Sequence[str], aliases: Mapping[str, str]) -> Table:
    def keys_of(cells: list[str]) -> list[str]:
        return [aliases.get(key, key) for key in map(column_key, cells)]

    candidates = [
        (separator, line, cells)
        for separator in _SEPARATORS
        for line, cells in islice(_filled_rows(text, separator), _ROWS_SEARCHED_FOR_HEADER)
        if {*required} <= {*keys_of(cells)} and not all(_parse_number(cell, ".") is not None for cell in cells)
    ]
    if not candidates:
        wanted = f" with the columns {', '.join(required)}" if required else ""
        raise InputError(f"{path} has no header row{wanted}. Add one above the values.")

    def merit(candidate: tuple[str, int, list[str]]) -> tuple[int, ...]:
        separator, line, cells = candidate
        # A row of values split at its decimal commas is wide, but its pieces start with digits.
        words = sum(cell[:1].isalpha() for cell in cells) + (not cells[0] and all(cells[1:]))
        rows = islice(_filled_rows(text, separator), _ROWS_SEARCHED_FOR_HEADER)
        return (-line, words) if required else (words, sum(len(row) == len(cells) for _, row in rows), -line)

    separator, header_line, header = max(candidates, key=merit)
    keys = keys_of(header)
    if repeated := [heading for heading, key in zip(header, keys, strict=True) if key and keys.count(key) > 1]:
        raise InputError(f"{path}, line {header_line}: the columns {repeated} mean the same. Keep one of each.")

    body = [row for row in _filled_rows(text, separator) if row[0] > header_line and row[1] != header]
    commas = any(_DECIMAL_COMMA.fullmatch(cell) for _, cells in body for cell in cells)
    table = Table(path, {key: heading for key, heading in zip(keys, header, strict=True) if key}, [], separator, commas)
    for line, cells in body:
        if any(cells[len(keys) :]):
            raise InputError(
                f"{path}, line {line} has {len(cells)} values but the header has {len(keys)}. "
                f"Put quotation marks around any value that holds {separator!r}."
            )
        table.rows.append(Row(table, line, {key: cell for key, cell in zip(keys, cells, strict=False) if key}))
    return table
