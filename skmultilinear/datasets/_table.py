"""Labels from a table, as spreadsheets save it."""

import codecs
import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from unicodedata import normalize

import webencodings

from skmultilinear.datasets._files import Labels, image_extensions

DELIMITERS = ",;\t|"
TARGET_NAMES = "person", "target", "name", "label", "subject", "identity"
WORKBOOKS = ".xlsx", ".xlsm", ".xls", ".ods", ".numbers"
N_TRIED = 200  # rows, from which the delimiter and the column of files are told
NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?")
NO_NUMBER = "", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"


class Row(NamedTuple):
    """The cells of a row that is not empty, and its line in the file."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Spreadsheets may leave out the empty cells at the end."""
        return self.cells[column] if column < len(self.cells) else ""


class Finder:
    """Finds the files that a cell may stand for, even if it was written on another computer."""

    def __init__(self, files: Iterable[Path], folder: Path, beside: Path) -> None:
        self.folder, self.beside = folder, beside
        self.by_tail = defaultdict[tuple[str, ...], list[Path]](list)
        for file in files:
            parts = _folded([folder.resolve().name, *file.relative_to(folder).parts])
            for start in range(len(parts)):
                self.by_tail[parts[start:]].append(file)

    def __call__(self, cell: str) -> list[Path]:
        path = PureWindowsPath(cell)  # which takes either slash
        parts = _folded(path.parts)
        if os.path.isfile(file := self.folder / path.as_posix()):
            return [file]
        if parts in self.by_tail:
            return self.by_tail[parts]
        if os.path.isfile(file := self.beside / path.as_posix()):
            return [file]
        # The start of a path may go as far as the folder: ann/1.png must not find bob/1.png.
        for tail in (parts[start:] for start in range(1, len(parts))):
            least = len(tail) - (not path.anchor)
            files = self.by_tail.get(tail, [])
            if found := [f for f in files if len(f.relative_to(self.folder).parts) <= least]:
                return found
        return []


def read_table(
    table: Path, folder: Path, files: Iterable[Path], target: str | None, encoding: str
) -> tuple[Labels, str]:
    """The labels of those files that the table names, and the name of the target's column."""
    find = Finder(files, folder, table.parent)
    rows, file_column = _split(_text(table, encoding), find, table)
    header, rows = _header(rows, file_column, find, target)
    columns = _columns(header, rows, file_column, table)
    target = _target(list(columns), target, table)
    columns = {
        name: i for name, i in columns.items() if name == target or any(row.cell(i) for row in rows)
    }
    texts: Labels = {}
    first_lines: dict[Path, tuple[int, Path]] = {}
    for row in rows:
        where = f"Line {row.line} of {table}"
        if header is not None and any(row.cells[len(header.cells) :]):
            raise ValueError(
                f"{where} has more cells than the header. Put names that hold the delimiter in "
                "quotes."
            )
        file = _one_file(row.cell(file_column), find, where)
        labels = {name: row.cell(column) or None for name, column in columns.items()}
        if not (name := labels[target]) or "\n" in name or "\r" in name:
            cause = "a line break or an open quote in its" if name else "no"
            raise ValueError(f"{where} has {cause} {target}. Mend it, or delete the row.")
        line, file = first_lines.setdefault(file.resolve(), (row.line, file))
        if texts.setdefault(file, labels) != labels:
            raise ValueError(f"{where} gives {file} other labels than line {line} does. Keep one.")
    for name in columns.keys() - {target}:
        _tidy_numbers(texts, name)
    return texts, target


def _text(table: Path, encoding: str) -> str:
    if table.suffix.lower() in WORKBOOKS:
        raise ValueError(f"{table} is a workbook. Save its sheet as CSV UTF-8, and give that.")
    try:  # a byte-order mark overrides the encoding
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
        return normalize("NFC", webencodings.decode(table.read_bytes(), codec, "strict")[0])
    except LookupError:
        raise ValueError(f"There is no encoding {encoding!r}. Try cp1252 or mac_roman.") from None
    except UnicodeError:
        raise ValueError(
            f"{table} is not in the encoding {encoding}, and does not say which it is in. Save it "
            "as CSV UTF-8, or give its encoding: Excel's plain CSV is cp1252 in western Europe and "
            "the Americas."
        ) from None


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield Row(line, cells)
        line = reader.line_num + 1


def _split(text: str, find: Finder, table: Path) -> tuple[list[Row], int]:
    """The rows, and the column of files, by the delimiter under which most cells name a file."""
    try:
        counts = Counter(
            (delimiter, column)
            for delimiter in DELIMITERS
            for row in islice(_rows(text, delimiter), N_TRIED)
            for column, cell in enumerate(row.cells)
            if len(row.cells) > 1 and find(cell)
        )
        if not counts:
            raise ValueError(
                f"No row of {table} has both a label and the name of a file below {find.folder}. "
                "Give the folder of the images, and write their names with the extension. The "
                f"table starts {text[:80]!r}."
            )
        [((delimiter, _), count)] = counts.most_common(1)
        rows = list(_rows(text, delimiter))
    except csv.Error as error:
        raise ValueError(f"{table} is no CSV table, or has an open quote ({error}).") from None
    ties = [own for (d, own), n in counts.items() if (d, n) == (delimiter, count)]
    for row in rows[:N_TRIED]:
        found = [set(find(row.cell(own))) for own in ties]
        if all(found) and not set.intersection(*found):
            raise ValueError(
                f"Line {row.line} of {table} names several files. Keep one column of them."
            )
    # Of a name and a path to the same file, the path says more.
    return rows, max(ties, key=lambda own: sum(len(row.cell(own)) for row in rows))


def _header(
    rows: list[Row], file_column: int, find: Finder, target: str | None
) -> tuple[Row | None, list[Row]]:
    """The header, if there is one, and the rows below it. Those above it are titles."""
    n_above = next(i for i, row in enumerate(rows) if find(row.cell(file_column)))
    wide = [row for row in rows[:n_above] if sum(map(bool, row.cells)) > 1]
    wide = [row for row in wide if not _looks_like_image(row.cell(file_column))]
    names = {target.casefold()} if target else set(TARGET_NAMES)
    named = [row for row in wide if names.intersection(_folded(row.cells))]
    if not (choices := named or wide):
        return None, [
            row for i, row in enumerate(rows) if i >= n_above or sum(map(bool, row.cells)) > 1
        ]
    header = choices[-1]
    return header, [row for row in rows if row.line > header.line and row.cells != header.cells]


def _columns(header: Row | None, rows: list[Row], file_column: int, table: Path) -> dict[str, int]:
    """The position of each column of labels, by name. Those without a name are left out."""
    if header is None:
        used = {i for row in rows for i, cell in enumerate(row.cells) if cell} - {file_column}
        if len(used) != 1:
            raise ValueError(
                f"{table} has no header. Add a first row that names the columns, such as "
                "file,person,view."
            )
        return {"person": used.pop()}
    named = [(name, i) for i, name in enumerate(header.cells) if name and i != file_column]
    if repeated := [
        name for name, count in Counter(name for name, _ in named).items() if count > 1
    ]:
        raise ValueError(
            f"{table} has several columns named {repeated[0]!r}. Rename or delete one."
        )
    return dict(named)


def _target(names: list[str], target: str | None, table: Path) -> str:
    if target in names:
        return str(target)
    for wanted in [[target.casefold()]] if target else [TARGET_NAMES[:1], TARGET_NAMES]:
        if len(found := [name for name in names if name.casefold() in wanted]) == 1:
            return found[0]
    if len(names) == 1 and not target:
        return names[0]
    cause = f"has no column {target!r}" if target else "does not show which column names the people"
    raise ValueError(f"{table} {cause}. Choose the target from {names}.")


def _one_file(cell: str, find: Finder, where: str) -> Path:
    if len(files := find(cell)) > 1:
        raise ValueError(
            f"{where} names {cell}, which could be {files[0]} or {files[1]}. Write its folder too."
        )
    if not files:
        cause = f"names {cell}, which is not below {find.folder}" if cell else "names no file"
        raise ValueError(f"{where} {cause}. Mend it, or delete the row.")
    return files[0]


def _tidy_numbers(texts: Labels, name: str) -> None:
    """In a column of numbers, a comma is a decimal one, and NA is a gap."""
    cells = {
        file: (labels[name] or "").replace("\N{MINUS SIGN}", "-") for file, labels in texts.items()
    }
    given = {file: cell for file, cell in cells.items() if cell.casefold() not in NO_NUMBER}
    if given and all(map(NUMBER.fullmatch, given.values())):
        for file, labels in texts.items():
            labels[name] = given[file].replace(",", ".") if file in given else None


def _looks_like_image(cell: str) -> bool:
    return PureWindowsPath(cell).suffix.lower() in image_extensions()


def _folded(parts: Sequence[str]) -> tuple[str, ...]:
    """Windows and macOS ignore case, and macOS stores accents apart from their letters."""
    return tuple(normalize("NFC", part).casefold() for part in parts)
