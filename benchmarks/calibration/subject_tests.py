"""Tests of factors, of nested models over subjects and of outliers, and intervals for transmitted information.

Subjects depart from their population's table by amounts with a mean of 0, so that this table is in the model.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from fit_tests import FEW_DRAWS
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import entropy

import similitude as sim
from similitude.core import monte_carlo

SIZE = 12
TABLE = pd.DataFrame({"place": list("abcd") * 3, "voiced": np.arange(SIZE) // 6, "nasal": [1, 1, 1] + [0] * 9})
TRAITS, OTHERS = sim.Features(TABLE), sim.Features(TABLE[["voiced", "nasal"]])
DIFFERS = (TRAITS.bits[:, None] ^ TRAITS.bits).astype(float)
WEIGHTS = np.array([0, 0, 0, 0, 0.8, 0.5])  # place has no effect
CHANCES = softmax(2 * np.eye(SIZE) - DIFFERS @ WEIGHTS, axis=1)
LINE = np.linspace(0, 3, SIZE)[:, None]
FIRST, SECOND = np.triu_indices(SIZE, 1)


def listeners(rng, trials, *, spread=0.0, skill=0.0, chances=CHANCES):
    """They differ by `spread` in each weight, and by `skill` in the logarithm of their rate of errors."""
    tables = []
    for count in trials:
        own = DIFFERS @ rng.normal(0, spread, 6)
        table = chances * (1 + (own - (chances * own).sum(axis=1, keepdims=True)).clip(-1, 1))
        table /= table.sum(axis=1, keepdims=True)
        if skill:
            rate = min(rng.lognormal(-2.5, skill), 1)
            table = rate * table + (1 - rate) * np.eye(SIZE)
        tables.append(sim.Confusions(rng.multinomial(count, table)))
    return sim.Confusions.stack(tables) if len(tables) > 1 else tables[0]


def raters(rng, count, *, spread=0.0, effects=0.0, misfit=0.0, missing=0.0):
    own = rng.normal(0, effects, (count, SIZE))
    means = 8 + rng.normal(WEIGHTS, spread, (count, 6)) @ DIFFERS[FIRST, SECOND].T + rng.normal(0, misfit, len(FIRST))
    ratings = rng.normal(means + own[:, FIRST] + own[:, SECOND], 0.5)
    subject, pair = np.nonzero(rng.random(ratings.shape) >= missing)
    subjects = {"subject": subject} if count > 1 else {}
    return sim.Dissimilarities.from_pairs(
        FIRST[pair], SECOND[pair], ratings[subject, pair], labels=range(SIZE), **subjects
    )


def _model(data):
    return (sim.FeatureChoice if isinstance(data, sim.Confusions) else sim.FeatureNetwork)(TRAITS)


def factor(make, rng):
    data = make(rng)
    return sim.factor_tests(sim.fit(data, _model(data)))["p_value"]["place"] <= 0.05


def weights_covered(make, rng):
    return _covers(sim.fit(make(rng), sim.FeatureChoice(TRAITS)).weights[WEIGHTS > 0], WEIGHTS[WEIGHTS > 0])


def _covers(table, truth):
    return np.mean((table["lower"] <= truth + 1e-9) & (truth - 1e-9 <= table["upper"]))


def pooled(make, model, of, *, resample=False, rows=slice(None)):
    """Intervals for the fit to the mean table of some `listeners`."""
    rate = 1.0
    if skill := make.keywords.get("skill"):
        rate = np.random.default_rng(0).lognormal(-2.5, skill, 10**6).clip(max=1).mean()
    mean = sim.Confusions(np.rint(1e9 * (rate * CHANCES + (1 - rate) * np.eye(SIZE))))
    truth = sim.fit(mean, model).intervals(of)["estimate"].to_numpy()

    def covered(rng):
        fit = sim.fit(make(rng), model)
        table = sim.bootstrap(fit, of=of, replicates=79, n_jobs=1) if resample else fit.intervals(of)
        return _covers(table[rows], truth[rows])

    return covered


def equal_pairs(make, rng):
    """Stimuli 3, 4 and 5 have the same features that matter, and so have 6 to 11."""
    fit = sim.fit(make(rng), sim.SimilarityChoice())
    return np.mean(sim.contrast(fit, ["3:4 - 6:7", "3:5 - 8:9", "3:6 - 4:10", "0:3 - 1:5"])["p_value"] <= 0.05)


def equal_groups(make, rng):
    data = sim.Confusions.stack({name: make(rng) for name in "ab"}, by="condition")
    tests = sim.contrast(sim.fit(data, sim.SimilarityChoice()), of="similarity", by="condition", n_jobs=1)
    return np.mean(tests["p_value"] <= 0.05)


def nested(make, smaller, larger, rng):
    data = make(rng)
    fits = (sim.fit(data, model, starts=2, n_jobs=1) for model in (smaller, larger))
    return sim.likelihood_ratio(*fits, n_jobs=1)["p_value"].item() <= 0.05


def named(make, rng):
    """Whether any subject is named, but for one who is odd."""
    data = make(rng)
    table = sim.outliers(data, _model(data), seed=int(rng.integers(2**31)), n_jobs=1)
    return (table["p_adjusted"].drop("odd", errors="ignore") <= 0.05).any()


def with_odd_one(rng, usual=(20, 20, 40, 80), trials=40, shift=1.0):
    odd = listeners(rng, [trials], chances=softmax(np.log(CHANCES) - shift * DIFFERS.sum(axis=2), axis=1))
    return sim.Confusions.stack({**listeners(rng, usual).split("subject"), "odd": odd})


def scale_alone(rng, count=12):
    usual = DIFFERS[FIRST, SECOND] @ WEIGHTS + rng.normal(0, 0.3, len(FIRST))
    ratings = rng.normal(rng.normal(8, 1, (count, 1)) + rng.normal(1, 0.3, (count, 1)) * usual, 0.5)
    table = sim.individual_differences(sim.Dissimilarities.stack(list(ratings)), sim.FeatureNetwork(TRAITS), n_jobs=1)
    return table["p_value"]["own scale"] <= 0.05


def classifiers(rng, count, images=60):
    """Each gives a common response to four images in five, and draws its own for the rest."""
    truth = np.repeat(np.arange(SIZE), images)
    common, *own = rng.multinomial(1, CHANCES[truth], (count + 1, len(truth))).argmax(axis=2)
    given = {number: np.where(rng.random(len(truth)) < 0.8, common, each) for number, each in enumerate(own)}
    return sim.Confusions.from_trials(truth, given)


def misfit(make, rng):
    return sim.goodness_of_fit(sim.fit(make(rng), sim.FeatureChoice(TRAITS)), n_jobs=1)["p_value"].item() <= 0.05


def _population(scale, spread, rng, count):
    distances = DIFFERS @ [0.35, 0.35, 0.35, 0.35, 1.5, 2] + 1 - np.eye(SIZE)
    return softmax(-distances * scale * rng.lognormal(0, spread, (count, 1, 1)), axis=2)


def transmitted(scale, trials, subjects=1, spread=0.0):
    """Subjects differ in their scale, which near a perfect score makes their errors differ by large factors."""
    mean = _population(scale, spread, np.random.default_rng(0), 20_000).mean(axis=0)
    members = [pd.get_dummies(TABLE[name]).to_numpy(float) for name in TABLE] + [np.eye(SIZE)]
    joints = (each.T @ mean @ each for each in members)
    truth = np.array([entropy(j.sum(axis=0)) + entropy(j.sum(axis=1)) - entropy(j.ravel()) for j in joints]) / np.log(2)

    def covered(rng):
        tables = rng.multinomial(trials, _population(scale, spread, rng, subjects))
        data = sim.Confusions.stack(list(tables)) if subjects > 1 else sim.Confusions(tables[0])
        table = sim.transmission(data, TRAITS, intervals=True, permutations=1, n_jobs=1)
        return _covers(table, truth)

    return covered


def scenarios():
    """Each is a procedure, a scenario, its share of the replicates, and a function from a generator to outcomes."""
    groups = {
        "4 subjects alike": partial(listeners, trials=[100] * 4),
        "3 subjects who differ": partial(listeners, trials=[200] * 3, spread=0.15),
        "6 unequal subjects who differ": partial(listeners, trials=(50, 100, 100, 200, 200, 400), spread=0.15),
        "16 subjects who differ, 20 trials": partial(listeners, trials=[20] * 16, spread=0.15),
        "5 subjects, a few of whom make most errors": partial(listeners, trials=[2000] * 5, spread=0.15, skill=1.2),
    }
    others = {
        "one table of counts, 30 trials": partial(listeners, trials=[30]),
        "one table of ratings with object effects": partial(raters, count=1, effects=0.3),
        "10 raters who differ": partial(raters, count=10, spread=0.2, effects=0.2),
    }
    for name, make in (groups | others).items():
        yield "factor_tests", name, 0.5, partial(factor, make)
    without, one_more = sim.FeatureChoice(OTHERS), TABLE.assign(place=TABLE["place"] == "a")
    additions = {
        "one more feature": sim.FeatureChoice(sim.Features(one_more)),
        "a factor": sim.FeatureChoice(TRAITS),
        "every similarity": sim.SimilarityChoice(),
    }
    for added, larger in additions.items():
        for name, make in groups.items():
            yield f"likelihood_ratio, {added}", name, 0.4, partial(nested, make, without, larger)
    on_a_line = partial(listeners, trials=[300] * 5, spread=0.1, chances=softmax(-cdist(LINE, LINE), axis=1))
    spaces = partial(nested, on_a_line, sim.DistanceChoice(1), sim.DistanceChoice(2))
    yield "likelihood_ratio, one more dimension", "5 subjects who differ", 0.1, spaces
    panels = {
        "5 unequal subjects alike": partial(listeners, trials=(10, 20, 20, 40, 80)),
        "4 such subjects beside an odd one": with_odd_one,
        "6 raters alike, shared misfit, a fifth missing": partial(raters, count=6, misfit=0.5, missing=0.2),
    }
    for name, make in panels.items():
        yield "outliers, any subject", name, 0.4, partial(named, make)
    tables = {
        "one table at chance": (0, 50),
        "one table, 10 trials": (1, 10),
        "one table, 1,000 trials": (1, 1000),
        "one table near a perfect score": (3, 50),
        "10 subjects who differ": (0.7, 20, 10, 0.25),
        "5 subjects who differ, near chance": (0.2, 500, 5, 0.4),
        "5 subjects who differ, high scores": (2, 500, 5, 0.25),
        "5 subjects who differ, near a perfect score": (3, 1000, 5, 0.25),
    }
    for name, design in tables.items():
        yield "Interval of transmission", name, 0.4, transmitted(*design)
    name = "5 subjects, a few of whom make most errors"
    yield "Interval of a weight", name, 0.4, partial(weights_covered, groups[name])
    three = partial(with_odd_one, usual=(15, 15), trials=60, shift=0.25)
    yield "outliers, any subject", "2 subjects beside a slightly odd one with most trials", 0.4, partial(named, three)
    twelve = partial(listeners, trials=[500] * 12, spread=0.15, skill=1.2)
    free, given = sim.SimilarityChoice(), sim.FeatureChoice(TRAITS)
    panels = {
        name: groups[name],
        "12 subjects, a few of whom make most errors": twelve,
        "6 subjects whose rates of errors differ moderately": partial(twelve, trials=[500] * 6, skill=0.4),
    }
    for name, make in panels.items():
        yield "Interval of a similarity", name, 0.3, pooled(make, free, "similarity")
        yield "Interval of a bias", name, 0.3, pooled(make, free, "bias")
        yield "Interval of a probability", name, 0.3, pooled(make, free, "probabilities")
        yield "Interval of a constant", name, 0.6, pooled(make, given, "constant")
        yield "Contrast of similarities", name, 0.3, partial(equal_pairs, make)
        yield "Contrast of a similarity between conditions", name, 0.2, partial(equal_groups, make)
        yield "Bootstrap interval of a similarity", name, 0.2, pooled(make, free, "similarity", resample=True)
        weights = pooled(make, given, "weights", resample=True, rows=WEIGHTS > 0)
        yield "Bootstrap interval of a weight", name, 0.2, weights
    for name, make in {
        "16 subjects who differ, 20 trials": groups["16 subjects who differ, 20 trials"],
        "12 subjects, a few of whom make most errors": twelve,
        "10 raters who differ": others["10 raters who differ"],
    }.items():
        yield "outliers, any subject", name, 0.3, partial(named, make)
    yield "individual_differences, own scale", "12 raters with their own offsets and slopes", 0.3, scale_alone
    for count in (2, 4):
        make, name = partial(classifiers, count=count), f"{count} classifiers that mostly agree on the same items"
        yield "Interval of a weight", name, 0.4, partial(weights_covered, make)
        yield "p_value", name, 0.3, partial(misfit, make)


def rows(replicates, seed, only=""):
    """A rate for each scenario whose procedure or name holds `only`."""
    for number, (procedure, scenario, share, outcomes) in enumerate(scenarios()):
        if only in f"{procedure} {scenario}":
            rng, count = np.random.default_rng([seed, number]), max(int(replicates * share), 1)
            with patch.multiple(monte_carlo, **FEW_DRAWS):
                rate = np.mean([outcomes(rng) for _ in range(count)])
            kind = "coverage" if "interval" in procedure.lower() else "rejection"
            yield {"procedure": procedure, "scenario": scenario, "kind": kind, "rate": rate, "replicates": count}
