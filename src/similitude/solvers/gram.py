"""Sums over pairs of objects for feature models, without the pairs-by-features matrix.

`bits` is objects by features. On the scale of dissimilarity, a feature's column in that matrix is |e_i − e_j|, or
−e_i·e_j where `common` is set. Square matrices are symmetric with a diagonal of 0, and sums run over pairs i < j.
"""

import numpy as np
from scipy.linalg.blas import dtrmm

from similitude.arrays import Bools, Floats, Ints

_BLOCK = 2**20  # entries of the pair design held at a time
_LOOP_OVERHEAD = 200_000  # multiplications that take as long as one turn of a Python loop


def pair_sums(matrix: Floats, bits: Bools, common: Bools) -> Floats:
    """Each feature's column times the pairs of `matrix`: the right side of the normal equations, or the pull."""
    members = bits.astype(np.float64)
    # One triangle holds every pair, at half the cost of the whole product.
    within = np.einsum("ti,it->t", dtrmm(1.0, matrix.T, members.T, side=1), members) if len(common) else 0.0
    return np.where(common, -within, matrix.sum(axis=1) @ members - 2 * within)


def feature_distances(bits: Bools, common: Bools, weights: Floats, constant: float = 0.0) -> Floats:
    """The square matrix of constant + Σ weight·column, with a diagonal of 0."""
    members = bits.astype(np.float64)
    distances = (members * weights) @ np.where(common, -0.5 * members, 1 - members).T
    distances += distances.T
    distances += constant
    np.fill_diagonal(distances, 0.0)
    return distances


def gram_matrix(bits: Bools, common: Bools, pair_weights: Floats | None = None) -> Floats:
    """The weighted products of the features' columns. A missing pair has weight 0.

    Examples:
        >>> bits = np.array([[1, 1], [1, 0], [0, 1], [0, 1]], dtype=bool)
        >>> gram_matrix(bits, np.array([False, True]))
        array([[ 4., -2.],
               [-2.,  3.]])
    """
    size, count = bits.shape
    # A split and its complement have the same column, and the smaller side is less work.
    bits = bits ^ (~common & (2 * bits.sum(axis=0) > size))
    members = bits.astype(np.float32)  # counts of objects are exact in single precision
    shared = (members.T @ members).astype(np.float64)
    if pair_weights is None:
        return _complete_gram(size, shared, common)
    owed, by_members = _crossings(shared)
    observed = np.count_nonzero(pair_weights) // 2
    missing = size * (size - 1) // 2 - observed
    if min(missing, observed) * count * (count + 30) < by_members:
        if missing < observed and np.count_nonzero(pair_weights == 1) == 2 * observed:
            first, second = np.nonzero(np.triu(pair_weights == 0, 1))
            return _complete_gram(size, shared, common) - _listed_gram(bits, common, first, second, np.ones(missing))
        if observed * count * (count + 30) < by_members:
            first, second = np.nonzero(np.triu(pair_weights, 1))
            return _listed_gram(bits, common, first, second, pair_weights[first, second])
    return _weighted_gram(bits, shared, owed, common, pair_weights)


def with_constant(gram: Floats, common: Bools, total_weight: float) -> Floats:
    """The Gram matrix with a column of ones put first; `total_weight` is the sum of the pairs' weights."""
    bordered = np.empty((len(gram) + 1, len(gram) + 1))
    bordered[0, 0] = total_weight
    bordered[0, 1:] = bordered[1:, 0] = np.where(common, -1.0, 1.0) * gram.diagonal()
    bordered[1:, 1:] = gram
    return bordered


def _complete_gram(size: int, shared: Floats, common: Bools) -> Floats:
    sizes = shared.diagonal()
    linear = (size - 2) * shared + np.outer(sizes, sizes)
    return _assemble(common, linear, shared * (sizes - 1), 0.5 * shared * (shared - 1))


def _crossings(shared: Floats) -> tuple[Bools, float]:
    """For each feature the others with which it must sum the pairs that they share, and the work of all those sums.

    Features that are nested, as a tree's are, need no sum. Any other two are left to the one that does it cheaper.
    """
    sizes = shared.diagonal()
    crossing = (shared > 1) & (shared < sizes) & (shared < sizes[:, None])
    ranks = np.argsort(np.argsort(sizes**2 + _LOOP_OVERHEAD / crossing.sum(axis=1).clip(1), kind="stable"))
    owed = crossing & (ranks > ranks[:, None])
    counts = owed.sum(axis=1)
    return owed, float(2 * sizes**2 @ counts + _LOOP_OVERHEAD * np.count_nonzero(counts))


def _weighted_gram(bits: Bools, shared: Floats, owed: Bools, common: Bools, pair_weights: Floats) -> Floats:
    members = bits.astype(np.float64)
    reach = pair_weights @ members
    linear = members.T @ (pair_weights.sum(axis=1)[:, None] * members + reach)
    inward = members * reach
    own, inside = 0.5 * inward.sum(axis=0), shared == shared.diagonal()
    within = np.where(inside, own, inside.T * own[:, None])
    for feature in np.flatnonzero(owed.any(axis=1)).tolist():
        rows, others = bits[:, feature].nonzero()[0], owed[feature].nonzero()[0]
        block = members.take(rows, axis=0).take(others, axis=1)
        sums = 0.5 * np.einsum("it,it->t", pair_weights.take(rows, axis=0).take(rows, axis=1) @ block, block)
        within[feature, others] = within[others, feature] = sums
    gram = _assemble(common, linear, members.T @ inward, within)
    # Differences of large sums leave rounding error where a feature touches no observed pair.
    gram[np.abs(gram) <= 1e-14 * np.maximum(linear, linear.T)] = 0.0
    return gram


def _assemble(common: Bools, linear: Floats, mixed: Floats, within: Floats) -> Floats:
    """Every column is a·(e_i + e_j) + b·e_i·e_j, so its products come from the three products of those two terms."""
    a, b = np.where(common, 0.0, 1.0), np.where(common, -1.0, -2.0)
    half = a[:, None] * (0.5 * a * linear + b * mixed) + (0.5 * b[:, None] * b) * within
    return half + half.T


def _listed_gram(bits: Bools, common: Bools, first: Ints, second: Ints, weights: Floats) -> Floats:
    count = bits.shape[1]
    gram = np.zeros((count, count))
    length = _BLOCK // max(count, 1)
    for begin in range(0, len(first), length):
        part = slice(begin, begin + length)
        one, other = bits[first[part]], bits[second[part]]
        block = ((one & other & common) | ((one ^ other) & ~common)) * np.sqrt(weights[part, None])
        gram += block.T @ block
    signs = np.where(common, -1.0, 1.0)
    return gram * np.outer(signs, signs)
