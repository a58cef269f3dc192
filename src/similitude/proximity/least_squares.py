"""Weighted least squares over pairs, as an objective for feature weights."""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from similitude.arrays import Bools, Floats
from similitude.core.folds import folds
from similitude.data.proximities import Proximities
from similitude.discovery.objective import Fold, Kernel, Objective, Slope, Solution
from similitude.solvers.gram import feature_distances, gram_matrix, pair_sums, with_constant
from similitude.solvers.nonnegative import solve_nonnegative
from similitude.solvers.rough_design import RoughDesign, Singles

_LEAST_SPREAD = 1e-3  # half the variance over the squared mean, below which ratings count as far from 0


class LeastSquares(Objective):
    """Half the weighted residual sum of squares, on the scale of dissimilarity: similarities change sign.

    Args:
        data: The proximities.
        kernels: The kinds of feature that may be found.
        constant: Whether a constant is fitted.
    """

    def __init__(
        self, data: Proximities, *, kernels: tuple[Kernel, ...] = ("distinctive",), constant: bool = True
    ) -> None:
        self.data, self.kernels, self.constant = data, kernels, constant
        self.labels, self.observations = data.labels, data.pairs.count
        values, weights = data.pairs.values, data.pairs.weights
        self.pair_weights = weights
        self.total_weight = float(self.observations if weights is None else weights.sum() / 2)
        self._take(values, 0.0)
        # The fit works about the mean, which it takes out of the sums. Far from 0 that would lose digits.
        if self._featureless < _LEAST_SPREAD * self.total_weight * self._mean**2:
            moved = values - self._mean
            np.fill_diagonal(moved, 0.0)
            self._take(moved, self._mean)
            if self._featureless <= 1e-28 * self.total_weight * self._offset**2:  # equal ratings, and a rounded mean
                self._take(np.zeros_like(moved), self._offset + self._mean)

    def _take(self, table: Floats, offset: float) -> None:
        """Work on `table`, which is the data less `offset`."""
        self._table, self._offset = table, offset
        self._weighted = table if self.pair_weights is None else self.pair_weights * table
        total = float(self._weighted.sum()) / 2 if self.constant else 0.0
        self._mean = total / self.total_weight if self.total_weight else 0.0
        self._featureless = float(np.vdot(self._weighted, table)) / 4 - self._mean * total / 2

    def solve(
        self, bits: Bools, common: Bools, *, costs: Floats | None = None, start: Solution | None = None
    ) -> Solution:
        gram = self.gram(bits, common)
        right = np.zeros(len(gram))
        right[1:] = self.data.sign * (pair_sums(self._weighted, bits, common) - self._mean * gram[0, 1:])
        charged = right.copy()
        if costs is not None:
            charged[1:] -= costs
        guess = None
        if start is not None:
            guess = np.zeros(len(gram))
            guess[1 : 1 + len(start.weights)] = start.weights[: len(common)]
        found = solve_nonnegative(gram, charged, free=np.arange(len(gram)) == 0, start=guess)
        x = found.x
        # An exact fit leaves rounding error where a weight should be 0.
        x[1:][x[1:] ** 2 * gram.diagonal()[1:] < 1e-22 * self._featureless] = 0.0
        loss = max(self._featureless + float(x @ (0.5 * (gram @ x) - right)), 0.0)
        constant = self.data.sign * (self._offset + self._mean) + float(x[0])
        return Solution(bits, common, x[1:], constant, None, loss, found.converged)

    def gram(self, bits: Bools, common: Bools) -> Floats:
        """The Gram matrix of the constant (a column of zeros if there is none) and the features."""
        gram = with_constant(gram_matrix(bits, common, self.pair_weights), common, self.total_weight)
        if not self.constant:
            gram[0] = gram[:, 0] = 0.0
        return gram

    def slope(self, solution: Solution) -> Slope:
        residuals = self._residuals(solution)
        pull = residuals if self.pair_weights is None else self.pair_weights * residuals
        return Slope(float(np.vdot(pull, residuals)) / 4, pull, self.pair_weights)

    def gradient(self, design: RoughDesign, point: Floats) -> Floats:
        target, unit, weights, heaviest = self._rough
        residuals = design.closeness((point[0] - self.data.sign * self._offset) / unit, point[1:] / unit)
        residuals += target
        if weights is not None:
            residuals *= weights
        gradient = -unit * heaviest * design.sums(residuals)
        gradient[0] *= self.constant
        return gradient

    def loss(self, solution: Solution) -> float:
        """The loss of a solution that was fitted to any data on the same labels."""
        return self.slope(solution).loss

    def misfit(self, loss: float) -> float:
        # Below the floor a fit is exact, and what is left is rounding error.
        loss = max(loss, self._floor)
        # Loss beyond what the subjects' disagreement explains is structure, so it must not count as noise.
        noise = min(loss, max(self._sampling_loss, self._floor))
        return self.observations * float(np.log(noise) + loss / noise - 1)

    def folds(self, count: int, rng: np.random.Generator) -> list[Fold]:
        like = partial(LeastSquares, kernels=self.kernels, constant=self.constant)
        return [Fold(like(training), like(held).loss) for training, held in folds(self.data, count, rng)]

    @cached_property
    def _sampling_loss(self) -> float:
        """The loss that the true means would have, judged from the spread between subjects; infinite without any."""
        if len(self.data.subjects) < 2:
            return np.inf
        ratings, size = self.data.ratings, len(self.labels)
        apart = ratings.first != ratings.second
        first, second, subject = ratings.first[apart], ratings.second[apart], np.asarray(ratings.subject)[apart]
        weight, residual = ratings.weight[apart], ratings.value[apart] - self.data.pairs.values[first, second]
        pair = np.minimum(first, second).astype(np.int64) * size + np.maximum(first, second)
        cells, cell = np.unique(pair * len(self.data.subjects) + subject, return_inverse=True)
        pairs, of_cell, raters = np.unique(cells // len(self.data.subjects), return_inverse=True, return_counts=True)
        if np.mean(raters > 1) < 0.5:
            return np.inf
        totals = np.bincount(of_cell, np.bincount(cell, weight)).clip(1e-300)
        squares = np.bincount(of_cell, np.bincount(cell, weight * residual) ** 2) / totals**2
        variances = squares * raters / (raters - 1).clip(1)
        weighted = variances if self.pair_weights is None else variances * self.pair_weights.flat[pairs]
        return self.observations * float(weighted[raters > 1].mean()) / 2

    @cached_property
    def _rough(self) -> tuple[Singles, float, Singles | None, float]:
        """The target and the pairs' weights, each with a unit that keeps it in the range of single precision."""
        unit, weights = float(np.abs(self._table).max()) or 1.0, self.pair_weights
        heaviest = 1.0 if weights is None else float(weights.max())
        scaled = None if weights is None else (weights / heaviest).astype(np.float32)
        return (self._table * (self.data.sign / unit)).astype(np.float32), unit, scaled, heaviest

    @cached_property
    def _floor(self) -> float:
        return max(1e-11 * self._featureless, float(np.finfo(float).tiny))

    def _residuals(self, solution: Solution) -> Floats:
        used, sign = solution.weights > 0, self.data.sign
        weights, constant = sign * solution.weights[used], sign * solution.constant - self._offset
        fitted = feature_distances(solution.bits[:, used], solution.common[used], weights, constant)
        minuend, subtrahend = (self._table, fitted) if sign > 0 else (fitted, self._table)
        return np.subtract(minuend, subtrahend, out=fitted)
