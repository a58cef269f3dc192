"""How estimates differ between two subjects or conditions that were fitted apart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from similitude.arrays import Bools, Floats
from similitude.core.feature_fit import FeatureFit
from similitude.core.intervals import Uncertainty
from similitude.core.linear import Spread

_BY_SUBJECT, _BY_PAIR = "paired by subject", "matched pair by pair"


@dataclass(frozen=True, eq=False)
class Side:
    """Some combinations of one group's estimates, or their differences between two groups.

    Attributes:
        estimate: On the working scale.
        spread: Their variation.
        limiting: Those that involve an estimate at a limit.
        ends: The lower and the upper ends of their intervals.
    """

    estimate: Floats
    spread: Spread
    limiting: Bools
    ends: Floats

    @classmethod
    def of(cls, uncertainty: Uncertainty, mixes: Any, level: float) -> Side:
        """With a row of `mixes` for each combination."""
        own = uncertainty.quantities
        estimate, widest = mixes @ uncertainty.working(own.values), np.nan
        if np.isinf(estimate).any():
            ends = uncertainty.working(uncertainty.table(level)[["lower", "upper"]].to_numpy())
            widest = (mixes.maximum(0) @ ends + mixes.minimum(0) @ ends[:, ::-1]).T
        return cls.around(estimate, uncertainty.spread(mixes), abs(mixes) @ own.limiting > 0, widest, level)

    @classmethod
    def around(cls, estimate: Floats, spread: Spread, limiting: Bools, widest: Any, level: float) -> Side:
        """An infinite estimate has no standard error, and gets the `widest` range that its terms' intervals allow."""
        reach = np.array([[-1], [1]]) * spread.quantile(level) * np.sqrt(spread.variance)
        return cls(estimate, spread, limiting, np.where(np.isinf(estimate), widest, estimate + spread.shift + reach))


class Group:
    """One group's fit, with a row of `mixes` for each combination of its estimates."""

    def __init__(self, uncertainty: Uncertainty, mixes: Any, level: float) -> None:
        self.uncertainty, self.mixes, self.fit = uncertainty, mixes, uncertainty.linear.fit
        self.side, self.level = Side.of(uncertainty, mixes, level), level

    def pairing(self, other: Group) -> str:
        """What the two have in common, in words."""
        units, ours, theirs = {self.uncertainty.unit, other.uncertainty.unit}, self.fit, other.fit
        if units == {"subjects"} and set(ours.data.subjects) & set(theirs.data.subjects):
            return _BY_SUBJECT
        linear = units == {"pairs"} and isinstance(ours, FeatureFit) and not self.uncertainty.linear.hold
        if linear and np.array_equal(ours.rated.cells, theirs.rated.cells):
            ratios = ours.rated.weights / theirs.rated.weights
            if np.allclose(ratios, ratios[0]):
                return _BY_PAIR
        return "taken as independent"

    def minus(self, other: Group) -> Side:
        """The differences between the groups."""
        ours, theirs, pairing = self.side.spread, other.side.spread, self.pairing(other)
        apart = ours.variance + theirs.variance
        variance: Floats = apart
        share = np.divide(ours.variance, apart, out=np.full(len(apart), 0.5), where=apart > 0)
        df: Floats = 1 / np.maximum(share**2 / ours.df + (1 - share) ** 2 / theirs.df, 1e-12)  # Welch's
        if pairing == _BY_SUBJECT:
            paired, shared = _paired_variance(self._pulls, other._pulls)
            variance = np.maximum(paired, self._least + other._least)
            # A subject who is in both groups counts once.
            df = np.minimum(df, np.maximum(ours.df + theirs.df - (shared - 1), np.minimum(ours.df, theirs.df)))
        elif pairing == _BY_PAIR:
            # What the model misses in both groups, and any effects of objects that they share, cancel here.
            errors = self._residuals - other._residuals
            between = self.fit.model.estimate(self.fit.with_errors(errors), self.fit.run)
            spread = Uncertainty.of(between, self.uncertainty.quantities.name, "pairs").spread(self.mixes)
            variance, df = spread.variance, spread.df
        with np.errstate(invalid="ignore"):  # both may be infinite
            estimate, widest = self.side.estimate - other.side.estimate, self.side.ends - other.side.ends[::-1]
        spread = Spread(ours.shift - theirs.shift, np.where(np.isnan(apart), np.nan, variance), df)
        return Side.around(estimate, spread, self.side.limiting | other.side.limiting, widest, self.level)

    @cached_property
    def _pulls(self) -> pd.DataFrame:
        """Subjects by combinations: their parts in the error."""
        pulls = self.uncertainty.linear.subject_pulls(self.mixes @ self.uncertainty.gradients)
        return pd.DataFrame(pulls.T, index=self.fit.data.subjects)

    @cached_property
    def _least(self) -> Floats | float:
        linear = self.uncertainty.linear
        unscaled = linear.information.forms(self.mixes @ self.uncertainty.gradients)
        return linear.least_between(unscaled, scores=False)

    @cached_property
    def _residuals(self) -> Floats:
        return self.uncertainty.linear.residuals / self.uncertainty.linear.weights


def _paired_variance(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[Floats, int]:
    """The variance of a difference, from two groups' pulls by subject, and the number of subjects in both."""
    both = ours.index.intersection(theirs.index)
    plain = np.square(ours.sub(theirs, fill_value=0.0).to_numpy()).sum(axis=0)
    # Pulls are taken about their own group's mean, which hides some of the covariance if only some subjects are shared.
    one, other = 1 / len(ours), 1 / len(theirs)
    seen = (1 - one - other + len(both) * one * other) / np.sqrt((1 - one) * (1 - other))
    hidden = (1 / max(seen, 0.5) - 1) * (ours.loc[both] * theirs.loc[both]).to_numpy().sum(axis=0)
    return np.maximum(plain - 2 * hidden, plain / 2), len(both)
