"""Intervals and contrasts where subjects' rates of errors differ by factors, so that a group often lacks the worst."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import similitude as sim

MODEL = sim.SimilarityChoice()


def table(rate):
    return np.where(np.eye(3), 1 - rate, rate / 2)


def panel(rates, rng=None):
    """Without a generator, each subject has exactly the expected counts."""
    return sim.Confusions.stack(
        [rng.multinomial(2000, table(rate)) if rng else np.rint(2000 * table(rate)) for rate in rates]
    )


def sides(row):
    return np.log(row["estimate"] / row["lower"]), np.log(row["upper"] / row["estimate"])


@pytest.mark.parametrize(
    ("count", "verb"),
    [(150, lambda fit: fit.intervals()), (60, lambda fit: sim.bootstrap(fit, replicates=39, n_jobs=1))],
    ids=["intervals", "bootstrap"],
)
def test_similarities_are_covered(count, verb):
    rng = np.random.default_rng(0)
    mean = expit(rng.normal(-4, 1.3, 10**6)).mean()
    truth = mean / 2 / (1 - mean)
    rows = [verb(sim.fit(panel(expit(rng.normal(-4, 1.3, 12)), rng), MODEL)).iloc[0] for _ in range(count)]
    assert np.mean([row["lower"] <= truth <= row["upper"] for row in rows]) >= 0.92


def test_intervals_lean_towards_more_errors_only_where_subjects_differ():
    below, above = sides(sim.fit(panel([0.05] * 5), MODEL).intervals().iloc[0])
    assert above == approx(below)
    fit = sim.fit(panel([0.01, 0.02, 0.04, 0.08, 0.16]), MODEL)
    below, above = sides(fit.intervals().iloc[0])
    assert 1.3 * below < above <= 2 * below
    assert (sim.bootstrap(fit, replicates=39)["upper"] >= fit.intervals()["upper"]).all()


def test_p_values_agree_with_intervals_that_lean():
    fit = sim.fit(panel([0.01, 0.02, 0.04, 0.08, 0.16]), MODEL)
    for name, end in (("0:1", "upper"), ("-0:1", "lower")):
        p_value = sim.contrast(fit, name)["p_value"].item()
        assert sim.contrast(fit, name, level=1 - p_value)[end].item() == approx(0, abs=1e-6)
    assert np.exp(sim.contrast(fit, "0:1")["upper"].item()) == approx(fit.intervals()["upper"].iloc[0])


def test_a_difference_leans_both_ways_unless_the_subjects_bring_the_same_rates_to_both():
    rates = np.array([0.01, 0.02, 0.04, 0.08, 0.16])

    def reaches(others):
        data = sim.Confusions.stack({"a": panel(rates), "b": panel(others)}, by="condition")
        row = sim.contrast(sim.fit(data, MODEL), "0:1", by="condition").iloc[0]
        return (row["estimate"] - row["lower"]) / row["se"], (row["upper"] - row["estimate"]) / row["se"]

    student = 2.776  # on 4 df
    assert min(reaches(rates[::-1])) > 1.15 * student
    assert reaches(1.5 * rates) == approx((student, student), rel=0.1)
