"""The cells of a matrix once it has been found, and what is taken off its margins."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Bools, Floats
from similitude.data import limits
from similitude.data.labels import listed, loose
from similitude.errors import DataError
from similitude.io.grid import Row
from similitude.io.names import is_summary, is_total
from similitude.io.numbers import BLANK, NUMBER, TEXT


@dataclass
class Block:
    """Rows of the grid, the columns of them that hold values, and the labels found so far ("" where there is none)."""

    rows: list[Row]
    columns: list[int]
    row_labels: list[str]
    column_labels: list[str]
    notes: list[str] = field(default_factory=list)
    # What the captions say that the rows are, if anything.
    orientation: str | None = None

    def __post_init__(self) -> None:
        limits.require_at_most(len(self.rows) * len(self.columns), limits.DENSE_CELLS, "cells")
        shape = len(self.rows), len(self.columns)
        self.values: Floats = np.full(shape, np.nan)
        self.kinds = np.full(shape, BLANK, dtype=np.int8)
        columns = np.array(self.columns, dtype=int)
        for index, row in enumerate(self.rows):
            inside = columns[: np.searchsorted(columns, len(row.kinds))]
            self.values[index, : len(inside)], self.kinds[index, : len(inside)] = row.values[inside], row.kinds[inside]

    def drop(self, axis: int, indices: Sequence[int], note: str | None = None) -> None:
        """Take out rows (axis 0) or columns (axis 1). In the note, {} stands for them."""
        if not len(indices):
            return
        if note:
            self.notes.append(note.format(", ".join(self.name(axis, index) for index in indices[:8])))
        lists: tuple[list[Any], ...] = (self.columns, self.column_labels) if axis else (self.rows, self.row_labels)
        for entries in lists:
            for index in sorted(indices, reverse=True):
                del entries[index]
        self.values, self.kinds = np.delete(self.values, indices, axis), np.delete(self.kinds, indices, axis)

    def labels(self, axis: int) -> list[str]:
        return self.column_labels if axis else self.row_labels

    def name(self, axis: int, index: int) -> str:
        """A row or column as a message names it."""
        label = self.labels(axis)[index]
        place = f"column {self.columns[index] + 1}" if axis else f"row {self.rows[index].number}"
        return f"{place} ({listed([label])})" if label else place

    def strays(self, axis: int) -> list[int]:
        """The rows or columns whose label the other side lacks."""
        others = {loose(label) for label in self.labels(1 - axis) if label}
        return [index for index, label in enumerate(self.labels(axis)) if loose(label) not in others]

    def holds_sums(self, axis: int, index: int, among: Bools | None = None, tolerance: float = 1e-9) -> bool:
        """Whether a row or column equals, wherever it is filled in, the sum of the others (or of those `among`)."""
        values = self.values.T if axis else self.values
        others = np.ones(len(values), dtype=bool) if among is None else among.copy()
        others[index] = False
        own = values[index]
        filled = np.isfinite(own)
        if others.sum() < 2 or filled.sum() < 2 or not own[filled].any():
            return False
        with np.errstate(over="ignore", invalid="ignore"):
            sums = values.sum(axis=0, where=others[:, None] & np.isfinite(values))
            return bool(np.allclose(own[filled], sums[filled], rtol=tolerance, atol=0))

    def trim(self, ignore: Container[str]) -> None:
        """Set aside ignored rows and columns, totals, statistics and remarks."""
        for axis in (0, 1):
            named = [index for index, label in enumerate(self.labels(axis)) if label in ignore]
            self.drop(axis, named, "Set aside as asked: {}.")
        both = any(self.row_labels) and any(self.column_labels)
        for axis in (1, 0):
            labels, kinds = self.labels(axis), self.kinds.T if axis else self.kinds
            # With labels on one side only, a summary is known by its name only while the table is too long that way.
            spare = self.strays(axis) if both or len(labels) > len(self.labels(1 - axis)) else []
            wordy = [i for i in spare if both and (kinds[i] == TEXT).sum() > (kinds[i] == NUMBER).sum()]
            named = [i for i in spare if is_summary(labels[i]) and not is_total(labels[i])]
            self.drop(axis, sorted({*wordy, *named}), "Set aside as no part of the table: {}.")
        self._trim_totals(both)

    def _trim_totals(self, both: bool) -> None:
        if not self.values.size:
            return
        corner = self.row_labels[-1], self.column_labels[-1]
        plausible = len(self.rows) > 3 or all(map(is_total, filter(None, corner)))
        if plausible and self.holds_sums(0, -1) and self.holds_sums(1, -1):
            for axis in (0, 1):
                self.drop(axis, [len(self.labels(axis)) - 1], "Set aside the totals in {}.")
            return
        for axis in (0, 1):
            size = len(self.labels(axis))
            if not size:
                return
            spare = self.strays(axis) if both else [size - 1] if size > len(self.labels(1 - axis)) else []
            classes = ~np.isin(np.arange(size), spare)
            for index in sorted(spare, key=lambda i: (not is_total(self.labels(axis)[i]), -i))[:3]:
                label = self.labels(axis)[index]
                # Announced totals of rounded shares need not add up exactly.
                tolerance = 0.02 if is_total(label) and (self.values > np.floor(self.values)).any() else 1e-9
                if self.holds_sums(axis, index, None, tolerance) or (
                    not label and self.holds_sums(axis, index, classes)
                ):
                    self.drop(axis, [index], "Set aside the totals in {}.")
                    break
                if is_total(label):
                    self.drop(
                        axis, [index], "Set aside the totals in {}. They are not the sums of the table: check it."
                    )
                    break
        if (
            both
            and loose(corner[0]) == loose(corner[1]) == "total"
            and (self.values[-1, -1] > np.nan_to_num(self.values[-1, :-1])).all()
            and not (self.values[:-1] > self.values[-1]).any()
        ):
            raise DataError(
                f"The row and column {corner[0]!r} are not the sums of the others. "
                "Correct the table, or leave them out with ignore=."
            )

    def require_numbers(self) -> None:
        """Refuse text among the values."""
        if (self.kinds == TEXT).any():
            index, other = np.argwhere(self.kinds == TEXT)[0]
            row, column = self.rows[index], self.columns[other]
            raise DataError(
                f"The cell in {self.name(0, index)}, {self.name(1, other)} holds {listed([row.cell(column)])}, which "
                "is not a number. Correct it, leave it blank, or say where the table is with area=."
            )

    def require_labels(self) -> None:
        """Refuse a row or column with no label among labelled ones, and a repeated label."""
        for axis in (0, 1):
            labels = self.labels(axis)
            seen: dict[str, int] = {}
            for index, label in enumerate(labels if any(labels) else []):
                if not label:
                    raise DataError(
                        f"There are values but no label in {self.name(axis, index)}. "
                        f"{'Add the label that the header lacks' if axis else 'Label the row'}, "
                        "or say where the table is with area=."
                    )
                if seen.setdefault(label, index) != index:
                    raise DataError(
                        f"The same label stands in {self.name(axis, seen[label])} and {self.name(axis, index)}. "
                        "Give each its own or, if there are several tables, choose one with area=."
                    )

    def triangle(self) -> str | None:
        """Whether each row fills one cell more ("lower") or fewer ("upper") than the one before, with no holes."""
        filled = self.kinds != BLANK
        lengths, starts = filled.sum(axis=1), filled.argmax(axis=1)
        ends = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
        if len(lengths) < 2 or lengths.min() > 1 or (ends - starts != lengths)[lengths > 0].any():
            return None
        steps = np.diff(lengths)
        return "lower" if (steps == 1).all() and not starts.any() else "upper" if (steps == -1).all() else None

    def align_right(self) -> None:
        """Push an upper triangle that was written without its leading blanks against the right edge."""
        for values, kinds in zip(self.values, self.kinds, strict=True):
            shift = int(np.argmax(kinds[::-1] != BLANK))
            values[:], kinds[:] = np.roll(values, shift), np.roll(kinds, shift)

    def widen(self, lower: bool) -> None:
        """Make a square of a triangle that has no diagonal, by adding the blank column and row that it lacks."""
        if not lower:
            self.align_right()
        short = int(len(self.rows) == len(self.columns))
        padding = ((short, 0), (0, 1)) if lower else ((0, short), (1, 0))
        self.values = np.pad(self.values, padding, constant_values=np.nan)
        self.kinds = np.pad(self.kinds, padding, constant_values=BLANK)
        # Messages need a place for each row and column, so the added ones borrow their neighbours'.
        self.rows = self.rows[:short] + self.rows if lower else self.rows + self.rows[-1:] * short
        self.columns = self.columns + self.columns[-1:] if lower else self.columns[:1] + self.columns
        self.row_labels += [""] * short
        self.column_labels.append("")

    def require_full_rows(self) -> None:
        """Refuse a row that ends early: there is no telling which of its cells is missing."""
        for index, row in enumerate(self.rows):
            if len(row.kinds) <= self.columns[-1] and (self.kinds[index] != BLANK).any():
                raise DataError(
                    f"There are too few cells in {self.name(0, index)} for the table's {len(self.columns):,} columns. "
                    "Mark the empty ones with '-', or check separator= and area=."
                )

    def cells(self) -> Iterator[str]:
        """The text of the values, row by row."""
        for cells in (row.cells for row in self.rows):
            yield from (cells[column] for column in self.columns if column < len(cells))

    @property
    def in_percent(self) -> bool:
        """Whether values carry a percent sign."""
        return any("%" in row.packed for row in self.rows) and any(cell.endswith("%") for cell in self.cells())

    def frame(self) -> pd.DataFrame:
        """The values with whatever labels they have."""
        index, columns = (labels if any(labels) else None for labels in (self.row_labels, self.column_labels))
        return pd.DataFrame(self.values, index=index, columns=columns, copy=False)
