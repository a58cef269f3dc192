"""Whose trials are whose: several files with their own subjects, `ignore=`, and file names as items."""

import pytest

from similitude import Confusions, DataError, Dissimilarities

HEAD = "participant,condition,stimulus,response\n"
PAIRS = "rater,first,second,value\n"
STACKED = "subject,stimulus,a,b\nann,a,7,3\nann,b,1,9\nbob,a,6,4\nbob,b,2,8\n"


def trials(who, condition="quiet"):
    return "".join(f"{who},{condition},{pair}\n" for pair in ("a,a", "a,b", "b,b"))


def test_sessions_of_one_listener_are_one_subject(file):
    parts = [trials(who, day) for who in ("ann", "bob") for day in ("quiet", "noise")]
    files = [file(HEAD + part) for part in parts]
    whole = Confusions.read(file(HEAD + "".join(parts))).select(condition=["quiet", "noise"])
    assert Confusions.read(files, subject_column="participant") == whole
    assert Confusions.read(files, stack_by="none") == whole
    with pytest.raises(DataError, match=r"'ann', 'bob'.*stack_by='none'.*stack_by='subject'"):
        Confusions.read(files)
    assert len(Confusions.read(files, stack_by="subject").subjects) == 4
    assert Confusions.read({"x": files[0], "y": files[1]}).subjects == ("x", "y")


def test_ratings_are_joined_too(file):
    files = [file(PAIRS + f"ann,a,b,{value}\nann,a,c,2\nann,b,c,3\n") for value in (1, 4)]
    data = Dissimilarities.read(files, subject_column="rater")
    assert (data.subjects, data.array[0, 1]) == (("ann",), 2.5)


def test_ignore_drops_a_subject_or_a_condition(file):
    path = file(HEAD + trials("ann") + trials("bob") + trials("bob", "noise"))
    assert Confusions.read(path, ignore="bob") == Confusions.read(file(HEAD + trials("ann")))
    assert Confusions.read(path, ignore="noise") == Confusions.read(path).select(without="noise")
    assert Confusions.read(file(STACKED), ignore="ann").subjects == ("bob",)


def test_ignore_may_match_in_one_file_only(file):
    files = [file(HEAD + trials(who), f"{number}.csv") for number, who in enumerate(["ann", "bob", "eve"])]
    assert Confusions.read(files, subject_column="participant", ignore="bob").subjects == ("ann", "eve")
    assert Confusions.read(files, ignore="1").subjects == ("0", "2")


@pytest.mark.parametrize(
    ("ignore", "message"),
    [("eve", "no row or column 'eve'"), ("1", "both a subject and a condition"), (["ann", "quiet", "bob"], "'bob'")],
)
def test_ignore_is_never_idle_or_ambiguous(file, ignore, message):
    with pytest.raises(DataError, match=message):
        Confusions.read(file(HEAD + trials("ann") + trials("1", "1")), ignore=ignore)


def test_practice_trials_with_no_condition(file):
    path = file(HEAD + trials("ann", "") + trials("ann"))
    with pytest.raises(DataError, match=r"ignore='\(blank\)'"):
        Confusions.read(path)
    assert Confusions.read(path, ignore="(blank)") == Confusions.read(file(HEAD + trials("ann")))


@pytest.mark.parametrize("name", ["filename", "file", "path", "image_id", "img_path"])
def test_file_names_are_items(file, name):
    files = [file(f"{name},y_true,y_pred\nx,a,a\ny,a,{said}\nz,b,b\n") for said in "ab"]
    assert Confusions.read(files).items == ("x", "y", "z")


@pytest.mark.parametrize("names", ["xxz", ["x", "", "z"], [*map(str, range(300)), "0", "y"]])
def test_but_not_if_they_repeat_or_are_blank(file, names):
    rows = "".join(f"f{name}".removesuffix("f") + f",{'ab'[k % 2]},{'ab'[k % 2]}\n" for k, name in enumerate(names))
    data = Confusions.read([file("file,y_true,y_pred\n" + rows) for _ in range(2)])
    assert (data.items, data.totals.sum()) == ((), 2 * len(names))


def test_file_names_in_one_file_of_two_refuse_nothing(file):
    files = [file("file,y_true,y_pred\nx,a,a\ny,b,b\n"), file("y_true,y_pred\na,a\nb,b\n")]
    assert "not paired" in Confusions.read(files).notes[-1]
