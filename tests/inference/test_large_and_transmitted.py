"""Residuals of large tables, intervals for transmitted information, and permutations on several cores."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from pytest import approx
from scipy.special import softmax
from scipy.stats import entropy

import similitude as sim

LEVELS = np.array([np.arange(12) % 2, np.arange(12) // 4, np.arange(12)])
TRAITS = sim.Features({"voiced": LEVELS[0], "place": np.array(list("abc"))[LEVELS[1]]})
DISTANCES = (LEVELS[:, :, None] != LEVELS[:, None]).T @ [1.5, 0.7, 1.0]


def transmitted(table):
    joints = [members.T @ table @ members for members in (np.eye(level.max() + 1)[level] for level in LEVELS)]
    return np.array([entropy(j.sum(axis=0)) + entropy(j.sum(axis=1)) - entropy(j.ravel()) for j in joints]) / np.log(2)


def measured(data):
    return sim.transmission(data, TRAITS, intervals=True, permutations=1)


def test_adjusted_residuals_of_many_classes_are_habermans():
    size, rng = 500, np.random.default_rng(0)
    counts = rng.poisson(0.3, (size, size)) + 40 * np.eye(size, dtype=int)
    fit = sim.fit(sim.Confusions(counts), sim.FeatureChoice(sim.Features({"odd": np.arange(size) % 2})))
    table, means = sim.adjusted_residuals(fit).to_numpy(), fit.expected_array
    extras = np.array([np.eye(size), np.arange(size) % 2 != np.arange(size)[:, None] % 2])

    def against_design(cells):
        return np.r_[cells.sum(axis=1), cells.sum(axis=0)[1:], (extras * cells).sum(axis=(1, 2))]

    margins = np.block([[np.diag(means.sum(axis=1)), means[:, 1:]], [means.T[1:], np.diag(means.sum(axis=0)[1:])]])
    border = np.array([against_design(means * extra) for extra in extras])
    inverse = np.linalg.inv(np.block([[margins, border.T[:-2]], [border]]))
    for row, column in [(0, 0), (3, 499), (250, 2)]:
        cell = np.zeros((size, size))
        cell[row, column] = mean = means[row, column]
        variance = mean - against_design(cell) @ inverse @ against_design(cell)
        step = against_design(cell) @ inverse @ against_design(counts - means)
        assert table[row, column] == approx((counts[row, column] - mean - step) / np.sqrt(variance))


def test_corrected_shares_are_the_jackknife_over_subjects():
    rng = np.random.default_rng(0)
    tables = np.array([rng.multinomial(30, softmax(-scale * DISTANCES, axis=1)) for scale in (0.8, 1, 1.1, 1.3)])
    whole, left_out = transmitted(tables.sum(axis=0)), [transmitted(tables.sum(axis=0) - own) for own in tables]
    table = measured(sim.Confusions.stack(list(tables)))
    assert table["corrected"].to_numpy() == approx(4 * whole - 3 * np.mean(left_out, axis=0))
    assert table["upper"].to_numpy() == approx(table["share_upper"] * table["entropy"])


@pytest.mark.parametrize(("scale", "trials", "subjects"), [(0, 30, 1), (1, 10, 1), (1, 300, 1), (3, 50, 1), (1, 20, 6)])
def test_intervals_cover_the_true_information(scale, trials, subjects):
    rng = np.random.default_rng(0)
    people = [softmax(-own * DISTANCES, axis=1) for own in scale * np.linspace(0.7, 1.3, 1 if subjects == 1 else 21)]
    truth, covered = transmitted(np.mean(people, axis=0)), []
    for _ in range(80):
        tables = [rng.multinomial(trials, people[own]) for own in rng.integers(len(people), size=subjects)]
        table = measured(sim.Confusions.stack(tables) if subjects > 1 else sim.Confusions(tables[0]))
        covered.append((table["lower"] <= truth + 1e-9) & (truth <= table["upper"]))
    assert np.mean(covered, axis=0).min() >= 0.88


@pytest.mark.parametrize("count", [1, 20, 10**9])
@pytest.mark.parametrize("subjects", [1, 3])
def test_a_perfect_table_leaves_room_for_errors(count, subjects):
    table = measured(sim.Confusions.stack([np.eye(12) * count] * subjects))
    assert table["share_upper"].tolist() == approx([1, 1, 1])
    assert table["share_lower"].between(0 if count == 1 else 0.6, 1, inclusive="left").all()


def test_intervals_allow_for_the_worse_subjects_that_a_small_group_misses():
    rng = np.random.default_rng(0)
    people = softmax(-4 * rng.lognormal(0, 0.25, (2000, 1, 1)) * DISTANCES, axis=2)
    truth = transmitted(people.mean(axis=0))
    lowers = [
        measured(sim.Confusions.stack(list(rng.multinomial(1000, rng.choice(people, 5)))))["lower"] for _ in range(80)
    ]
    assert (np.array(lowers) > truth).mean() < 0.06


def test_subjects_who_guess_with_their_own_biases_transmit_little():
    rng = np.random.default_rng(0)
    for _ in range(10):
        tables = [rng.multinomial([10] * 12, rng.dirichlet(np.full(12, 0.3))) for _ in range(5)]
        assert measured(sim.Confusions.stack(tables))["share_upper"].max() < 0.2


def test_a_sequence_has_no_intervals():
    with pytest.raises(sim.DataError, match="chosen from the data"):
        sim.transmission(sim.Confusions(np.eye(12)), TRAITS, sequential=True, intervals=True)


@pytest.mark.parametrize("verb", [sim.differences, sim.order_test, sim.transmission])
def test_permutations_do_not_depend_on_the_cores(verb):
    data = sim.Confusions.stack(list(np.random.default_rng(0).poisson(2, (2, 12, 12))))
    with parallel_config(backend="threading"):
        spread = verb(data, TRAITS, permutations=199, n_jobs=2)
    pd.testing.assert_frame_equal(spread, verb(data, TRAITS, permutations=199, n_jobs=1))


@pytest.mark.parametrize("options", [{}, {"intervals": True}, {"by": "subject"}, {"sequential": True}])
def test_the_p_value_of_transmission_is_explained_wherever_it_is_shown(options):
    data = sim.Confusions.stack([np.eye(4) * 20 + 2] * 2)
    table = sim.transmission(data, sim.Features({"voiced": [0, 0, 1, 1]}), permutations=9, **options)
    assert ("arbitrary grouping" in " ".join(table.attrs["notes"])) == ("p_value" in table)


def test_copies_of_the_same_items_do_not_narrow_transmission():
    rng, truth = np.random.default_rng(0), np.repeat(np.arange(4), 300)
    given = np.where(rng.random(1200) < 0.4, rng.permutation(truth), truth)
    copies = (sim.Confusions.from_trials(truth, given, count=np.full(1200, k), item=np.arange(1200)) for k in (1, 3))
    once, thrice = (sim.transmission(data, intervals=True).eval("upper - lower").item() for data in copies)
    assert thrice == pytest.approx(once, rel=0.05)
