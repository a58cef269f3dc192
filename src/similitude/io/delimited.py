"""Delimited text as a grid."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from similitude.errors import DataError
from similitude.io.bulk import read_columns
from similitude.io.formulas import unguarded
from similitude.io.grid import HEAD, Grid
from similitude.io.numbers import TEXT, parse

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_WIDTH = 400


def delimited_grid(path: Path, encoding: str, lines: list[str], separator: str | None) -> Grid:
    """The grid of a text file whose first lines are `lines`."""
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', lines[0]) if lines else None
    if separator is None:
        separator = declared[1] if declared else _detect(lines)
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n\0':
        raise DataError(f"separator= must be one plain character, 'tab' or 'space', not {separator!r}.")
    # NumPy prints an array, and Python a list of lists, in brackets.
    bracketed = any(re.match(r"\s*(array\()?\[\[[\s\d.-]", line) for line in lines)
    return Grid(
        partial(_records, path, encoding, separator, bracketed),
        spaced=separator == " ",
        bulk=partial(_bulk, path, encoding, separator),
        top=1 if declared else 0,
    )


def _detect(lines: list[str]) -> str:
    """CleverCSV's choice of separator, unless that leaves numbers with only spaces between them."""
    lines = [line[:_SAMPLE_WIDTH].rstrip("\r\n") for line in lines[:HEAD] if line.strip()]
    lines = [line for line in lines if not re.match(r"(#|%|//) ", line)]
    present = [mark for mark in _SEPARATORS if sum(mark in line for line in lines) >= min(2, len(lines))]
    sample = [line for line in lines if any(mark in line for mark in present)][-40:]
    if not sample:
        return " "
    if len(present) > 1:
        # Where commas stand only inside numbers, and another separator is on every line, they are decimal marks.
        lower = sample[len(sample) // 2 :]
        others = [mark for mark in present if mark != "," and all(mark in line for line in lower)]
        if others and not any(re.search(r",\d+,|\D,[^ ]|\d,\D", line) for line in lower):
            present = others
    separator = present[0]
    if len(present) > 1:
        from clevercsv import Detector  # slow to import, and most files leave it no choice

        dialect = Detector().detect("\n".join(sample), delimiters=present)
        separator = dialect.delimiter if dialect and dialect.delimiter else separator
    split = unsplit = 0
    for line in lines:
        cells = [cell.split() for cell in next(_reader([line], separator))]
        runs = [words for words in cells if len(words) > 1 and all(_is_entry(word) for word in words[-2:])]
        runs = [words for words in runs if separator == "\t" or parse(" ".join(words), ",")[0] == TEXT]
        if separator == "\t" and any(all(map(_is_entry, words)) for words in runs):
            return " "
        unsplit += bool(runs)
        split += len(cells) > 1 and (not runs or sum(len(words) == 1 for words in cells) > len(runs) + 1)
    return " " if unsplit > split else separator


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _is_entry(word: str) -> bool:
    return word not in "-–—?." and parse(word, ",")[0] != TEXT


def _records(path: Path, encoding: str, separator: str, bracketed: bool) -> Iterator[list[str]]:
    with path.open(encoding=encoding) as file:
        lines: Iterator[str] = (line.replace("\0", "") for line in file)
        if bracketed:
            lines = (re.sub(r"array\(|[\[\])]", " ", line) for line in lines)
        if separator != " ":
            for cells in _reader(lines, separator):
                yield list(map(unguarded, cells)) if "'" in "".join(cells) else cells
            return
        for line in lines:
            cells = next(_reader([line.replace("\t", " ").strip()], " "), [])
            # The indent tells a header that has no corner cell.
            yield [line[: len(line) - len(line.lstrip())] + cell for cell in cells[:1]] + cells[1:]


def _bulk(
    path: Path,
    encoding: str,
    separator: str,
    skip: int,
    count: int | None,
    width: int,
    wanted: Mapping[int, str | None],
) -> pd.DataFrame:
    with path.open(encoding=encoding) as file:
        # The rows above are counted as they were when the header was found; pandas' `skiprows` counts otherwise.
        deque(islice(file if separator == " " else _reader(file, separator), skip), maxlen=0)
        return read_columns(file, separator, skip, count, width, wanted)
