"""Writing users' text so that it stays text, on a terminal and in a spreadsheet."""

import csv
import re
import sys
from collections.abc import Sequence
from io import StringIO
from itertools import zip_longest
from numbers import Real
from typing import Any
from unicodedata import category, east_asian_width

import pandas as pd
from tqdm import tqdm

# Where a cell may start a formula. In many countries, spreadsheets end a cell at a semicolon.
FORMULA = re.compile(
    r"^(?=[\t\r\n])|(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])"
)
UNPRINTABLE = "Cc", "Cs", "Zl", "Zp"  # controls, bytes that were no text, and line breaks


def shown(value: Any) -> str:
    """A value on one line, with nothing that a terminal would obey."""
    text = _text(value)
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if category(c) in UNPRINTABLE else c for c in text)


def counted(count: int, one: str, many: str = "") -> str:
    """Such as "1 image" or "20 people"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def report(level: str, message: object) -> None:
    """One line on the error stream, clear of any progress bar."""
    if isinstance(message, OSError) and message.strerror:
        message = ": ".join(map(str, filter(None, [message.filename, message.strerror])))
    text = re.sub(r"\s*\n\s*", " ", str(message) or type(message).__name__)
    tqdm.write(f"{level}: {shown(text)}", file=sys.stderr)


class TablePrinter:
    """Prints rows as they come, in columns that widen as they must."""

    def __init__(self) -> None:
        self._widths: list[int] = []

    def __call__(self, rows: Sequence[Sequence[Any]]) -> None:
        cells = [list(map(shown, row)) for row in rows]
        widths = (max(map(_width, column)) for column in zip(*cells, strict=True))
        self._widths = list(map(max, zip_longest(self._widths, widths, fillvalue=0)))
        tqdm.write("\n".join("  ".join(map(_padded, row, self._widths)).rstrip() for row in cells))


def print_csv(rows: Sequence[Sequence[Any]]) -> None:
    """An apostrophe goes before any text that a spreadsheet would take for a formula."""
    for row in rows:
        cells = (
            _text(own) if isinstance(own, Real) else FORMULA.sub("'", _text(own)) for own in row
        )
        csv.writer(line := StringIO()).writerow(cells)  # whose default line end quotes both breaks
        tqdm.write(line.getvalue().removesuffix("\r\n"))


def _width(text: str) -> int:
    """East Asian letters take two columns."""
    return len(text) + sum(east_asian_width(c) in "WF" for c in text if not text.isascii())


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _text(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else str(value)
