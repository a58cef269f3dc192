"""P-values by simulation, stopping as soon as the answer is clear."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.special import chdtrc

from similitude.core.run import Run

Result = TypeVar("Result")

REPLICATES = 999
# Besag & Clifford (1991): stopping at a fixed number of exceedances keeps the level exact.
_ENOUGH_EXCEEDING = 50
_FIRST_BATCH = 40
_FAR_TAIL = 1e-8
# Enough to keep several cores busy, and few enough that sending the data with each costs little.
_PARTS = 16


@dataclass(frozen=True)
class Test:
    """A p-value, and how it was obtained."""

    p_value: float
    method: str


def simulated_test(observed: float, draw: Callable[[Run], float], run: Run, design: str) -> Test:
    """The share of draws under the null hypothesis that are at least as large as the observed statistic.

    Statistics are on the scale of a deviance. `design` says what is drawn.
    """
    return Simulation(draw, run, design).test(observed)


class Simulation:
    """Draws under a null hypothesis, made as they are needed and kept for further tests."""

    def __init__(self, draw: Callable[[Run], float], run: Run, design: str) -> None:
        self._draw, self._run, self._design, self._drawn = partial(_replicate, draw, run), run, design, np.empty(0)

    def test(self, observed: float) -> Test:
        """As `simulated_test`."""
        count, design = 0, self._design
        while count < REPLICATES:
            count = min(max(_FIRST_BATCH, int(1.6 * count)), REPLICATES)
            if wanted := range(len(self._drawn), count):
                self._drawn = np.r_[self._drawn, self._run.map(self._draw, wanted, label="Simulating")]
            drawn = self._drawn[:count]
            exceeding = np.flatnonzero(~(drawn < observed - 1e-6))  # a draw that failed counts against rejecting
            if len(exceeding) >= _ENOUGH_EXCEEDING:
                used = exceeding[_ENOUGH_EXCEEDING - 1] + 1
                return Test(_ENOUGH_EXCEEDING / float(used), f"{design}, {used} replicates")
            if not len(exceeding) and (tail := _tail(observed, drawn)) < _FAR_TAIL:
                return Test(tail, f"{design}; far beyond all of {count} replicates, so the tail is extrapolated")
        return Test((len(exceeding) + 1) / (REPLICATES + 1), f"{design}, {REPLICATES} replicates")


def permuted(task: Callable[[range, np.random.Generator], Result], count: int, run: Run) -> list[Result]:
    """The results of `task` for each part of `count` permutations. The parts do not depend on the number of cores."""
    step = -(-count // _PARTS) or 1
    parts = [range(start, min(start + step, count)) for start in range(0, count, step)]
    return run.map(partial(_part, task, run), parts, label="Permuting")


def _part(task: Callable[[range, np.random.Generator], Result], run: Run, numbers: range) -> Result:
    return task(numbers, run.child(numbers.start).rng())


def _replicate(draw: Callable[[Run], float], run: Run, index: int) -> float:
    return draw(run.child(index))


def _tail(observed: float, drawn: np.ndarray) -> float:
    """The tail of a shifted χ² with the draws' mean and, to be safe, at least twice their variance."""
    df = max(float(drawn.var(ddof=1)), 1.0)
    return float(chdtrc(df, max(observed - drawn.mean() + df, 0)))
