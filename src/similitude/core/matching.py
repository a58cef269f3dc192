"""Saying a found feature in the words of the user's own feature table."""

from __future__ import annotations

import numpy as np

from similitude.arrays import Bools
from similitude.data.features import Features
from similitude.data.labels import listing

# Conjunctions grow with the square of the table, and past this many features one would match by luck.
_MOST_FOR_CONJUNCTIONS = 40
# An exact conjunction reads better than a single feature with one exception.
_CONJUNCTION_COST = 0.7


def match_features(found: Features, known: Features) -> list[str]:
    """For each found feature a phrase such as "same as voiced" or "nasal, plus z"; empty if nothing is near."""
    names, sets, costs = _vocabulary(known)
    if not names:
        return [""] * len(found)
    labels = np.array(found.labels, dtype=object)
    phrases = []
    for members in found.bits.T:
        misses = (members[:, None] != sets).sum(axis=0)
        # A conjunction with exceptions could describe anything, and so could any conjunction for one object.
        smaller = min(members.sum(), (~members).sum())
        allowed = np.where(costs < _CONJUNCTION_COST, smaller // 3, smaller // 6 if smaller > 1 else -1)
        best = np.argmin(np.where(misses <= allowed, misses + costs, np.inf))
        exceptions = (("plus", labels[members & ~sets[:, best]]), ("without", labels[sets[:, best] & ~members]))
        changes = [f"{word} {listing(which, 4)}" for word, which in exceptions if len(which)]
        phrase = ", ".join([names[best], *changes]) if changes else f"same as {names[best]}"
        phrases.append(phrase if misses[best] <= allowed[best] else "")
    return phrases


def _vocabulary(known: Features) -> tuple[list[str], Bools, np.ndarray]:
    """The known features, their negations and their pairs, each with a cost in misplaced objects."""
    count = len(known)
    names = [*known.names, *(f"not {name}" for name in known.names)]
    sets = np.hstack([known.bits, ~known.bits])
    costs = np.repeat([0.0, 0.1], count)
    if count <= _MOST_FOR_CONJUNCTIONS:
        first, second = np.triu_indices(2 * count, 1)
        names += [f"{names[a]} {word} {names[b]}" for word in ("and", "or") for a, b in zip(first, second, strict=True)]
        sets = np.hstack([sets, sets[:, first] & sets[:, second], sets[:, first] | sets[:, second]])
        costs = np.r_[costs, np.tile(_CONJUNCTION_COST + costs[first] + costs[second], 2)]
    used = np.flatnonzero(sets.any(axis=0) & ~sets.all(axis=0))
    return [names[k] for k in used], sets[:, used], costs[used]
