"""The two sides of a comparison, and what can be exchanged between them if they do not differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, prod
from typing import Any

import numpy as np

from similitude.arrays import Bools, Ints
from similitude.core.items import FEWEST_SUBJECTS
from similitude.data.confusions import Confusions
from similitude.data.groups import group_names, take
from similitude.data.labels import find, listed
from similitude.data.proximities import Proximities
from similitude.errors import DataError
from similitude.solvers.two_groups import combined

_REMEDIES = {
    "subjects": "at least two subjects",
    "items": "counts with an `item` column",
    "trials": "counts. Ratings have no sampling error of their own, so compare at least three subjects in all",
}


@dataclass(frozen=True)
class Sides:
    """The cells or ratings of both sides, and whether each is on the first."""

    record: Any
    first: Bools
    names: tuple[str, str]
    by: str
    members: tuple[str, str]

    @classmethod
    def of(cls, data: Confusions | Proximities, by: str | None, between: Sequence[Any] | None) -> Sides:
        """The sides that the options of `differences` name."""
        if not data.subjects and not data.conditions:
            raise DataError(
                "These data are one table, and two are needed. Give two files, or name the column that tells the sides "
                "apart with subject_column= or condition_column=. If two columns hold responses (two classifiers, "
                "say), name both, as in response_column='old,new'. In Python, `Confusions.stack` joins tables."
            )
        by = by or ("condition" if len(data.conditions) > 1 or not data.subjects else "subject")
        known = group_names(data, by)
        between = known if between is None else between
        if isinstance(between, str) or not hasattr(between, "__len__") or len(between) != 2:
            raise DataError(f"Name two {by}s, or two lists of them, with between=. Choose among {listed(known, 20)}.")
        one, other = (find(side, known, by) for side in between)
        if shared := [known[code] for code in np.intersect1d(one, other)]:
            raise DataError(f"between= has {listed(shared)} on both sides. Give each {by} to one side.")
        names = ["+".join(known[code] for code in side) if len(side) < 4 else "" for side in (one, other)]
        record: Any
        if isinstance(data, Confusions):
            record, usable = data.all_cells, data.all_cells.count > 0
            if by == "condition" and np.ptp(data.offered[np.r_[one, other]].astype(int), axis=0).any():
                data.select(condition=[known[code] for code in np.r_[one, other]]).require_one_response_set()
        else:
            record, usable = data.ratings, data.ratings.first != data.ratings.second
        record = take(record, usable & np.isin(getattr(record, by), np.r_[one, other]))
        first = np.isin(getattr(record, by), one)
        if first.all() or not first.any():
            raise DataError("One of the two sides has no observations. Choose another with between=.")
        members = listed((known[code] for code in one), 4), listed((known[code] for code in other), 4)
        return cls(record, first, (names[0], names[1]) if all(names) else ("first", "second"), by, members)

    def _codes(self, name: str) -> Ints:
        codes = getattr(self.record, name, None)
        return np.zeros(len(self.first), dtype=int) if codes is None else codes

    def _on_both_sides(self, codes: Ints) -> Bools:
        return (np.bincount(codes, self.first) * np.bincount(codes, ~self.first) > 0)[codes]

    def unit(self, asked: str | None) -> str:
        """What to exchange: the widest unit that the data have, unless the user says."""
        subjects, counts = len(np.unique(self._codes("subject"))), hasattr(self.record, "count")
        possible = {"subjects": subjects > 1, "items": getattr(self.record, "item", None) is not None, "trials": counts}
        unit = asked or ("subjects" if subjects >= FEWEST_SUBJECTS else "items" if possible["items"] else "trials")
        if unit not in possible:
            raise DataError(f"`unit=` must be one of {listed(possible)}, not {unit!r}.")
        if not possible[unit]:
            raise DataError(f"Exchanging {unit} needs {_REMEDIES[unit]}.")
        return unit

    def design(self, unit: str) -> tuple[Ints | None, Ints, Ints]:
        """Each observation's unit (None for single trials), the block that it is exchanged within, and its layer.

        Layers are the conditions when subjects are compared, and the reverse: like is compared with like.
        """
        across = self._codes("condition" if self.by == "subject" else "subject")
        layer = np.where(self._on_both_sides(across), across + 1, 0)
        if self.by == "subject" and self._codes("condition").any() and layer.any():
            layer = across  # a condition that only one side saw has no counterpart
        nothing = np.zeros(len(layer), dtype=int)
        if unit == "trials":
            return None, nothing, layer
        pool = nothing if unit == "subjects" else self.record.stimulus
        owner = combined(pool, self._codes(unit.removesuffix("s")))
        paired, units = self._on_both_sides(owner), combined(owner, self.first)
        if unit == "items" and not paired.any() and np.bincount(units, self.record.count).max() == 1:
            return None, nothing, layer  # each item is one trial
        return units, combined(pool, np.where(paired, owner + 1, 0)), layer

    def notes(self, unit: str, units: Ints | None, block: Ints) -> tuple[str, ...]:
        """What was exchanged, and whether that leaves too few arrangements."""
        if units is None:
            note = "The trials of each stimulus were exchanged between the sides, as independent of one another."
            pairing = (
                " If both sides met the same images or recordings, name their column with item_column=: that pairs "
                "the sides, and can give much more power."
            )
            return (note + pairing * (self.record.item is None),)
        some = np.unique(units, return_index=True)[1]
        members, firsts = np.bincount(block[some]), np.bincount(block[some], self.first[some]).astype(int)
        pairs = int(((members == 2) & (firsts == 1)).sum())
        notes = [
            f"Whole {unit} were exchanged between the sides: {pairs:,} in pairs, {len(some) - 2 * pairs:,} others."
        ]
        if len(some) < 100 and (arrangements := prod(map(comb, members.tolist(), firsts.tolist()))) < 40:
            notes.append(
                f"So few {unit} have only {arrangements} arrangements, and can give little evidence either way. "
                + ('unit="trials" tests whether these very subjects differ.' if hasattr(self.record, "count") else "")
            )
        return tuple(note.strip() for note in notes)
