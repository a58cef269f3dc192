"""What all permutation tests share."""

import numpy as np

from similitude.arrays import Floats, Ints


def relabellings(count: int, size: int, rng: np.random.Generator) -> Ints:
    """Random orders of `size` objects, one to a row."""
    return rng.permuted(np.tile(np.arange(size), (count, 1)), axis=1)


def tie_bar(observed: Floats) -> Floats:
    """What a statistic must reach to be as large as the observed one. Those equal but for rounding are ties."""
    return observed - 1e-9 * (1 + np.abs(observed))


def share_reaching(observed: Floats, draws: Floats) -> Floats:
    """The share of the arrangements, the observed one among them, that give a statistic at least as large.

    `draws` has a row for each other arrangement.
    """
    return ((draws >= tie_bar(observed)).sum(axis=0) + 1) / (len(draws) + 1)
