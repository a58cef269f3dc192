"""How often the tests of fit, of nested models and of individual differences reject a true hypothesis at 5%."""

from functools import partial
from unittest.mock import patch

import numpy as np

import similitude as sim
from similitude.core import monte_carlo

# The level of a simulated test hardly depends on its number of draws, and 39 make the study 25 times quicker.
FEW_DRAWS = {"REPLICATES": 39, "_ENOUGH_EXCEEDING": 2, "_FIRST_BATCH": 4, "_FAR_TAIL": 0.0}


def _space(size, spread, dims, rng):
    return {"coordinates": rng.normal(0, spread, (size, dims)), "bias": np.exp(rng.normal(0, 0.3, size))}


def _fit_test(model, truth, parameters, trials, seed):
    data = sim.simulate(truth, trials=trials, seed=seed, **parameters)
    return sim.fit(data, model, seed=seed, n_jobs=1).statistics.p_value


def _nested_test(smaller, larger, truth, parameters, trials, seed):
    data = sim.simulate(truth, trials=trials, seed=seed, **parameters)
    return sim.likelihood_ratio(sim.fit(data, smaller), sim.fit(data, larger), seed=seed, n_jobs=1)["p_value"].item()


def _subjects_test(model, truth, parameters, trials, seed):
    data = sim.simulate(truth, trials=trials, subjects=4, seed=seed, **parameters)
    return sim.individual_differences(data, model, seed=seed, n_jobs=1)["p_value"]["pooled"]


def _raters_test(model, seed):
    """Six raters of a table that the model fits badly, with a tenth of the ratings missing."""
    rng = np.random.default_rng(seed)
    ratings = rng.normal(10, 2, 66) + rng.normal(0, 1, (6, 66))
    ratings[rng.random(ratings.shape) < 0.1] = np.nan
    data = sim.Dissimilarities.stack([sim.Dissimilarities(own) for own in ratings])
    return sim.individual_differences(data, model, seed=seed, n_jobs=1)["p_value"]["pooled"]


def _cycle_test(truth, parameters, trials, seed):
    return sim.cycle_condition(sim.simulate(truth, trials=trials, seed=seed, **parameters))["p_value"].to_numpy()


def scenarios(rng):
    """Each is a procedure, a scenario, its share of the replicates, and a function from a seed to p-values."""
    bits = rng.random((12, 5)) < 0.5
    four, five = sim.FeatureChoice(sim.Features(bits[:, :4])), sim.FeatureChoice(sim.Features(bits))
    weights = {"weights": [1.5, 1.2, 1.0, 0.8], "constant": 1.5}
    faint = {"weights": [0.5, 0.4, 0.3, 0.2], "constant": 0.5}
    solid, plane, free = sim.DistanceChoice(3), sim.DistanceChoice(2), sim.SimilarityChoice()
    wide, near, flat = _space(26, 2, 3, rng), _space(6, 0.7, 3, rng), _space(10, 1.6, 2, rng)
    guessing = sim.fit(sim.simulate(four, trials=10**5, **weights), sim.AllOrNone())
    fit_tests = {
        "SimilarityChoice, 26 stimuli, 100 trials (sparse)": (1, free, solid, wide, 100),
        "SimilarityChoice, 6 stimuli, 1,000 trials (dense)": (1, free, solid, near, 1000),
        "FeatureChoice, 12 stimuli, 40 trials (sparse)": (1, four, four, weights, 40),
        "FeatureChoice, a weight at 0, 500 trials (dense)": (1, five, four, faint, 500),
        "AllOrNone, 12 stimuli, 40 trials (sparse)": (1, sim.AllOrNone(), guessing, {}, 40),
        "Overlap, 12 stimuli, 40 trials (sparse)": (0.5, sim.Overlap(), four, weights, 40),
        "DistanceChoice, 10 stimuli, 60 trials (sparse)": (0.5, plane, plane, flat, 60),
        "FeatureChoice by Search, 12 stimuli, 200 trials": (0.3, sim.FeatureChoice(sim.Search()), four, weights, 200),
        "FeatureChoice by Search, 12 stimuli, 40 trials": (0.3, sim.FeatureChoice(sim.Search()), four, weights, 40),
        "FeatureChoice by Lasso, 12 stimuli, 40 trials": (0.08, sim.FeatureChoice(), four, weights, 40),
    }
    for scenario, (share, *design) in fit_tests.items():
        yield "p_value", scenario, share, partial(_fit_test, *design)
    nested = {
        "a weight at 0, 500 trials (dense)": (four, five, four, faint, 500),
        "a weight at 0, 40 trials (sparse)": (four, five, four, weights, 40),
        "FeatureChoice within SimilarityChoice, 40 trials (sparse)": (four, free, four, weights, 40),
    }
    for scenario, design in nested.items():
        yield "likelihood_ratio", scenario, 1, partial(_nested_test, *design)
    subjects = partial(_subjects_test, sim.Saturated(), plane, flat, 20)
    yield "individual_differences", "4 subjects, 10 stimuli, 20 trials (sparse)", 0.5, subjects
    raters = partial(_raters_test, sim.FeatureNetwork(four.features))
    yield "individual_differences", "6 raters, 12 objects, shared misfit", 0.5, raters
    yield "cycle_condition", "6 stimuli, 1,000 trials", 1, partial(_cycle_test, solid, near, 1000)


def rows(replicates, seed, only=""):
    for procedure, scenario, share, p_values in scenarios(np.random.default_rng(seed)):
        if only in f"{procedure} {scenario}":
            count = int(replicates * share)
            with patch.multiple(monte_carlo, **FEW_DRAWS):
                rate = np.mean([np.mean(p_values(seed * 10**6 + k) <= 0.05) for k in range(count)])
            yield {"procedure": procedure, "scenario": scenario, "kind": "rejection", "rate": rate, "replicates": count}
