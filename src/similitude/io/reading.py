"""Reading files as data: open each, see how its table is laid out, and build the data from it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from similitude.data import limits
from similitude.data.groups import require_one_meaning, union
from similitude.data.labels import counted, listed, text, texts
from similitude.errors import DataError
from similitude.io.atomic import remember_input
from similitude.io.block import Block
from similitude.io.captions import orientation
from similitude.io.grid import HEAD, Grid, Row, aside
from similitude.io.layouts import find_layout, grouping_columns, long_advice
from similitude.io.long import read_long
from similitude.io.matrix import find_matrix, matrix_rows
from similitude.io.numbers import GAP, parse, require_plain_counts
from similitude.io.options import Ignored, checked
from similitude.io.records import find_records
from similitude.io.sources import blaming, open_file

# Options that would silently do nothing in a layout.
_UNUSED = {
    "long": ("rows", "trials", "row_labels", "diagonal"),
    "matrix": ("_column",),
    "sortings": ("_column", "diagonal", "missing"),
    "array": ("_column", "area", "ignore", "header", "row_labels", "diagonal", "separator", "decimal"),
}


def read(cls: Any, path: Any, **options: Any) -> Any:
    """One file, a list of files or a dict of files by name, as data of the class `cls`."""
    if not hasattr(cls, "kind"):
        raise DataError("Say which kind the data are: read them as Dissimilarities or as Similarities.")
    options = checked(options, cls.kind)
    ignore = options["ignore"] = Ignored(texts(options.get("ignore", ())))
    files = _named(path)
    tables = {}
    for name, file in files.items():
        parts = _read_file(cls, file, options, several=len(files) > 1)
        for part, data in parts.items():
            tables[name if len(parts) == 1 else part if len(files) == 1 else f"{name}/{part}"] = data
    first, *others = files.values()
    source = f"{first} and {counted(len(others), 'more file')}" if others else str(first)
    several = len(tables) > 1 or isinstance(path, Mapping)
    # What is not met inside the files may be one of them.
    left_out = [name for name, data in tables.items() if data is None or (name in ignore.unmet and name in ignore)]
    tables = {name: data for name, data in tables.items() if name not in left_out}
    with blaming(source):
        if ignore.unmet:
            raise DataError(
                f"There is no row or column {listed(ignore.unmet)}, nor such a sheet, subject or condition. "
                "Correct ignore=. To keep only some classes or objects, give labels=."
            )
        if not tables:
            raise DataError("There is nothing left to read. Correct ignore=.")
        data = next(iter(tables.values()))
        if cls.kind == "features":
            if len(tables) > 1:
                raise DataError("Feature tables are read one at a time. Give one file, and choose with sheet=.")
            return data.named(file.stem).originating(source)
        if several:
            data = cls.stack(tables, by=_stacking(tables, options, named=isinstance(path, Mapping)))
    return data.originating(source, *_as_asked(left_out))


def _stacking(tables: Mapping[str, Any], options: Mapping[str, Any], *, named: bool) -> str | None:
    """What each of several tables is. One person's sessions must not become several subjects unasked."""
    if "stack_by" in options:
        return None if options["stack_by"] == "none" else options["stack_by"]
    if options.get("subject_column", "none").lower() not in ("none", ""):
        return None
    times = Counter(subject for table in tables.values() for subject in table.subjects)
    shared = [subject for subject in times if times[subject] > 1]
    if shared and not named and options.get("layout") != "sortings":
        raise DataError(
            f"The same subjects occur in more than one table: {listed(shared, 4)}. If each name is one person, give "
            "stack_by='none' to join their tables. If every table has people of its own, give stack_by='subject'."
        )
    return "subject"


def _read_file(cls: Any, file: Path, options: Mapping[str, Any], *, several: bool) -> dict[str, Any]:
    """The data in each chosen part of a file, or None where `ignore=` leaves nothing."""
    with blaming(str(file)):
        opened = open_file(file.expanduser(), cls.kind, options)
    remember_input(file.expanduser())
    parts = {part: table for part, table in opened.items() if table is not None}
    # What names no sheet is for the rows and columns.
    given = options["ignore"]
    ignore = tuple(name for name in given.names if name in parts or name not in opened)
    options = {name: value for name, value in options.items() if name != "ignore"}
    options |= {"ignore": replace(given, names=ignore)} if ignore else {}
    for part, table in parts.items():
        with blaming(f"{file}, {part!r}" if part else str(file)):
            try:
                data = _build(cls, table, options, several=several or len(parts) > 1)
            except DataError as error:
                if len(parts) > 1 and isinstance(table, Grid):
                    raise DataError(f"{error} To leave this sheet out, give ignore={part!r}.") from None
                raise
        notes = table.notes if isinstance(table, Grid) else ()
        notes += (f"Read from {part!r}.",) if part and len(parts) == 1 else ()
        parts[part] = None if data is None else data.noting(*notes)
    return parts


def _named(path: Any) -> dict[str, Path]:
    """Files by the name that each gets as a subject or condition: its stem, with as much of its path as it needs."""
    several = isinstance(path, Iterable) and not isinstance(path, str | bytes) and not hasattr(path, "read")
    given = list(path.values() if isinstance(path, Mapping) else path) if several else [path]
    if not given or not all(isinstance(file, str | PathLike) and "\0" not in str(file) for file in given):
        raise DataError("Give the path of a file, a list of paths, or a dict of paths by name.")
    files = [Path(file) for file in given]
    if len({file.resolve() for file in files}) < len(files):
        raise DataError(f"A file is given twice among {listed(files)}. Give each once.")
    if isinstance(path, Mapping):
        return dict(zip(map(str, path), files, strict=True))
    choices = [[file.stem for file in files], [file.resolve().parent.name for file in files], list(map(str, files))]
    return dict(zip(next(names for names in choices if len(set(names)) == len(files)), files, strict=True))


def _require_used(options: Mapping[str, Any], layout: str) -> None:
    for name in options:
        if name.endswith(_UNUSED[layout]):
            what = "file of this format" if layout == "array" else f"file in the {layout} layout"
            raise DataError(f"{name}= does not apply to a {what}. Leave it out, or check layout=.")


def _from_table(cls: Any, table: Any, options: Mapping[str, Any]) -> Any:
    """Data from an array or DataFrame that needs no more finding."""
    settings = {name: options[name] for name in ("rows", "trials", "labels", "missing") if name in options}
    if cls.kind == "features":
        rows = settings.pop("rows", "object")
        if rows not in ("object", "feature"):
            raise DataError(f"For a feature table, rows= must be 'object' or 'feature', not {rows!r}.")
        table = table.T if rows == "feature" else table
    if options.get("layout") == "sortings":
        if cls.kind != "similarities":
            raise DataError("Sortings give similarities. Read them as Similarities (--as similarities).")
        return cls.from_sortings(table, **settings)
    return cls(table, **settings)


def _build(cls: Any, grid: Any, options: Mapping[str, Any], *, several: bool) -> Any:
    if not isinstance(grid, Grid):
        _require_used(options, "array")
        return _from_table(cls, grid, options)
    grid = grid.within(options["area"]) if "area" in options else grid
    # Only the kinds of these cells matter, and "1,5" is a number under a decimal comma.
    head = grid.rows(",", most=lambda width: HEAD if width < 1000 else 20)
    if not head:
        raise DataError("There is nothing to read in that area=." if "area" in options else "There are no cells.")
    if cls.kind == "features":
        table, notes = find_records(grid, "object", options)
        return _from_table(cls, table, options).originating(None, *notes)
    layout, index = find_layout(head, cls.kind, options)
    _require_used(options, "matrix" if layout == "stacked" else layout)
    if layout == "long":
        return read_long(cls, grid, head, index, options, several=several)
    if layout == "stacked" and index is not None:
        return _read_stacked(cls, grid, index, options)
    if layout == "sortings":
        table, notes = find_records(grid, "subject", options)
        table = table.map(lambda cell: None if parse(cell, ".")[0] == GAP else cell)
        notes.append("Read as sortings: a row for each subject, holding the pile of each object.")
        return _from_table(cls, table, {**options, "layout": layout}).originating(None, *notes)
    try:
        return _read_matrix(cls, find_matrix(matrix_rows(grid, options), grid.spaced, cls.kind, options), options)
    except DataError as error:
        if advice := long_advice(head, cls.kind, options):
            raise DataError(f"The file was not recognised. {advice} If it is a matrix: {error}") from None
        raise


def _read_stacked(cls: Any, grid: Grid, index: int, options: Mapping[str, Any]) -> Any:
    """Matrices one under another, under one header, with their subject or condition before the row labels."""
    rows = grid.rows(options.get("decimal"), most=lambda width: limits.DENSE_CELLS)
    header, columns = rows[index], grouping_columns(rows[index])
    start = max(columns.values()) + 1
    groups: dict[str, dict[str, list[Row]]] = {}
    names = dict.fromkeys(("subject", "condition"), "")
    for row in rows[index + 1 :]:
        if row.packed != header.packed and row.last >= start:
            # A name written once, or in a merged cell, holds for the rows under it.
            names |= {role: text(row.cell(column)) or names[role] for role, column in columns.items()}
            groups.setdefault(names["condition"], {}).setdefault(names["subject"], []).append(row.after(start))

    def read_one(rows: list[Row]) -> Any:
        with blaming(f"The table from row {rows[0].number}"):
            return _read_matrix(cls, find_matrix([header.after(start), *rows], False, cls.kind, options), options)

    # A name that heads a column is a class, though a subject may have the same number.
    people, occasions = (
        [name for name in known if name not in map(text, header.cells[start:]) and name in options.get("ignore", ())]
        for known in (union(groups.values()), groups)
    )
    require_one_meaning(people, occasions)
    left_out = people + occasions
    tables = {}
    for condition, subjects in groups.items():
        if parts := {name: read_one(own) for name, own in subjects.items() if not {name, condition} & set(left_out)}:
            tables[condition] = cls.stack(parts, by="subject") if "subject" in columns else parts[""]
    if not tables:
        return None
    data = cls.stack(tables, by="condition") if "condition" in columns else tables[""]
    remarks = [row for row in rows[index + 1 :] if row.last < start]
    return data.originating(None, *aside(rows[:index], "above"), *aside(remarks, "outside"), *_as_asked(left_out))


def _as_asked(left_out: list[str]) -> list[str]:
    return [f"Set aside as asked: {listed(left_out)}."] if left_out else []


def _read_matrix(cls: Any, block: Block, options: Mapping[str, Any]) -> Any:
    if cls.kind == "confusions":
        if "trials" not in options and block.in_percent:
            raise DataError("The table holds percentages. Give the trials of each stimulus as trials=.")
        if "decimal" not in options and any("." in row.packed for row in block.rows):
            require_plain_counts(block.cells())
        rows, notes = orientation(block, options.get("rows"))
        options = {**options, "rows": rows}
        block.notes += notes
    return _from_table(cls, block.frame(), options).originating(None, *block.notes)
