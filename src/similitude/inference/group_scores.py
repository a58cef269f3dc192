"""How hard each subject or condition pulls on the parameters that all share, in the data and after shuffling.

A group's score is its departure from the others, summed against each parameter's derivatives. Measured by the
information, its square is near to what the group would gain from a fit of its own, and needs no refitting.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy import sparse

from similitude.arrays import Bools, Floats, Ints
from similitude.core.count_fit import CountFit
from similitude.core.information import Information
from similitude.core.linear_counts import linear_counts, poisson_information
from similitude.core.monte_carlo import Test, simulated_test
from similitude.core.run import Run
from similitude.data import limits
from similitude.data.confusions import Confusions
from similitude.data.groups import take
from similitude.errors import DataError
from similitude.solvers.two_groups import combined


@dataclass(frozen=True, eq=False)
class GroupScores(ABC):
    """Only the groups that are `kept` are compared. `information` is that of all the groups, whose sizes are given."""

    names: tuple[str, ...]
    sizes: Floats
    information: Information
    shuffling: str  # in words
    kept: Bools

    @abstractmethod
    def scores(self, rng: np.random.Generator | None) -> Floats:
        """Parameters by kept groups: as observed, or after a shuffle."""

    def gains(self, rng: np.random.Generator | None = None) -> Floats:
        """For each kept group, on the scale of a deviance."""
        scores, shares = self.scores(rng), self.sizes[self.kept] / self.sizes.sum()
        return (scores * self.information.solve(scores)).sum(axis=0) / shares.clip(1e-300)

    def among(self, names: Sequence[str]) -> Self:
        """With only these groups kept."""
        return replace(self, kept=np.isin(self.names, names))


def homogeneity(parts: Sequence[GroupScores], run: Run) -> Test:
    """Test whether any of the groups differ, in any part of the data."""
    return simulated_test(_total(parts, None), partial(_total, parts), run, parts[0].shuffling)


def _total(parts: Sequence[GroupScores], run: Run | None) -> float:
    rng = run.rng() if run else None
    return float(sum(part.gains(rng).sum() for part in parts))


@dataclass(frozen=True, eq=False)
class CountScores(GroupScores):
    """Trials are shuffled within a stratum: a stimulus, for one subject or condition of those that are not compared."""

    tables: Ints  # units by entries, which are the responses given in each stratum
    group_of: Ints  # the units are the groups, or else subjects who were in one group each, and are shuffled whole
    starts: Ints  # of the strata among the entries
    derivatives: sparse.csr_array  # parameters by entries

    @classmethod
    def of(cls, data: Confusions, by: str, pooled: CountFit) -> CountScores:
        """From the data and a fit to their sum."""
        cells, names, size = take(data.cells, data.cells.count > 0), getattr(data, f"{by}s"), len(data.labels)
        unit = group = getattr(cells, by)
        block = cells.condition if by == "subject" else cells.subject
        group_of, shuffled = np.arange(len(names)), "trials"
        if (
            by == "condition"
            and block is not None
            and combined(block, group).max() + 1 == len(np.unique(block)) > len(names)
        ):
            unit, block, shuffled = combined(block), None, "subjects"
            group_of = group[np.unique(unit, return_index=True)[1]]
        stratum = combined(cells.stimulus) if block is None else combined(block, cells.stimulus)
        entry = combined(stratum, cells.response)
        some = np.unique(entry, return_index=True)[1]
        limits.require_at_most(len(group_of) * len(some), limits.DENSE_CELLS // 8, f"cells in the {by}s' tables")
        tables = sparse.coo_array(
            (cells.count.astype(np.int64), (unit, entry)), shape=(len(group_of), len(some))
        ).toarray()
        seen, cell = np.unique(cells.stimulus[some].astype(np.int64) * size + cells.response[some], return_inverse=True)
        derivatives, information = _observed_design(pooled, seen, np.bincount(cell, tables.sum(axis=0)).astype(float))
        sizes, words = (
            np.bincount(group, cells.count, len(names)).astype(float),
            f"shuffling {shuffled} between the {by}s",
        )
        starts = np.searchsorted(stratum[some], np.arange(stratum.max() + 2))
        return cls(
            names, sizes, information, words, sizes > 0, tables, group_of, starts, sparse.csr_array(derivatives[cell].T)
        )

    def scores(self, rng: np.random.Generator | None) -> Floats:
        from similitude.solvers.dealing import dealt_among

        tables, group_of, sums = self._kept_units
        if len(self.group_of) > len(self.names):
            tables = (np.flatnonzero(self.kept)[:, None] == (rng.permutation(group_of) if rng else group_of)) @ tables
        elif rng:
            tables = dealt_among(sums, self.starts, self._by_stratum(tables), rng)
        hands = self._by_stratum(tables)
        expected = (hands / hands.sum(axis=0).clip(1)).repeat(np.diff(self.starts), axis=1) * sums
        return self.derivatives @ (tables - expected).T

    @cached_property
    def _kept_units(self) -> tuple[Ints, Ints, Ints]:
        units = np.flatnonzero(self.kept[self.group_of])
        units = units[np.argsort(self.group_of[units], kind="stable")]
        return self.tables[units], self.group_of[units], self.tables[units].sum(axis=0)

    def _by_stratum(self, tables: Ints) -> Ints:
        return np.add.reduceat(tables, self.starts[:-1], axis=1)


def _observed_design(pooled: CountFit, cells: Ints, counts: Floats) -> tuple[sparse.csr_array, Information]:
    """The derivatives of the cells that hold trials, and the information by their counts, not by the fit."""
    linear = linear_counts(pooled)
    try:
        design = linear.design[cells]
        return design[:, : linear.count], poisson_information(design, counts, linear.count, linear.blocks)
    except DataError:  # with no derivatives, or too many, every cell stands for itself
        each = sparse.eye_array(len(cells), format="csr")
        return each, Information(sparse.diags_array(counts, format="csr"), len(cells), counts > 0)


@dataclass(frozen=True, eq=False)
class RatingScores(GroupScores):
    """Standardised residuals are shuffled among the raters of each pair, or among all if few pairs have several."""

    values: Floats  # groups by pairs, less the pooled fit
    weights: Floats
    overlapping: bool
    least_variance: float
    sums: Callable[[Floats], Floats]  # from the groups' weighted residuals to their scores, a row for each

    def scores(self, rng: np.random.Generator | None) -> Floats:
        from similitude.solvers.dealing import shuffled

        residuals, roots, places, starts, uneven = self._kept_ratings
        table = np.zeros((self.kept.sum(), self.values.shape[1]))
        table.ravel()[places] = roots * (shuffled(residuals, starts, 1, rng)[:, 0] if rng else residuals)
        if uneven is not None:  # a shuffle has moved the pairs' weighted means
            table -= uneven * table.sum(axis=0)
        scores, sizes = self.sums(table).T, self.sizes[self.kept]
        return scores - scores.sum(axis=1, keepdims=True) * sizes / sizes.sum()

    @cached_property
    def _kept_ratings(self) -> tuple[Floats, Floats, Ints, Ints, Floats | None]:
        """Pair by pair: residuals, the roots of their weights, their places, the strata, and any unequal shares."""
        all_weights = self.weights[self.kept]
        pair, group = np.nonzero(all_weights.T)
        values, weights = self.values[self.kept][group, pair], all_weights[group, pair]
        starts, uneven = np.array([0, len(pair)]), None
        if self.overlapping:
            shares = all_weights / all_weights.sum(axis=0).clip(1e-300)
            values -= np.bincount(pair, shares[group, pair] * values)[pair]
            starts = np.r_[np.flatnonzero(np.diff(pair, prepend=-1)), len(pair)]
            uneven = shares if np.ptp(weights) else None
        variance = max(float(weights @ values**2) / max(len(pair) - len(starts) + 1, 1), self.least_variance)
        return (
            np.sqrt(weights / variance) * values,
            np.sqrt(weights),
            group * all_weights.shape[1] + pair,
            starts,
            uneven,
        )
