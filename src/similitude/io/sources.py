"""Opening a file of any format: to grids of cells or, where the format holds a table outright, to that table."""

import csv
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from similitude.data import limits
from similitude.data.labels import listed, text, texts
from similitude.errors import DataError
from similitude.io.delimited import delimited_grid
from similitude.io.grid import HEAD, Grid
from similitude.io.programs import recognise

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Name the file in every error, and turn the libraries' complaints about it into ours."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{source}: {error}") from None
    except UnicodeError as error:
        raise DataError(
            f"{source}: The text is not in {getattr(error, 'encoding', 'that encoding')}. Give encoding=, such as "
            "cp1252 (Excel on Windows) or utf-16 (Excel's Unicode text, Praat), or save the file as UTF-8."
        ) from None
    except OSError as error:
        raise DataError(f"{source}: {error.strerror or error}.") from None
    except csv.Error as error:
        raise DataError(f"{source}: A quote is not closed, or the separator= is wrong ({error}).") from None


@contextmanager
def _unpacking(what: str) -> Iterator[None]:
    """Libraries for binary formats fail on a damaged file in ways of their own, Rust's panics among them."""
    try:
        yield
    except (DataError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise DataError(f"This cannot be opened as {what} ({error}). Save it again, or as CSV.") from None


def open_file(path: Path, kind: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen parts of a file by name ("" if it has none), each a `Grid`, an array or a DataFrame.

    The sheets that `ignore` names are None.
    """
    suffix = path.suffix.lower()
    if path.is_dir():
        raise DataError("This is a folder. Give a file, or a list of files.")
    if not path.stat().st_size:
        raise DataError("The file is empty." if path.is_file() else "This is not an ordinary file. Save it as one.")
    if suffix in _WORKBOOKS:
        return _workbook(path, options)
    if suffix == ".mat":
        return _matlab(path, options)
    if "sheet" in options:
        raise DataError("sheet= is for workbooks and .mat files.")
    if suffix == ".npy":
        with _unpacking("a NumPy array of numbers"):
            return _layers("", np.load(path, mmap_mode="r"), None, axis=0)
    return {"": _text(path, kind, options)}


def _text(path: Path, kind: str, options: Mapping[str, Any]) -> Grid | pd.DataFrame:
    encoding = options.get("encoding", "utf-8")
    encoding = "utf-8-sig" if re.fullmatch(r"utf[-_]?8", encoding.lower()) else encoding
    try:
        with path.open(encoding=encoding) as file:
            lines = list(islice(file, HEAD))
    except LookupError:
        raise DataError(f"There is no encoding {encoding!r}. Give encoding= as cp1252, utf-16 or the like.") from None
    if lines and lines[0].count("\0") > len(lines[0]) // 4:
        raise DataError("This is not plain text. If it is UTF-16, give encoding='utf-16-le'; if not, save it as CSV.")
    parser = None if "area" in options else recognise(path, lines, kind)
    if parser:
        return parser(path.read_text(encoding=encoding))
    return delimited_grid(path, encoding, [line.replace("\0", "") for line in lines], options.get("separator"))


def _chosen(names: Sequence[str], options: Mapping[str, Any], what: str) -> list[str]:
    """The parts that `sheet` names or numbers; all of them if there is one, or if `stack_by` says what they are."""
    if not names:
        raise DataError(f"There is no {what} with a table in it.")
    if "sheet" not in options:
        if len(names) > 1 and "stack_by" not in options:
            raise DataError(
                f"There are {len(names)} {what}s: {listed(names, 20)}. Choose with sheet=, "
                "or read them all as subjects or conditions with stack_by="
                + (" (ignore= leaves sheets out)." if what == "sheet" else ".")
            )
        return list(names)
    known = {str(number): name for number, name in enumerate(names, start=1)} | {text(name): name for name in names}
    wanted = texts(options["sheet"])
    if not wanted or set(wanted) - set(known):
        unknown = listed(name for name in wanted if name not in known)
        raise DataError(f"There is no {what} {unknown}. Give sheet= as one of {listed(names, 20)}, or count from 1.")
    return [known[name] for name in wanted]


def _workbook(path: Path, options: Mapping[str, Any]) -> dict[str, Grid | None]:
    with _unpacking("a workbook"), path.open("rb") as file, pd.ExcelFile(file, engine="calamine") as book:
        names = [str(name) for name in book.sheet_names]
        wanted = _chosen(names, options, "sheet") if "sheet" in options else names
        ignored = [text(name) for name in names if text(name) in options.get("ignore", ())]
        wanted = [name for name in wanted if text(name) not in ignored]
        if not wanted:
            raise DataError("There is no sheet left to read. Correct ignore=.")
        frames = pd.read_excel(book, wanted, header=None, dtype=object, na_filter=False)
        sheets = {name: frames[name].to_numpy(dtype=object, copy=True) for name in wanted}
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            _restore_errors(path, sheets)
    prose = []
    if "sheet" not in options:
        used = [name for name in wanted if sheets[name].size]
        tables = [name for name in used if ((sheets[name] != "").sum(axis=1) > 1).sum() > 1] or used
        prose = [name for name in used if name not in tables]
        wanted = _chosen(tables, options, "sheet")
    notes = (f"Set aside sheets with no table: {listed(prose)}.",) if prose else ()

    def grid(sheet: np.ndarray) -> Grid:
        return Grid(lambda: ([text(cell).replace("\0", "") for cell in row] for row in sheet), notes=notes)

    return {name if len(names) > 1 else "": grid(sheets[name]) for name in wanted} | dict.fromkeys(ignored)


def _restore_errors(path: Path, sheets: dict[str, np.ndarray]) -> None:
    """Calamine reads #DIV/0! as a blank, which would count as 0. The slower openpyxl tells them apart."""
    with zipfile.ZipFile(path) as archive:
        if not any(b' t="e"' in archive.read(part) for part in archive.namelist() if "worksheets/" in part):
            return
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        for name, sheet in sheets.items():
            rows = book[name].iter_rows(max_row=len(sheet), max_col=sheet.shape[1]) if sheet.size else ()
            for cell in chain.from_iterable(rows):
                if cell.data_type == "e":
                    sheet[cell.row - 1, cell.column - 1] = cell.value


def _matlab(path: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    with _unpacking("a MATLAB file (version 7.3 needs saving again with -v7)"):
        contents = whosmat(path)
        worded = [name for name, _, kind in contents if kind in ("cell", "char")]
        tables = {
            name: shape
            for name, shape, kind in contents
            if re.fullmatch(r"double|single|u?int\d+|logical|sparse", kind) and max(shape) > 1
        }
        # A vector is a condensed table only if the user asks for it or there is nothing else.
        matrices = [name for name, shape in tables.items() if min(shape[:2]) > 1 or "sheet" in options]
        chosen = _chosen(matrices or list(tables), options, "variable")
        for name, shape, kind in contents:
            if name in chosen and kind != "sparse":
                limits.require_at_most(int(np.prod(shape, dtype=float)), limits.DENSE_CELLS, "cells")
        variables = loadmat(path, variable_names=chosen + worded, squeeze_me=True, spmatrix=False)
        lists = [texts(variables[name]) for name in worded if np.ndim(variables[name]) == 1]
        parts: dict[str, Any] = {}
        for name in chosen:
            fitting = {labels for labels in lists if len(labels) == tables[name][0]}
            parts |= _layers(name, variables[name], fitting.pop() if len(fitting) == 1 else None, axis=2)
        return parts


def _layers(name: str, array: Any, labels: Sequence[str] | None, axis: int) -> dict[str, Any]:
    """An array as one table or, if it has three axes, as a table for each layer. `axis` is for a cube."""
    if array.ndim == 3:
        odd = [index for index, size in enumerate(array.shape) if array.shape.count(size) == 1]
        layers = np.moveaxis(array, odd[0] if len(odd) == 1 else axis, 0)
        limits.require_at_most(array.size, limits.DENSE_CELLS, "cells")
        named = [_layers(f"{name} {number}".strip(), layer, labels, axis) for number, layer in enumerate(layers, 1)]
        return {key: table for part in named for key, table in part.items()}
    if labels and isinstance(array, np.ndarray) and array.ndim == 2 and len(labels) == len(array):
        return {name: pd.DataFrame(array, index=list(labels))}
    return {name: array}
