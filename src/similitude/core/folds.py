"""Splitting data for cross-validation: by subjects or items where there are enough, otherwise by trials or pairs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, TypeVar

import numpy as np
from scipy import sparse

from similitude.arrays import Bools
from similitude.core import items
from similitude.core.losses import Rated
from similitude.data.confusions import Confusions
from similitude.data.proximities import Proximities

Data = TypeVar("Data", Confusions, Proximities)


def sampling_unit(data: Confusions | Proximities) -> Literal["subjects", "trials", "pairs"]:
    """What is taken to vary by default. Trials allow for the items that they share."""
    if len(data.subjects) >= items.FEWEST_SUBJECTS and items.item_effect(data) == 1:
        return "subjects"
    return "trials" if isinstance(data, Confusions) else "pairs"


def held_out_unit(data: Confusions | Proximities) -> str:
    """What `folds` keeps whole."""
    return "items" if items.item_effect(data) > 1 else sampling_unit(data)


def pooling(data: Confusions | Proximities) -> str:
    """The end of a phrase that says what the table was summed or averaged over."""
    groups = {"subject": data.subjects, "condition": data.conditions}
    parts = [
        f"{len(names):,} {kind}s pooled" if names[1:] else f"{kind} {names[0]}"
        for kind, names in groups.items()
        if names
    ]
    return f" ({', '.join(parts)})" if parts else ""


def folds(data: Data, count: int, rng: np.random.Generator) -> Iterator[tuple[Data, Data]]:
    """Up to `count` pairs of (training, held-out) data, all on the same labels. No part is empty."""
    if (unit := held_out_unit(data)) == "subjects":
        order = rng.permutation(len(data.subjects))
        for held in np.array_split(order, min(count, len(order))):
            yield data.take_subjects(np.setdiff1d(order, held)), data.take_subjects(np.sort(held))
    elif isinstance(data, Confusions):
        yield from (items.folds if unit == "items" else _by_trials)(data, count, rng)
    else:
        yield from _by_pairs(data, count, rng)


def _by_trials(data: Confusions, count: int, rng: np.random.Generator) -> Iterator[tuple[Confusions, Confusions]]:
    """Put each trial in a fold at random."""
    table = data.sparse
    shares = np.zeros((count, table.nnz), dtype=np.int64)
    left = table.data.copy()
    for fold in range(count):
        shares[fold] = rng.binomial(left, 1 / (count - fold))
        left -= shares[fold]

    def part(counts: np.ndarray) -> Confusions:
        cells = sparse.csr_array((counts, table.indices, table.indptr), shape=table.shape, copy=True)
        cells.eliminate_zeros()
        return data.with_table(cells)

    for held in shares:
        if held.any() and (held != table.data).any():
            yield part(table.data - held), part(held)


def _by_pairs(data: Proximities, count: int, rng: np.random.Generator) -> Iterator[tuple[Proximities, Proximities]]:
    upper = Rated.of(data).cells
    assigned = np.full(upper.shape, -1, dtype=np.int16)
    assigned[upper] = rng.permutation(int(upper.sum())) % count
    for fold in range(count):
        held = _sparing_bridges(assigned == fold, upper)
        if held.any():
            held |= held.T
            yield data.hiding(held), data.hiding(~held)


def _sparing_bridges(held: Bools, observed: Bools) -> Bools:
    """Put back the held-out pairs without which the objects would fall into unconnected groups."""
    kept = observed & ~held
    if 2 * (kept.sum(axis=0) + kept.sum(axis=1)).min() >= len(kept) - 1:
        return held  # two groups cannot both hold more than half of the objects
    from scipy.sparse.csgraph import minimum_spanning_tree

    return held & (minimum_spanning_tree(observed + held.astype(float)).toarray() == 0)
