"""From a result to the terminal and to files."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import pandas as pd

import similitude as sim
from similitude.cli.parameters import Option, given
from similitude.core.summary import extreme_cells, table_text, wrap
from similitude.data.headings import is_square
from similitude.data.plain import as_json, table_content
from similitude.errors import DataError
from similitude.io.atomic import require_writable
from similitude.io.export import SUFFIXES, write_tables

_FILES = {
    "write": ("The tables: .csv, .xlsx, .tex, .md or, for Word, .html.", SUFFIXES),
    "report": ("The HTML report.", (".html", ".htm")),
    "plot": ("A figure: .svg, .pdf or .png.", (".svg", ".pdf", ".png")),
    "save": ("The whole result as .json, for `similitude show` and the other commands.", (".json",)),
    "export": ("The fit's tree or network: .nwk, .nex or .graphml.", ()),
}
_MOST_ROWS = 200
# The size assumed of a terminal that does not tell its own.
_SCREEN = (140, 24)


def output_options(*names: str) -> Iterator[Option]:
    """`--json`, and the named kinds of file."""
    yield Option("json", "Output", is_flag=True, help="Print strict JSON in place of text.")
    for name in names:
        yield Option(name, "Output", metavar="FILE", multiple=name == "write", help=_FILES[name][0])
        if name == "write" and "save" in names:
            yield Option("table", "Output", metavar="NAME", help="The one table that --write writes, such as weights.")
        if name == "plot":
            yield Option("figure", "Output", metavar="KIND", help="Which figure --plot draws; by default the main one.")
            yield Option("width", "Output", type=float, metavar="INCHES", help="Its width, such as 3.4 for one column.")


def require_outputs(values: dict[str, Any]) -> None:
    """Refuse a file that cannot be written before the work, not after it."""
    if values.get("table") and not values["write"]:
        raise DataError("--table says what --write writes, so give --write FILE too.")
    if values.get("width") and not values["plot"]:
        raise DataError("--width is for the figure that --plot draws, so give --plot FILE too.")
    seen = set()
    for name, paths in given(values, _FILES).items():
        for path in [paths] if isinstance(paths, str) else paths:
            if (suffixes := _FILES[name][1]) and Path(path).suffix.lower() not in suffixes:
                raise DataError(f"--{name} writes {', '.join(suffixes)}, and {path} is none of these.")
            if (target := require_writable(path, protect=values.get("files", ()))) in seen:
                raise DataError(f"{path} is named for two outputs. Give each a file of its own.")
            seen.add(target)


def emit(result: Any, values: dict[str, Any]) -> None:
    """Store and print a fit or a comparison, then write the other files."""
    if values.get("save"):
        result.save(values["save"])
    summary = result.summary()
    _print(as_json(result.to_dict()) if values["json"] else replace(summary, notes=()).text(), summary.notes)
    exports = [partial(_export, getattr(result, "best", result), values["export"])] if values.get("export") else []
    tables = [partial(result.write, path, table=values["table"]) for path in values["write"]]
    _each([partial(draw, result, values), *exports, *tables])


def emit_table(table: pd.DataFrame, name: str, values: dict[str, Any], notes: tuple[str, ...] = ()) -> None:
    """Print and write the result of an analysis."""
    content = table_content(table, notes)
    _print(as_json(content) if values["json"] else _for_terminal(table), content["notes"])
    for path in values["write"]:
        write_tables({name: table}, path)


def emit_data(data: Any, values: dict[str, Any]) -> None:
    """Print what the data hold, and write them out clean."""
    _print(as_json(data.describe()) if values["json"] else repr(data), ())
    _each([partial(draw, data, values), *(partial(data.write, path) for path in values["write"])])


def draw(thing: Any, values: dict[str, Any], **options: Any) -> None:
    """Write the report and the figure, which takes the options, if they were asked for."""
    if values.get("report"):
        sim.report(thing, values["report"])
        click.echo(wrap(f"The report is in {values['report']}."), err=True)
    if values.get("plot"):
        from similitude.plots.figures import save_figure

        save_figure(thing, values["plot"], values["figure"], **given(values, ["width"]), **options)


def _each(writers: Iterable[Callable[[], Any]]) -> None:
    """Write every file that can be written, so that a wrong name for one does not waste the work."""
    complaints = []
    for writer in writers:
        try:
            writer()
        except DataError as error:
            complaints.append(str(error))
    if complaints:
        raise DataError(" ".join(dict.fromkeys(complaints)))


def _export(fit: Any, path: str) -> None:
    if not hasattr(fit, "export"):
        raise DataError(f"{fit.model} has no tree or network to export.")
    fit.export(path)


def _for_terminal(table: pd.DataFrame) -> str:
    text = table_text(table, _MOST_ROWS)
    if not is_square(table) or text.index("\n") <= shutil.get_terminal_size(_SCREEN).columns:
        return text
    cells = extreme_cells(table)
    remark = f"The {len(cells)} most extreme cells of a table of {len(table):,} by {len(table):,}."
    return f"{remark} For all of it, add --write FILE.csv or --json.\n{table_text(cells)}"


def _print(text: str, notes: Sequence[str]) -> None:
    click.echo(text)
    if notes:
        click.echo("\n" + "\n".join(wrap(f"Note: {note}", indent="  ") for note in notes), err=True)
