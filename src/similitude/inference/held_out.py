"""Scoring fits on data that they did not see, and the uncertainty of the differences between models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from similitude.arrays import Floats, Ints
from similitude.core.count_fit import CountFit
from similitude.core.folds import held_out_unit
from similitude.core.items import item_codes
from similitude.core.losses import Observed, Rated
from similitude.core.proximity_fit import ProximityFit
from similitude.data.cells import Cells
from similitude.data.confusions import Confusions
from similitude.data.proximities import Proximities
from similitude.solvers.two_groups import combined

# Trials added to each cell of a prediction. Every model is scored at the amount that suits it best.
SMOOTHINGS = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0)


@dataclass(frozen=True)
class Score:
    """One model's result in cross-validation.

    Attributes:
        loss: The held-out deviance, or residual sum of squares.
        se: The standard error of its difference from the best model's.
        smoothing: For counts, the trials added to each cell of the model's predictions.
        vaf: For proximities, the share of the held-out ratings' variance that was predicted.
    """

    loss: float
    se: float
    smoothing: float | None = None
    vaf: float | None = None


class HeldOutTrials:
    """The held-out cells of every fold, end to end."""

    def __init__(self, folds: Sequence[tuple[Confusions, Confusions]], unit: str) -> None:
        helds = [held for _, held in folds]
        if unit == "trials":
            tables = [Cells(cells.rows, cells.columns, cells.counts.astype(int)) for cells in map(Observed.of, helds)]
        else:
            tables = [held.cells for held in helds]
        self.fold = _numbered([cells.count for cells in tables])
        self.rows, self.columns, self.counts = (
            np.concatenate([getattr(cells, name) for cells in tables]) for name in ("stimulus", "response", "count")
        )
        self.subject = self.item = None
        if unit == "subjects":
            self.subject = combined(self.fold, np.concatenate([np.asarray(cells.subject) for cells in tables]))
        elif unit == "items":
            self.item = combined(self.fold, np.concatenate([item_codes(held) for held in helds]))
        self.trained_on = np.array([training.totals for training, _ in folds])[self.fold, self.rows]
        self.size = len(folds[0][0].labels)
        pooled = sparse.csr_array((self.counts, (self.rows, self.columns)), shape=(self.size, self.size))
        self.proportions = pooled[self.rows, self.columns] / pooled.sum(axis=1)[self.rows]

    def predict(self, fit: CountFit, fold: int) -> Floats:
        """The probabilities that a fold's fit gives to that fold's held-out cells."""
        return fit.probabilities_at(self.rows[self.fold == fold], self.columns[self.fold == fold])

    def losses(self, predicted: Floats) -> tuple[Floats, dict[str, float]]:
        """Each cell's part in the held-out deviance, at the best smoothing."""

        def parts(added: float) -> Floats:
            trials = self.trained_on.clip(1)
            with np.errstate(divide="ignore"):
                return (
                    2
                    * self.counts
                    * np.log(self.proportions * (trials + self.size * added) / (trials * predicted + added))
                )

        best = min(SMOOTHINGS, key=lambda added: parts(added).sum())
        return parts(best), {"smoothing": best}

    def standard_error(self, differences: Floats) -> float:
        """Of the summed difference: between subjects, or between the items or the trials of each stimulus."""
        if self.subject is not None:
            return _between(self.subject, differences, self.counts)
        row_means = np.bincount(self.rows, differences) / np.bincount(self.rows, self.counts).clip(1)
        if self.item is not None:
            return float(np.linalg.norm(np.bincount(self.item, differences - self.counts * row_means[self.rows])))
        return float(np.sqrt(self.counts @ (differences / self.counts - row_means[self.rows]) ** 2))


class HeldOutRatings:
    """The held-out ratings of every fold, end to end."""

    def __init__(self, folds: Sequence[tuple[Proximities, Proximities]], by_subject: bool, directed: bool) -> None:
        parts = [
            (k, Rated.of(part, directed=directed))
            for k, (_, held) in enumerate(folds)
            for part in _units(held, by_subject)
        ]
        self.fold = np.concatenate([np.full(len(rated.values), k) for k, rated in parts])
        self.cells = np.concatenate([np.flatnonzero(rated.cells) for _, rated in parts])
        if by_subject:
            self.unit = _numbered([rated.values for _, rated in parts])
        else:
            size = len(folds[0][0].labels)
            rows, columns = np.divmod(self.cells, size)
            self.unit = np.minimum(self.cells, columns * size + rows)
        values, weights = (
            np.concatenate([getattr(rated, name) for _, rated in parts]) for name in ("values", "weights")
        )
        self.rated = Rated(np.arange(len(values)), values, weights)

    def predict(self, fit: ProximityFit, fold: int) -> Floats:
        """The values that a fold's fit gives to that fold's held-out pairs."""
        return fit.expected_array.ravel()[self.cells[self.fold == fold]]

    def losses(self, predicted: Floats) -> tuple[Floats, dict[str, float]]:
        """Each rating's weighted squared error."""
        errors = self.rated.squared_errors(predicted)
        return errors, {"vaf": self.rated.vaf(float(errors.sum()))}

    def standard_error(self, differences: Floats) -> float:
        """Of the summed difference: between subjects, or between pairs with their two directions together."""
        return _between(self.unit, differences, np.ones(len(differences)))


def held_out(data: Confusions | Proximities, folds: Sequence[Any], directed: bool) -> HeldOutTrials | HeldOutRatings:
    """The held-out side of the folds of `data`."""
    if isinstance(data, Confusions):
        return HeldOutTrials(folds, held_out_unit(data))
    return HeldOutRatings(folds, held_out_unit(data) == "subjects", directed)


def scores(held: HeldOutTrials | HeldOutRatings, predictions: dict[str, Floats]) -> dict[str, Score]:
    """Each model's held-out loss, with the standard error of its paired difference from the best."""
    losses = {name: held.losses(predicted) for name, predicted in predictions.items()}
    best = min((parts for parts, _ in losses.values()), key=np.sum, default=0)
    return {
        name: Score(float(parts.sum()), held.standard_error(parts - best), **extras)
        for name, (parts, extras) in losses.items()
    }


def _units(held: Any, by_subject: bool) -> list[Any]:
    return list(held.split("subject").values()) if by_subject else [held]


def _numbered(parts: Sequence[np.ndarray]) -> Ints:
    return np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _between(units: Ints, differences: Floats, sizes: Floats) -> float:
    """The standard error of a total, from the spread between independent units of unequal sizes."""
    totals, shares = np.bincount(units, differences), np.bincount(units, sizes) / sizes.sum()
    count = int(np.count_nonzero(shares))
    return float(np.sqrt(count / max(count - 1, 1) * np.sum((totals - shares * totals.sum()) ** 2)))
