"""Saying which objects have too few rated pairs for their place in a space to be identified."""

from collections.abc import Iterator

import numpy as np

from similitude.arrays import Bools
from similitude.data.labels import listing
from similitude.data.proximities import Proximities


def unplaced(data: Proximities, rated: Bools, dims: int) -> Iterator[str]:
    """The note on objects with no more pairs than dimensions."""
    labels, linked = np.array(data.labels, dtype=object), rated | rated.T
    pairs = linked.sum(axis=1)
    if (few := pairs <= min(dims, len(labels) - 2)).any():
        yield f"Too few pairs were rated to fix the place of {listing(labels[few])}."
