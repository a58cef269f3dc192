"""What a loss must offer so that features can be found under it.

Everything here is on the scale of dissimilarity. A distinctive feature with weight η ≥ 0 adds η·|e_i − e_j| to a
pair, and a common feature takes away η·e_i·e_j.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from similitude.arrays import Bools, Floats
from similitude.solvers.rough_design import RoughDesign

Kernel = Literal["distinctive", "common"]


@dataclass(frozen=True, eq=False)
class Solution:
    """The best non-negative weights for one set of features."""

    bits: Bools  # objects by features
    common: Bools  # for each feature: common rather than distinctive
    weights: Floats
    constant: float
    log_bias: Floats | None  # for counts only
    loss: float  # ½ RSS, or half the deviance; without the costs of the features
    converged: bool


@dataclass(frozen=True, eq=False)
class Slope:
    """The loss near a solution, as a function of each pair's fitted dissimilarity.

    Raising pair (i, j) by x changes the loss by about −pull[i, j]·x + ½·curvature[i, j]·x². Both matrices are
    symmetric with a diagonal of 0, so the pull on a split e is eᵀ·pull·(1 − e).
    """

    loss: float
    pull: Floats
    curvature: Floats | None  # None where it is 1 for every pair


@dataclass(frozen=True, eq=False)
class Fold:
    """A part of the data to fit, and the loss of a solution on the rest."""

    training: Objective
    held_out_loss: Callable[[Solution], float]


class Objective(ABC):
    """A convex loss over feature weights, with the constant and any biases left free."""

    labels: tuple[str, ...]
    kernels: tuple[Kernel, ...]  # the kinds of feature that may be found
    observations: float  # observed pairs, or trials
    constant: bool  # whether the constant is fitted, rather than 0

    @abstractmethod
    def solve(
        self, bits: Bools, common: Bools, *, costs: Floats | None = None, start: Solution | None = None
    ) -> Solution:
        """Minimise loss + costs·weights. The weights of `start` line up with the first columns of `bits`."""

    @abstractmethod
    def slope(self, solution: Solution) -> Slope:
        """The pull and the curvature on every pair."""

    @abstractmethod
    def gradient(self, design: RoughDesign, point: Floats) -> Floats:
        """The derivatives, to about six digits, by a point: any log biases, then the constant, then the weights."""

    @abstractmethod
    def misfit(self, loss: float) -> float:
        """−2 ln L up to a constant, for information criteria."""

    @abstractmethod
    def folds(self, count: int, rng: np.random.Generator) -> list[Fold]:
        """Folds for choosing a penalty or a size."""
