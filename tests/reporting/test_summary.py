"""What the opening of the report and its methods claim."""

import numpy as np
import pandas as pd
import pytest

import similitude as sim
from similitude.reporting.accounts import accounts, errors_within
from similitude.reporting.methods import methods


def strays():
    """Of 40 trials 25 are right, and 9 have a response that is never a stimulus."""
    return sim.Confusions.from_trials(list("aaabbb"), list("abxbax"), count=[10, 2, 8, 15, 4, 1])


def test_accuracy_and_the_commonest_errors_count_the_trials_set_aside(said):
    finding = said(strays())
    assert "40 trials including 9 set aside" in finding
    assert "62.5% of the 40 trials were right" in finding
    assert "errors: a taken for x 8 times, 40% of its 20 trials" in finding
    assert "balanced" not in finding
    assert "('x') count as errors in the accuracy; the other 31" in said(strays(), "methods")


def test_imbalance_a_class_never_given_and_a_row_of_few_trials_are_pointed_out(said, tmp_path):
    finding = said(sim.Confusions([[90, 10, 0], [10, 10, 0], [1, 2, 0]], labels=["cat", "dog", "fox"]))
    assert "(balanced accuracy), 46.7%" in finding
    assert "Never given as a response: fox." in finding
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count('data-sign=" (n = 3)"') == 1


@pytest.mark.parametrize(
    "data", [sim.Confusions(5 * np.eye(3)), sim.Dissimilarities([1, 3, np.nan, 2, 6, 4]), sim.datasets.load("digits")]
)
def test_data_alone_get_a_first_look(data, said):
    assert "No model has been fitted" in said(data)
    assert "seed" not in said(data, "methods")


def test_several_files_and_pooled_conditions_are_named(said, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("ann", "bob", "cy")]
    trials = {"stimulus": list("aabbaabb"), "response": list("abbbaaab"), "condition": ["soft"] * 4 + ["loud"] * 4}
    for path in paths:
        pd.DataFrame(trials).to_csv(path, index=False)
    fit = sim.fit(sim.Confusions.read(paths), sim.Saturated())
    assert "ann.csv and 2 more files · 2 stimuli, 24 trials (3 subjects pooled, 2 conditions pooled)" in said(fit)
    paragraph = said(fit, "methods")
    assert all(words in paragraph for words in ("3 subjects", "'soft'", "'loud'", "were pooled"))


def test_an_extension_is_not_put_down_to_those_whom_it_cites(comparison):
    paragraph, _ = methods(comparison.data, comparison.fits, "", 0)
    assert "FeatureChoice (Similitude's own extension, building on Frank, 2006" in paragraph
    assert "DistanceChoice (Shepard, 1957)" in paragraph


def test_features_are_listed_by_the_fit_that_they_add_and_with_their_kind():
    traits = sim.Features({"rare": np.arange(12) < 2, "half": np.arange(12) % 2})
    rated = sim.simulate(sim.ModifiedContrast(traits), weights=[3, 2], common=["rare"], constant=4, noise=0)
    (account,) = accounts({"mixed": sim.fit(rated, sim.ModifiedContrast(traits))}, None)
    assert [(name, detail.split(", ")[1]) for name, _, detail in account.entries] == [
        ("half", "distinctive weight 2.0"),
        ("rare", "common weight 3.0"),
    ]
    assert "remove 100% of the misfit" in account.lead
    assert "more alike when both have a common one" in account.lead


def test_what_a_table_achieves_is_the_fall_in_deviance_from_no_features(comparison):
    fit, nothing = comparison.fits["given </h3>"], sim.Features.from_bits([], comparison.data.labels, [])
    bare = sim.fit(comparison.data, sim.FeatureChoice(nothing))
    share = 1 - fit.statistics.deviance / bare.statistics.deviance
    assert f"remove {share:.0%} of the misfit" in accounts(comparison.fits, comparison)[1].lead


def test_errors_within_groups_against_a_count_by_hand():
    heard = sim.Confusions([[6, 3, 1, 0], [3, 6, 0, 1], [1, 0, 6, 3], [0, 1, 3, 6]], labels=list("abcd"))
    table = sim.Features({"kind": list("xxyz"), "odd": [0, 1, 0, 1], "name": list("pqrs")}, labels=list("abcd"))
    shares = errors_within(heard, table)
    assert list(shares.index) == ["kind", "odd"]
    assert shares.to_numpy() == pytest.approx(np.array([[6 / 16, 1 / 6], [4 / 16, 1 / 3]]))


def test_found_features_say_whose_they_are(comparison, said):
    models = {f"search {size}": sim.FeatureChoice(sim.Search(size=size)) for size in (1, 2)}
    both = sim.compare(comparison.data, models, starts=1, n_jobs=1)
    assert "Found by search 2" in said(both)
    assert "here are the features of search 1" in said(both, "models")


@pytest.mark.parametrize(
    ("table", "models"),
    [
        ([[940, 10], [30, 20]], [sim.Saturated(), sim.SimilarityChoice()]),
        (500 * np.eye(4) + np.eye(4, k=1), [sim.AllOrNone(), sim.SimilarityChoice()]),
        (50 * np.eye(4) + 5, {"one": sim.AllOrNone(), "twin": sim.AllOrNone()}),
    ],
)
def test_no_winner_is_named_when_the_comparison_names_none(table, models, said):
    compared = sim.compare(sim.Confusions(table), models, n_jobs=1)
    finding = said(compared)
    assert f"Which model predicts best {compared.finding}" in finding
    assert "The lead" not in finding


def test_a_search_that_found_nothing_says_so(said):
    finding = said(sim.fit(sim.Confusions(50 * np.eye(4) + 5), sim.FeatureChoice(sim.Search())))
    assert "found none" in finding
    assert "were found" not in finding


def test_two_classifiers_get_their_differences(said):
    old, new = [[60, 40, 0], [5, 90, 5], [2, 3, 95]], [[98, 2, 0], [5, 90, 5], [2, 3, 95]]
    tables = {name: sim.Confusions(t, labels=["<b>", "dog", "fox"]) for name, t in {"old": old, "<i>": new}.items()}
    finding = said(sim.Confusions.stack(tables))
    assert "Where old and <i> differ The error rate is 18.3% for old and 5.7% for <i>, p = 0.0001." in finding
    assert "explain 2 detailed differences" in finding
    assert "<b> taken for dog 40.0% for old and 2.0% for <i>" in finding
    assert "No one class or pair" in said(sim.Confusions.stack({"a": old, "b": old}))
    assert "differ" not in said(sim.Confusions.stack({"a": old, "b": old, "c": new}))


def test_a_column_with_several_levels_is_tested_as_a_whole(said):
    heard = sim.Confusions([[70, 20, 5, 5], [20, 70, 5, 5], [5, 5, 80, 10], [5, 5, 10, 80]])
    levels, plain = sim.Features({"place": ["lips", "lips", "ridge", "palate"]}), sim.Features({"lips": [1, 1, 0, 0]})
    assert "tested as a whole" in said(sim.fit(heard, sim.FeatureChoice(levels)), "models")
    assert "tested as a whole" not in said(sim.fit(heard, sim.FeatureChoice(plain)), "models")
