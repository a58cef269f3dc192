"""The difference between two groups in many outcomes, and its distribution when the groups are exchanged.

Each outcome's score is the first group's total less what the pooled rate of each stratum would give it, as in the
Cochran-Mantel-Haenszel test. The statistics are linear in the scores, and are given in units of their spread.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from similitude.arrays import Bools, Floats, Ints
from similitude.solvers.batches import batches

if TYPE_CHECKING:
    from similitude.solvers.step_down import StepDown

# Arrangements are tallied side by side, and fewer than this would leave the processor's vector units idle.
_SIDE_BY_SIDE = 32


def combined(*codes: Ints | Bools) -> Ints:
    """A code from 0 for each combination of several codes, in their order."""
    result = np.zeros(len(codes[0]), dtype=np.int64)
    for code in codes:
        keys = result * (int(code.max()) + 1) + code
        if keys.max() < 4 * len(keys):  # no need to sort
            result = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        else:
            result = np.unique(keys, return_inverse=True)[1]
    return result


@dataclass(frozen=True, eq=False)
class Exchange:
    """Statistics, and a way to draw the `count` arrangements that they are tested against, as columns."""

    statistics: StepDown
    draw: Callable[[range, np.random.Generator], Floats]
    count: int

    def tally(self, numbers: range, rng: np.random.Generator) -> Ints:
        """`StepDown.tally` for the arrangements with these numbers."""
        parts = batches(len(numbers), 8 * self.statistics.matrix.shape[1], least=_SIDE_BY_SIDE)
        return reduce(np.add, (self.statistics.tally(self.draw(numbers[part], rng)) for part in parts))


@dataclass(frozen=True)
class TwoGroups:
    """Observations in long form.

    Attributes:
        first: Whether each belongs to the first group.
        stratum: Only observations of one stratum are compared.
        outcome: What it counts towards, among `outcomes`.
        amount: How much it adds to that outcome: its trials, or its weighted rating.
        exposure: How much it adds to its stratum: its trials, or its weight.
    """

    first: Bools
    stratum: Ints
    outcome: Ints
    amount: Floats
    exposure: Floats
    outcomes: int

    @cached_property
    def _sizes(self) -> tuple[Floats, Floats]:
        ones, others = (np.bincount(self.stratum, self.exposure * side) for side in (self.first, ~self.first))
        return ones.astype(float), others.astype(float)

    @cached_property
    def _totals(self) -> sparse.csr_array:
        """Strata by outcomes."""
        return self._by(self.stratum, self.amount)

    def _by(self, rows: Ints, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (rows, self.outcome)), shape=(rows.max() + 1, self.outcomes))

    @cached_property
    def _shares(self) -> tuple[Floats, Floats]:
        """For each observation, the other group's part of its stratum, and its own."""
        ones, others = (size[self.stratum] for size in self._sizes)
        return np.where(self.first, others, ones) / (ones + others), np.where(self.first, ones, others) / (
            ones + others
        )

    @cached_property
    def information(self) -> Floats:
        """Each observation's part of its stratum's weight n₁n₂/(n₁ + n₂)."""
        return self.exposure * self._shares[0] / 2

    def weighted_totals(self) -> Floats:
        """For each group and outcome, the sum over strata of weight times rate. Their difference is the score."""
        parts = self.amount * self._shares[0]
        return np.array([np.bincount(self.outcome, parts * side, self.outcomes) for side in (self.first, ~self.first)])

    def _statistics(
        self, effects: sparse.csr_array, centre: Floats, variance: Floats, tests: sparse.csr_array, families: Ints
    ) -> StepDown:
        """`effects` says what each entry of an arrangement adds to each test, and `centre` what they add on average."""
        from similitude.solvers.step_down import StepDown

        # Where the groups cannot differ, what is left of the variance is rounding.
        rounding = 1e-13 * (np.abs(self.weighted_totals()).sum(axis=0) @ abs(tests))
        scale = np.where(variance > rounding**2, variance, np.inf) ** -0.5
        observed = np.abs(np.subtract(*self.weighted_totals()) @ tests) * scale
        return StepDown.of((effects @ sparse.diags_array(scale)).T, centre * scale, observed, families)

    def exchange_trials(self, tests: sparse.csr_array, families: Ints, permutations: int) -> Exchange:
        """Deal each stratum's trials anew. `tests` is outcomes by tests."""
        ones, others = self._sizes
        mixed = np.flatnonzero((ones * others > 0) & (np.diff(self._totals.indptr) > 1))
        table, drawn, sizes = self._totals[mixed], ones[mixed], (ones + others)[mixed]
        spread = drawn * (sizes - drawn) / (sizes * (sizes - 1))
        squares = (spread @ table) @ tests.power(2)
        variance = squares - (spread / sizes) @ (table @ tests).power(2)
        variance[variance < 1e-13 * squares] = 0
        statistics = self._statistics(tests[table.indices], (drawn / sizes) @ table @ tests, variance, tests, families)
        deal = partial(_trials, table.data.astype(np.int64), table.indptr, drawn.astype(np.int64))
        return Exchange(statistics, deal, permutations)

    def exchange_units(
        self, unit: Ints, block: Ints, tests: sparse.csr_array, families: Ints, permutations: int
    ) -> Exchange:
        """Deal whole units anew within blocks. A unit lies in one group, a stratum in one block.

        Blocks of two units are pairs. If there are only pairs, and few enough, every arrangement is taken once.
        """
        ones, others = self._sizes
        exposures = sparse.csr_array((self.exposure / (ones + others)[self.stratum], (unit, self.stratum)))
        residuals = self._by(unit, self.amount) - exposures @ self._totals
        some = np.unique(unit, return_index=True)[1]
        block, first = block[some], self.first[some]
        members, firsts = np.bincount(block)[block], np.bincount(block, first)[block]
        effects = residuals @ tests
        variance = (firsts * (members - firsts) / (members * (members - 1)).clip(1)) @ effects.power(2)
        pairs = np.flatnonzero((members == 2) & (firsts == 1) & first & (np.diff(residuals.indptr) > 0))
        pool = np.flatnonzero((members > 2) & (firsts > 0) & (firsts < members))
        pool = pool[np.argsort(block[pool], kind="stable")]
        statistics = self._statistics(effects[np.r_[pairs, pool]], np.zeros(len(variance)), variance, tests, families)
        if not len(pool) and 2 ** len(pairs) <= permutations + 1:
            return Exchange(statistics, partial(_every_swap, len(pairs)), 2 ** len(pairs) - 1)
        starts = np.r_[np.flatnonzero(np.diff(block[pool], prepend=-1)), len(pool)]
        return Exchange(statistics, partial(_units, len(pairs), first[pool].astype(float), starts), permutations)


def _trials(counts: Ints, starts: Ints, drawn: Ints, numbers: range, rng: np.random.Generator) -> Floats:
    from similitude.solvers.dealing import dealt

    return dealt(counts, starts, drawn, len(numbers), rng)


def _every_swap(pairs: int, numbers: range, rng: np.random.Generator) -> Floats:
    return 1.0 - 2 * (np.add(numbers, 1) >> np.arange(pairs)[:, None] & 1)


def _units(pairs: int, first: Floats, starts: Ints, numbers: range, rng: np.random.Generator) -> Floats:
    """A sign for each pair, then whether each of the other units is in the first group."""
    from similitude.solvers.dealing import shuffled

    count = pairs * len(numbers)
    swapped = np.unpackbits(rng.integers(256, size=count // 8 + 1, dtype=np.uint8), count=count).view(np.int8)
    return np.vstack([1 - 2 * swapped.reshape(pairs, len(numbers)), shuffled(first, starts, len(numbers), rng)])
