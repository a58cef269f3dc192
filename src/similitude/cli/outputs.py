"""From a result to the terminal and to files."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

import similitude as sim
from similitude.cli.parameters import Option, given
from similitude.core.fit import JSON_VERSION
from similitude.core.summary import plain, table_text, wrap
from similitude.errors import DataError
from similitude.io.atomic import require_writable

_FILES = {
    "write": ("The tables: .csv, .xlsx, .tex or .md.", (".csv", ".tsv", ".xlsx", ".tex", ".md")),
    "report": ("The HTML report.", (".html", ".htm")),
    "plot": ("A figure: .svg, .pdf or .png.", (".svg", ".pdf", ".png")),
    "save": ("The whole result as .json, for `similitude show` and the other commands.", (".json",)),
    "export": ("The fit's tree or network: .nwk, .nex or .graphml.", ()),
}


def output_options(*names: str) -> Iterator[Option]:
    """`--json`, and the named kinds of file."""
    yield Option("json", "Output", is_flag=True, help="Print strict JSON in place of text.")
    for name in names:
        yield Option(name, "Output", metavar="FILE", multiple=name == "write", help=_FILES[name][0])
        if name == "write" and "save" in names:
            yield Option("table", "Output", metavar="NAME", help="The one table that --write writes, such as weights.")
        if name == "plot":
            yield Option("figure", "Output", metavar="KIND", help="Which figure --plot draws; by default the main one.")


def require_outputs(values: dict[str, Any]) -> None:
    """Refuse a file that cannot be written before the work, not after it."""
    if values.get("table") and not values["write"]:
        raise DataError("--table says what --write writes, so give --write FILE too.")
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
    _print(result.to_dict() if values["json"] else replace(summary, notes=()).text(), summary.notes)
    for path in values["write"]:
        result.write(path, table=values["table"])
    draw(result, values)
    if values.get("export"):
        fit = getattr(result, "best", result)
        if not hasattr(fit, "export"):
            raise DataError(f"{fit.model} has no tree or network to export.")
        fit.export(values["export"])


def emit_table(table: pd.DataFrame, name: str, values: dict[str, Any], notes: tuple[str, ...] = ()) -> None:
    """Print and write the result of an analysis."""
    notes = tuple(dict.fromkeys((*notes, *table.attrs.get("notes", ()))))
    content = plain({"format_version": JSON_VERSION, "table": table, **table.attrs, "notes": notes})
    _print(content if values["json"] else table_text(table, most_rows=200), notes)
    for path in values["write"]:
        from similitude.io.export import write_tables

        write_tables({name: table}, path)


def emit_data(data: Any, values: dict[str, Any]) -> None:
    """Print what the data hold, and write them out clean."""
    _print(plain({"format_version": JSON_VERSION, **data.describe()}) if values["json"] else repr(data), ())
    for path in values["write"]:
        data.write(path)
    draw(data, values)


def draw(thing: Any, values: dict[str, Any]) -> None:
    """Write the figure and the report, if they were asked for."""
    if values.get("report"):
        sim.report(thing, values["report"])
        click.echo(wrap(f"The report is in {values['report']}."), err=True)
    if values.get("plot"):
        from similitude.plots.figures import save_figure

        save_figure(thing, values["plot"], values["figure"])


def _print(content: str | dict[str, Any], notes: Any) -> None:
    click.echo(content if isinstance(content, str) else json.dumps(content, allow_nan=False))
    if notes:
        click.echo("\n" + "\n".join(wrap(f"Note: {note}", indent="  ") for note in notes), err=True)
