"""Least squares for distances plus a term for each row and each column of an asymmetric table."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from similitude.arrays import Floats
from similitude.solvers.configurations import Effort, Spread, budget, search
from similitude.solvers.geometry import canonical_axes, useful_dims
from similitude.solvers.landscape import SHARP, rounded
from similitude.solvers.pair_list import PairList
from similitude.solvers.scaling import rough_distances, scale, stress_landscape, stress_of, usual_starts

# Distances beyond this many times the typical dissimilarity meet the barrier.
_FAR = 10.0


@dataclass(frozen=True)
class Densities:
    """A fit d_ij + rows_i + columns_j. If the terms are tied, `rows` takes the same `share` of each object's sum."""

    coordinates: Floats
    rows: Floats
    columns: Floats
    share: float = 0.5
    effort: Effort = field(default_factory=Effort)


@dataclass(frozen=True)
class DensityLoss:
    """Σ w (δ_ij − d_ij − r_i − k_j)² over ordered pairs, with weights that sum to 1.

    Untied, the extras are r and k. Tied, r = |p| c and k = |1 − p| c, and the extras are c and p; c is kept at or
    above 0 if `bounded`. Where the terms are unbounded they can make up for a point that leaves for infinity, so a
    barrier on the distances, which shrinks with the blur, keeps it finite.
    """

    pairs: PairList
    values: Floats
    weights: Floats
    tied: bool
    bounded: bool
    floor: float = 1e-6

    @cached_property
    def extras(self) -> Floats:
        return np.r_[np.full(self.pairs.size, 0.2), 0.5] if self.tied else np.zeros(2 * self.pairs.size)

    def terms(self, extras: Floats, blur: float = SHARP) -> Floats:
        """r and then k, for each row of extras."""
        if not self.tied:
            return extras
        density, shares = self._factors(extras, blur)[:2]
        return (shares[:, :, None] * density[:, None]).reshape(len(extras), -1)

    def __call__(self, distances: Floats, extras: Floats, blur: float) -> tuple[Floats, Floats, Floats]:
        errors = distances - self._targets(extras, blur)
        slopes = 2 * self.weights * errors
        values, by_extras = 0.5 * np.vecdot(errors, slopes), (self._margins @ slopes.T).T
        if self.tied:
            density, shares, by_density, by_share = self._factors(extras, blur)
            by_terms = by_extras.reshape(len(extras), 2, -1)
            by_p = np.vecdot(np.vecdot(by_terms, density[:, None]), by_share)
            by_extras = np.column_stack([(shares[:, None] @ by_terms)[:, 0] * by_density, by_p])
        if not self.bounded:
            barrier = np.clip(blur / 100, 1e-9, 1e-4) * self.weights * np.maximum(distances - _FAR, 0)
            values, slopes = values + np.vecdot(barrier, distances - _FAR), slopes + 2 * barrier
        return values, slopes, np.ascontiguousarray(by_extras)

    def curvature(self, distances: Floats | None, extras: Floats, blur: float) -> tuple[Floats, Floats]:
        among = (self._margins * (2 * self.weights) @ self._margins.T).toarray()
        if self.tied:
            density, shares, by_density, by_share = (part[0] for part in self._factors(extras[None], blur))
            signs = np.where(by_density < 0, -1.0, 1.0)
            jacobian = np.column_stack([np.kron(shares[:, None], np.diag(signs)), np.kron(by_share, density)])
            among = jacobian.T @ among @ jacobian
            if distances is not None:
                # What holds a density or a share at its bound of 0.
                errors = distances - self._targets(extras[None], blur)[0]
                pressure = (self._margins @ (2 * self.weights * errors)).reshape(2, -1)
                on_density = np.maximum(shares @ pressure, 0) / density if self.bounded else 0 * density
                among += np.diag(np.r_[on_density, (np.maximum(pressure @ density, 0) / shares).sum()])
        return 2 * self.weights, among + 1e-3 / self.pairs.size * np.eye(len(among))

    def placement(self, distances: Floats, extras: Floats, sites: Floats) -> Floats:
        pulls = self.pairs.square(self.weights * self._targets(extras[None], SHARP)[0])
        return self.pairs.square(self.weights) @ sites**2 - 2 * pulls @ sites

    def _targets(self, extras: Floats, blur: float) -> Floats:
        return self.values - (self._terms_to_pairs @ self.terms(extras, blur).T).T

    def _factors(self, extras: Floats, blur: float) -> tuple[Floats, Floats, Floats, Floats]:
        """c and the two shares, and their derivatives by their extras."""
        signed, split = extras[:, :-1], extras[:, -1:] - [0, 1]
        shares = rounded(split, blur)
        density = rounded(signed, blur) if self.bounded else signed
        return density, shares, signed / density if self.bounded else np.ones(signed.shape), split / shares

    @cached_property
    def _margins(self) -> sparse.csr_array:
        count, size = len(self.values), self.pairs.size
        where = np.r_[self.pairs.first, size + self.pairs.second], np.tile(np.arange(count), 2)
        return sparse.csr_array((np.ones(2 * count), where), shape=(2 * size, count))

    @cached_property
    def _terms_to_pairs(self) -> sparse.csr_array:
        return self._margins.T.tocsr()


def fit_densities(
    table: Floats,
    weights: Floats,
    dims: int,
    *,
    tied: bool,
    shifted: bool,
    start: Densities | None,
    starts: int | None,
    rng: np.random.Generator,
    spread: Spread,
) -> Densities:
    """Fit a square table of dissimilarities, with weight 0 on the diagonal and where a value is missing.

    `shifted` says that the table has no zero point, which takes the bound off the densities. Without a `start` the
    search begins at the next simpler model, so that the fit is no worse than that one.
    """
    size, axes = len(table), useful_dims(len(table), dims, 2)
    pairs = PairList(size, *np.array(np.nonzero(weights), dtype=np.uint32, order="C"))
    origin = float(pairs.of(table).min()) if shifted else 0.0
    values, shares = pairs.of(table) - origin, pairs.of(weights) / weights.sum()
    unit = float(np.sqrt(shares @ values**2))
    if not unit:
        return Densities(np.zeros((size, dims)), np.full(size, origin / 2), np.full(size, origin / 2))
    both = pairs.square(shares)
    means = pairs.square(shares * values) / np.where(both > 0, both, 1)
    count = budget(starts, usual_starts(size, 3), start is not None)
    if start is None and tied:
        points = scale(
            means, dims, weights=both, level="shifted" if shifted else "ratio", starts=starts, seed=rng, spread=spread
        )
        gaps = np.linalg.norm(points.coordinates[pairs.first] - points.coordinates[pairs.second], axis=1)
        half = np.full(size, (origin + shifted * shares @ (values - gaps)) / 2)
        start = Densities(points.coordinates, half, half)
    elif start is None:
        start = fit_densities(
            table, weights, dims, tied=True, shifted=shifted, start=None, starts=starts, rng=rng, spread=spread
        )

    loss = DensityLoss(pairs, values / unit, shares, tied, bounded=tied and not shifted)
    landscape = stress_landscape(loss, axes, 2, smooth=False)
    rows, columns = (
        (terms - origin * share) / unit
        for terms, share in ((start.rows, start.share), (start.columns, 1 - start.share))
    )
    extras = np.r_[rows + columns + 3e-3, np.clip(start.share, 0.01, 0.99)] if tied else np.r_[rows, columns]
    guesses = landscape.join(start.coordinates[None, :, :axes] / unit, extras)
    targets = rough_distances(stress_of(means, both, "ratio")[0])
    found = search(landscape, targets, axes, starts=count, rng=rng, spread=spread, guesses=guesses)
    rows, columns = unit * loss.terms(found.extras[None]).reshape(2, size)
    split = np.abs(found.extras[-1] - np.array([0, 1]))
    share = float(split[0] / split.sum()) if tied else 0.5
    coordinates = canonical_axes(found.coordinates, 2, dims) * unit
    return Densities(coordinates, rows + origin * share, columns + origin * (1 - share), share, found.effort)
