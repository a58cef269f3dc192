"""Several columns of responses to the same trials, as from two classifiers."""

import pytest

from similitude import Confusions, DataError, differences

ROWS = [("cat", "cat", "dog"), ("cat", "dog", "dog"), ("dog", "dog", "dog"), ("dog", "cat", "fox"), ("fox", "fox", "")]
TEXT = "y_true,old,new\n" + "".join(",".join(row) + "\n" for row in ROWS)


@pytest.mark.parametrize("asked", [["old", "new"], "old,new", "OLD, 3"])
def test_each_column_is_a_subject_who_met_the_same_items(file, asked):
    truth, old, new = map(list, zip(*ROWS, strict=True))
    read = Confusions.read(file(TEXT), response_column=asked)
    assert read.subjects == ("old", "new")
    for name, given in {"old": old, "new": new}.items():
        alone = Confusions.from_trials(truth, given)
        assert read.select(subject=name).counts.equals(alone.counts)
    assert "5 in pairs" in differences(read).attrs["notes"][0]
    assert not any("not used" in note for note in read.notes)


def test_they_are_conditions_where_there_are_subjects(file):
    text = "subject,y_true,old,new\n" + "".join(f"s{k % 2}," + ",".join(row) + "\n" for k, row in enumerate(ROWS))
    read = Confusions.read(file(text), response_column="old,new")
    assert (read.subjects, read.conditions) == (("s0", "s1"), ("old", "new"))


def test_numbered_responses_are_not_taken_for_counts(file):
    read = Confusions.read(file("y_true,a,b\n0,0,5\n5,5,0\n2,2,2\n"), response_column="a,b")
    assert read.totals.tolist() == [2, 2, 2]


def test_a_name_with_a_comma_is_one_column(file):
    path = file('y_true,"said, first",other\na,a,b\nb,a,b\nb,b,b\n')
    assert not Confusions.read(path, response_column="said, first").subjects
    assert Confusions.read(path, response_column=["said, first", "other"]).subjects == ("said, first", "other")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "response_column="),
        ({"response_column": "old,newer"}, "no column 'newer'"),
        ({"response_column": "old,new", "stimulus_column": "new"}, "two roles"),
    ],
)
def test_refusals(file, options, message):
    with pytest.raises(DataError, match=message):
        Confusions.read(file(TEXT), **options)
