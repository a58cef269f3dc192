"""Confidence intervals for transmitted information, by the jackknife over subjects or trials.

Observed information is too high on average, and that of a resample is too high again, so percentiles of resamples
would miss the truth. The jackknife removes most of the bias. Everything here is a share of the stimuli's entropy.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, logit, ndtri, stdtrit, xlog1py, xlogy

from similitude.arrays import Floats, Ints
from similitude.core.folds import sampling_unit
from similitude.core.items import item_effect
from similitude.core.losses import Observed
from similitude.data.confusions import Confusions
from similitude.data.labels import listed

# The largest variance of subjects' log-odds that is allowed for: the middle 95% then span a factor of 900.
_WIDEST = 3.0


def with_intervals(table: pd.DataFrame, data: Confusions, levels: Ints, confidence: float) -> pd.DataFrame:
    """The table of `transmission`, which has a row for each row of `levels`, with estimates and intervals added."""
    by_subject, cells = sampling_unit(data) == "subjects", Observed.of(data)
    effect = 1.0 if by_subject else item_effect(data)
    shares, unseen = np.full((len(levels), 3), np.nan), np.zeros(len(levels))
    for row in np.flatnonzero(table["entropy"] > 0):
        level = levels[row]
        merged = _Merged(
            sparse.csr_array((cells.counts, (level[cells.rows], level[cells.columns])), shape=(level.max() + 1,) * 2)
        )
        share, variance, df = merged.over_subjects(data, level) if by_subject else merged.over_trials(cells, level)
        lower, upper = merged.interval(share, effect * variance, float(stdtrit(df, (1 + confidence) / 2)))
        if np.isfinite(df) and share > 0:
            odds = logit(min(share, max(1 - merged.slip, 0.5))) - _reach_of_log_odds(data, level, df, confidence)
            # The kinds of subject that a group can miss are only so many, and transmit nothing at worst.
            lower = min(lower, max(expit(odds), share * ((1 - confidence) / 2) ** (1 / (df + 1))))
        allowance = merged.hidden_by_empty_cells()
        shares[row], unseen[row] = np.clip([share, lower - allowance, upper], 0, 1), allowance / (upper - lower)
    bits = np.nan_to_num(shares) * table[["entropy"]].to_numpy()
    names = ["corrected", "lower", "upper"]
    table = table.assign(
        **dict(zip(names + [f"share_{name}" for name in names], np.hstack([bits, shares]).T, strict=True))
    )
    over = f"the {len(data.subjects):,} subjects" if by_subject else "the trials, taken as independent"
    if effect > 1:
        over = f"the trials, widened because those of one item agree (a design effect of {effect:.2f})"
    notes = [f"Corrected estimates and {100 * confidence:g}% intervals by the jackknife over {over}."]
    if len(data.subjects) > 1:
        notes.append(
            "They are for the pooled table, which transmits less than its subjects do if they differ."
            if by_subject
            else "This holds for these subjects, and leaves out how others would differ."
        )
    if (sparse_rows := unseen > 0.25).any():
        notes.append(
            f"Too few trials to remove all the bias, so `corrected` may still be high, and `lower` allows for that: "
            f"{listed(table.index[sparse_rows])}."
        )
    table.attrs["notes"] = (*notes, *table.attrs["notes"])
    return table


@dataclass(frozen=True, eq=False)
class _Merged:
    """The counts of each level of the response to each level of the stimulus."""

    joint: sparse.csr_array

    @property
    def entropy(self) -> float:
        """That of the stimuli, in nats times trials."""
        shown = self.joint.sum(axis=1)
        return float(-xlogy(shown, shown / shown.sum()).sum())

    @property
    def slip(self) -> float:
        """The share that a first error would cost."""
        return float(1 + np.log(self.joint.sum(axis=1).max())) / self.entropy

    def over_trials(self, cells: Observed, level: Ints) -> tuple[float, float, float]:
        """The corrected share, its variance for the same number of trials of each stimulus, and its df."""
        joint, counts, shown, given = self.joint, cells.counts, level[cells.rows], level[cells.columns]
        surprise = _loss(joint.sum(), 1) - _loss(joint.sum(axis=1)[shown], 1)
        pseudo = surprise + _loss(joint[shown, given], 1) - _loss(joint.sum(axis=0)[given], 1)
        trials = np.bincount(cells.rows, counts)[cells.rows]
        means = np.bincount(cells.rows, counts * pseudo)[cells.rows] / trials
        # A stimulus with one trial does not show its own mean.
        deviations = pseudo - np.where(trials > 1, means, np.average(pseudo, weights=counts))
        variance = (counts * trials / (trials - 1).clip(1)) @ deviations**2
        return float(counts @ pseudo / (counts @ surprise)), variance / self.entropy**2, np.inf

    def over_subjects(self, data: Confusions, level: Ints) -> tuple[float, float, float]:
        """The same for new subjects, by the jackknife for groups of unequal size (Busing et al., 1999)."""
        cells, size = data.cells, self.joint.shape[0]
        shown, given, count = level[cells.stimulus], level[cells.response], cells.count.astype(float)
        _, subject = np.unique(np.asarray(cells.subject)[count > 0], return_inverse=True)
        sums = []
        for key in (0 * shown, shown, given, shown * size + given):
            own = sparse.csr_array((count[count > 0], (subject, np.unique(key[count > 0], return_inverse=True)[1])))
            totals = own.sum(axis=0)
            own.data = _loss(totals[own.indices], own.data)
            sums.append(xlogy(totals, totals).sum() - np.r_[0, own.sum(axis=1)])
        entropy = sums[0] - sums[1]
        # The first is for all the subjects. Without some subject there may be nothing left to transmit.
        shares = (entropy - sums[2] + sums[3]) / np.where(entropy > 1e-9 * entropy[0], entropy, np.inf)
        parts = np.bincount(subject, count[count > 0]) / count.sum()
        if len(parts) < 2:
            return self.over_trials(Observed.of(data), level)
        pseudo = shares[1:] + (shares[0] - shares[1:]) / parts
        share = parts @ pseudo
        return share, np.mean((pseudo - share) ** 2 * parts / (1 - parts)), max(1 / (parts @ parts) - 1, 1.0)

    def interval(self, share: float, variance: float, quantile: float) -> tuple[float, float]:
        """The symmetric interval, stretched to hold Wilson's, since the variance grows away from 0 and from 1."""
        # A table with no errors, or no trace of dependence, does not show that the next would have none.
        faint, slip = 1 / self.entropy, self.slip
        share = min(max(share, 0.0), 1.0)
        # A share within its standard error of 0 does not tell how fast the variance grows.
        inside = min(max(share, min(max(faint, np.sqrt(variance)), 0.5)), max(1 - slip, 0.5))
        variance = max(variance, faint**2, slip**2 * share)
        pull = quantile**2 * variance / (inside * (1 - inside))
        middle, half = (share + pull / 2) / (1 + pull), np.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
        reach = quantile * np.sqrt(variance)
        return min(share - reach, middle - half), max(share + reach, middle + half)

    def hidden_by_empty_cells(self) -> float:
        """The bias that the jackknife would leave if each row's rare responses were spread over all its empty cells.

        A cell that expects m trials, far below 1, leaves about ln(1/m) − 1 for each time that it holds one.
        """
        once, empty = (self.joint == 1).sum(axis=1), self.joint.shape[1] - np.diff(self.joint.indptr)
        return float(once @ np.log1p(empty / (np.e * once.clip(1)))) / self.entropy


def _reach_of_log_odds(data: Confusions, level: Ints, df: float, confidence: float) -> float:
    """Cox's margin (Land, 1972) for the log of the mean odds of an error, if the subjects' odds are lognormal.

    Near a perfect score subjects differ by factors, and a small group often lacks the worst. Their variance then
    understates the danger, but that of their logarithms does not.
    """
    cells = data.cells
    kept = level[cells.stimulus] == level[cells.response]
    counts = np.array([np.bincount(np.asarray(cells.subject), cells.count * side) for side in (kept, ~kept)])
    counts = counts[:, counts.any(axis=0)] + 0.5
    variance = min(float(np.cov(np.log(counts[1] / counts[0]), aweights=counts.sum(axis=0))), _WIDEST)
    between = max(variance - (1 / (counts.mean(axis=1) + 0.5)).sum(), 0.0)  # less what the trials alone would give
    seen = stdtrit(df, (1 + confidence) / 2) ** 2 * (variance / (df + 1) + between**2 / (2 * df))
    # Subjects with no errors hide how far apart they are.
    hidden = ndtri((1 + confidence) / 2) ** 2 * (_WIDEST + _WIDEST**2 / 2) / (df + 1)
    return float(np.sqrt(seen + hidden * np.mean(counts[1] < 1)))


def _loss(count: Floats, part: Floats | float) -> Floats:
    """How much x·ln x falls when a count loses some of its trials."""
    return part * np.log(count) - xlog1py(count - part, -part / count)
