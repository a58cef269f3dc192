"""Result tables as CSV, xlsx, LaTeX or Markdown."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.data.display import printable
from similitude.data.formatting import format_column
from similitude.data.labels import listed
from similitude.errors import DataError
from similitude.io.atomic import PathName, replacing, require_writable
from similitude.io.formulas import guarded

SUFFIXES = (".csv", ".tsv", ".xlsx", ".tex", ".md")

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_NAME = 1_048_576, 16_384, 31
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "−": "$-$"}
_LATEX |= {letter: "\\" + letter for letter in "&%$#_{}"}
# Signs that this package's own notes and headings use.
_LATEX |= {"≥": r"$\geq$", "≤": r"$\leq$", "→": r"$\to$", "²": "$^2$", "χ": r"$\chi$", "∞": r"$\infty$"}
_NOT_IN_PDFLATEX = re.compile("[^\0-\x7fÀ-ÏÑ-Ýß-ïñ-ýÿ‘’“”–—…±]")
_LONGEST_LINE = 50


def write(tables: pd.DataFrame | pd.Series | Mapping[str, pd.DataFrame], path: PathName) -> None:
    """Write a table of results, or several by name, as .csv, .tsv, .xlsx, .tex or .md.

    CSV and xlsx keep every digit; further tables go to further sheets, or to `<stem>-<name>.csv`. LaTeX and Markdown
    round as the terminal does, and put a table's `attrs["notes"]` under it.
    """
    named = tables if isinstance(tables, Mapping) else {"table": tables}
    for table in named.values():
        if not isinstance(table, pd.DataFrame | pd.Series):
            raise DataError(
                f"`write` takes a DataFrame or a dict of them, not {type(table).__name__}. "
                "Data, fits and comparisons have their own .write(path)."
            )
    write_tables({str(name): t.to_frame() if isinstance(t, pd.Series) else t for name, t in named.items()}, path)


def write_tables(
    tables: Mapping[str, pd.DataFrame],
    path: PathName,
    *,
    only: str | None = None,
    protect: Iterable[PathName | None] = (),
) -> list[Path]:
    """Write tables in the format of the path's suffix, and return the files written.

    A workbook has a sheet for each table, and LaTeX and Markdown a table after a table. CSV holds one table, so the
    first goes to `path` and each further one to a file beside it, `<stem>-<name>.csv`. CSV and xlsx keep every digit.
    """
    path, protect = Path(path), list(protect)
    suffix = require_suffix(path, SUFFIXES)
    if not tables:
        raise DataError(f"There are no tables to write to {path}.")
    if only is not None:
        if only not in tables:
            raise DataError(f"There is no table {only!r}. Give table= as one of {listed(tables, 20)}.")
        tables = {only: tables[only]}
    if suffix in (".tex", ".md"):
        render = _latex if suffix == ".tex" else _markdown
        parts = [render(name if len(tables) > 1 else None, table) for name, table in tables.items()]
        with replacing(path, protect=protect) as temporary:
            temporary.write_text("\n".join(parts), encoding="utf-8")
        return [path]
    if suffix == ".xlsx":
        write_rows({name: table_rows(table) for name, table in tables.items()}, path, protect=protect)
        return [path]
    endings = _unique([re.sub(r"\W+", "-", name).strip("-")[:60] for name in tables], 80)
    paths = [path, *(path.with_stem(f"{path.stem}-{ending}") for ending in endings[1:])]
    for each in paths:
        require_writable(each, protect=protect)
    for each, (name, table) in zip(paths, tables.items(), strict=True):
        write_rows({name: table_rows(table)}, each, protect=protect)
    return paths


def require_suffix(path: PathName, allowed: Sequence[str] = SUFFIXES) -> str:
    """The path's suffix, refusing one that names no format."""
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise DataError(f"Cannot tell the format of {path}. End its name with one of {', '.join(allowed)}.")
    return suffix


def _plain(value: Any) -> Any:
    """A cell as None, a bool, a number or text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        return ", ".join(map(str, value))
    if value is None or value is pd.NA:
        return None
    return value if isinstance(value, int) else str(value)


def table_rows(table: pd.DataFrame) -> Iterator[list[Any]]:
    """The header and the rows, with the index unless it merely counts them."""
    indexed = not isinstance(table.index, pd.RangeIndex) or table.index.name is not None
    corner = [_plain(name) or "" for name in table.index.names] if indexed else []
    yield corner + [_plain(name) for name in table.columns]
    for index, values in zip(table.index, table.to_numpy(dtype=object), strict=True):
        labels = index if isinstance(table.index, pd.MultiIndex) else [index]
        yield list(map(_plain, [*labels, *values] if indexed else values))


def write_rows(
    sheets: Mapping[str, Iterable[Sequence[Any]]], path: PathName, *, protect: Iterable[PathName | None] = ()
) -> None:
    """Write rows of plain cells as a workbook or, from one sheet, as delimited text."""
    with replacing(path, protect=protect) as temporary:
        if temporary.suffix == ".xlsx":
            _write_workbook(sheets, temporary)
            return
        (rows,) = sheets.values()
        with temporary.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t" if temporary.suffix == ".tsv" else ",")
            writer.writerows([guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def _unique(names: Iterable[str], longest: int) -> list[str]:
    """Names cut to a length, and numbered where they would clash in any letter case."""
    found: dict[str, str] = {}
    for name in names:
        candidate, number = name[:longest] or "table", 1
        while candidate.casefold() in found:
            number += 1
            candidate = f"{name[: longest - 1 - len(str(number))]}-{number}"
        found[candidate.casefold()] = candidate
    return list(found.values())


def _write_workbook(sheets: Mapping[str, Iterable[Sequence[Any]]], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    def stored(sheet: Any, value: Any) -> Any:
        if not (isinstance(value, str) or (isinstance(value, float) and math.isinf(value))):
            return value
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(lambda match: printable(match[0]), str(value)))
        # Otherwise "=1+1" would be stored as a formula, and "01" would turn into 1 when edited.
        cell.data_type, cell.number_format = "s", "@"
        return cell

    titles = _unique((re.sub(r"[\\/*?:\[\]']", "_", printable(name)) for name in sheets), _SHEET_NAME)
    tables = {title: list(islice(rows, _SHEET_ROWS + 1)) for title, rows in zip(titles, sheets.values(), strict=True)}
    for title, rows in tables.items():
        if len(rows) > _SHEET_ROWS or any(len(row) > _SHEET_COLUMNS for row in rows):
            raise DataError(f"The table {title!r} is too large for a workbook. Write it as .csv.")
    book = Workbook(write_only=True)
    for title, rows in tables.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        for row in rows:
            sheet.append([stored(sheet, value) for value in row])
    book.save(path)


def _shown(table: pd.DataFrame) -> tuple[list[list[Any]], list[bool]]:
    """The rows with their numbers rounded for print, and which columns are numbers."""
    header, *rows = table_rows(table)
    numeric = []
    for column in range(len(header)):
        values = [row[column] for row in rows if row[column] is not None]
        numeric.append(bool(values) and all(type(value) in (int, float) for value in values))
        cells = pd.Series([row[column] for row in rows], dtype=object, name=header[column])
        if numeric[-1] and any(type(value) is float for value in values):
            cells = cells.astype(float)
        for row, cell in zip(rows, format_column(cells), strict=True):
            row[column] = cell
    return [["" if cell is None else printable(str(cell)) for cell in row] for row in [header, *rows]], numeric


def _notes(table: pd.DataFrame) -> list[str]:
    return [printable(f"Note: {note}") for note in table.attrs.get("notes", ())]


def _latex(name: str | None, table: pd.DataFrame) -> str:
    def escaped(cell: str, number: bool) -> str:
        if number and cell:
            return "$" + re.sub(r"e\+?(-?)0?(\d+)", r" \\times 10^{\1\2}", cell).replace("∞", r"\infty") + "$"
        return re.sub("-(?=-)", "-{}", cell.translate(str.maketrans(_LATEX)))

    (header, *rows), numeric = _shown(table)
    lines = [r"% Needs \usepackage{booktabs}." + (f" Table: {printable(name)}" if name else "")]
    long = [any(len(row[column]) > _LONGEST_LINE for row in rows) for column in range(len(header))]
    paragraph = f"p{{{0.45 / max(sum(long), 1):.2f}\\linewidth}}"
    columns = ("r" if number else paragraph if wraps else "l" for number, wraps in zip(numeric, long, strict=True))
    lines += [r"\begin{tabular}{" + "".join(columns) + "}", r"\toprule"]
    lines += [" & ".join(escaped(cell, False) for cell in header) + r" \\", r"\midrule"]
    lines += [" & ".join(map(escaped, row, numeric)) + r" \\" for row in rows]
    lines += [r"\bottomrule", r"\end{tabular}"]
    lines += [r"\par{\footnotesize " + escaped(note, False) + r"\par}" for note in _notes(table)]
    if foreign := "".join(dict.fromkeys(_NOT_IN_PDFLATEX.findall("".join(lines)))):
        lines.insert(1, f"% For {' '.join(foreign[:20])}, use LuaLaTeX or XeLaTeX and a font that has them, as with")
        lines.insert(2, r"% \usepackage{fontspec}\setmainfont{DejaVu Serif}")
    return "\n".join([*lines, ""])


def _markdown(name: str | None, table: pd.DataFrame) -> str:
    def escaped(cell: str) -> str:
        # Character references are the one escape that every dialect honours. An underscore inside a word is safe.
        return re.sub(r"[\\`*\[\]<>&|$~]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", cell)

    rows, numeric = _shown(table)
    rows = [[escaped(cell) for cell in row] for row in rows]
    widths = [max(3, *(len(row[column]) for row in rows)) for column in range(len(numeric))]
    rows.insert(
        1, ["-" * (width - 1) + (":" if number else "-") for width, number in zip(widths, numeric, strict=True)]
    )
    padded = [[c.rjust(w) if n else c.ljust(w) for c, w, n in zip(row, widths, numeric, strict=True)] for row in rows]
    notes = [line for note in _notes(table) for line in ("", escaped(note))]
    heading = [f"## {escaped(printable(name))}", ""] if name else []
    return "\n".join([*heading, *("| " + " | ".join(row) + " |" for row in padded), *notes, ""])
