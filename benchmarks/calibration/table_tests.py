"""How often `order_test`, `transmission` and `differences` reject at 5% when there is nothing to find.

A rate for "each" test is the mean over the rows of one kind; one for "any" is the chance that some row of that kind
has an adjusted p-value of 5% or less. Exact tests on tiny counts cannot spend their whole level, so they reject less.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

import similitude as sim

SIZE, PERMUTATIONS = 10, 199
FIRST, SECOND = np.triu_indices(SIZE, 1)


def logits(rng, spread):
    points = rng.normal(0, spread, (SIZE, 3))
    return rng.normal(0, 0.3, SIZE) - np.linalg.norm(points[:, None] - points, axis=2)


def arbitrary_features(rng):
    return sim.Features(np.column_stack([rng.permutation(SIZE) < members for members in (5, 5, 4, 4, 3)]))


def unrelated_features(rng, *, spread, trials):
    """Structured confusions, and features that have nothing to do with them."""
    data = sim.Confusions(rng.multinomial(trials, softmax(logits(rng, spread), axis=1)) + np.eye(SIZE, dtype=int))
    options = {"features": arbitrary_features(rng), "permutations": PERMUTATIONS, "seed": int(rng.integers(2**31))}
    order = sim.order_test(data, **options)["p_value"] <= 0.05
    return {
        "order_test, overall": order.iloc[-1],
        "order_test, each stimulus": order.iloc[:-1].mean(),
        "transmission, each feature": (sim.transmission(data, **options)["p_value"].iloc[:-1] <= 0.05).mean(),
    }


def two_tables(rng, *, spread, trials):
    probabilities = softmax(logits(rng, spread), axis=1)
    return sim.Confusions.stack([rng.multinomial(count, probabilities) for count in trials])


def same_items(rng, *, items):
    """Two classifiers of equal merit, and items that differ much in how they mislead both."""
    stimulus = np.repeat(np.arange(SIZE), items)
    shared = logits(rng, 0.8)[stimulus] + rng.normal(0, 2, (len(stimulus), SIZE))
    responses = (shared + rng.gumbel(size=(2, *shared.shape))).argmax(axis=2)
    subject, item = np.indices(responses.shape).reshape(2, -1)
    return sim.Confusions.from_trials(np.tile(stimulus, 2), responses.ravel(), subject=subject, item=item)


def subjects_who_differ(rng, *, within, trials):
    """Two conditions alike on average, with effects of the subject and of the subject in each condition."""
    own = logits(rng, 0.8) * rng.lognormal(0, 0.3, (2, 12, 1, 1)) + rng.normal(0, 0.4, (12, SIZE, SIZE))
    counts = rng.multinomial(np.reshape(trials, (2, 1, 1)), softmax(own + rng.normal(0, 0.3, own.shape), axis=3))
    if not within:
        counts[0, :5] = counts[1, 5:] = 0
    condition, subject, stimulus, response = cells = np.nonzero(counts)
    return sim.Confusions.from_trials(stimulus, response, count=counts[cells], subject=subject, condition=condition)


def raters(rng, *, within):
    true = rng.uniform(3, 9, len(FIRST)) * rng.lognormal(0, 0.2, (16, 1)) + rng.normal(0, 1, (2, 16, 1))
    ratings = np.abs(true + rng.normal(0, 1, true.shape))
    if not within:
        ratings[0, :6] = ratings[1, 6:] = np.nan
    condition, subject, pair = cells = np.nonzero(~np.isnan(ratings))
    return sim.Dissimilarities.from_pairs(
        FIRST[pair], SECOND[pair], ratings[cells], subject=subject, condition=condition
    )


def no_difference(make, rng):
    data, seed = make(rng), int(rng.integers(2**31))
    table = sim.differences(data, arbitrary_features(rng), permutations=PERMUTATIONS, seed=seed)
    plain, adjusted = ((table[column] <= 0.05).groupby(table["kind"]) for column in ("p_value", "p_adjusted"))
    each, some = plain.mean(), adjusted.any()
    return {
        "differences, overall": each["overall"],
        "differences, any feature": some["feature"],
        "differences, any pair": some["pair"],
        "differences, each pair": each["pair"],
    }


TWO_SIDES = {
    "two dense tables": partial(two_tables, spread=0.5, trials=(1000, 1000)),
    "two sparse tables, 100 and 30 trials a row": partial(two_tables, spread=2.0, trials=(100, 30)),
    "two classifiers on the same items": partial(same_items, items=150),
    "12 subjects who differ, each in both conditions": partial(subjects_who_differ, within=True, trials=(60, 60)),
    "the same, with 120 and 30 trials a row": partial(subjects_who_differ, within=True, trials=(120, 30)),
    "7 and 5 subjects who differ": partial(subjects_who_differ, within=False, trials=(60, 60)),
    "16 raters, each in both conditions": partial(raters, within=True),
    "10 and 6 raters": partial(raters, within=False),
}
SCENARIOS: dict[str, Callable[[np.random.Generator], dict[str, float]]] = {
    "dense table, unrelated features": partial(unrelated_features, spread=0.7, trials=500),
    "sparse table, unrelated features": partial(unrelated_features, spread=2.0, trials=60),
} | {name: partial(no_difference, make) for name, make in TWO_SIDES.items()}


def rows(replicates: int, seed: int, only: str = "") -> Iterator[dict]:
    """A rate of rejection for each procedure in each scenario whose name holds `only`."""
    for number, (scenario, replicate) in enumerate(SCENARIOS.items()):
        if only not in scenario:
            continue
        rng, totals = np.random.default_rng([seed, number]), defaultdict(float)
        for _ in range(replicates):
            for procedure, rejected in replicate(rng).items():
                totals[procedure] += float(rejected)
        for procedure, total in totals.items():
            yield {
                "procedure": procedure,
                "scenario": scenario,
                "kind": "rejection",
                "rate": total / replicates,
                "replicates": replicates,
            }


if __name__ == "__main__":
    print(pd.DataFrame(rows(1000, 0)).to_string(index=False))
