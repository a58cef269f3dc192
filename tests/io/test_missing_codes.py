import numpy as np
import pandas as pd
import pytest

from similitude import DataError, Dissimilarities, Similarities

MATRIX = ",a,b,c,d\na,0,2,{x},5\nb,2,0,3,7\nc,{x},3,0,1\nd,5,7,1,0\n"
PAIRS = "first,second,value\na,b,2\na,c,{x}\na,d,5\nb,c,3\nb,d,7\nc,d,1\n"
GAP = Dissimilarities([2, np.nan, 5, 3, 7, 1], labels=list("abcd"))


@pytest.mark.parametrize("layout", [MATRIX, PAIRS])
@pytest.mark.parametrize("code", [-1, -9, -99, 99, 999, -9999])
def test_a_code_is_never_taken_for_a_rating_unasked(file, layout, code):
    path = file(layout.format(x=code))
    with pytest.raises(DataError, match=f"from 1 to 7. Give missing={code} if"):
        Dissimilarities.read(path)
    read = Dissimilarities.read(path, missing=code)
    assert read == GAP
    assert any(f"Took {code} for missing" in note for note in read.notes)
    assert Dissimilarities.read(path, missing="none").array[0, 2] == code


def test_a_code_among_many_subjects_is_seen_before_it_is_averaged(file):
    rows = "".join(f"s{s},{line}\n" for s in range(40) for line in PAIRS.format(x=4 if s else -9).splitlines()[1:])
    path = file("subject,first,second,value\n" + rows)
    with pytest.raises(DataError, match="missing=-9"):
        Dissimilarities.read(path)
    assert Dissimilarities.read(path, missing=[-9, 99]).array[0, 2] == 4


def test_codes_in_an_array_file(tmp_path):
    np.save(tmp_path / "d.npy", np.array([2, -99, 5, 3, 7, 1]))
    with pytest.raises(DataError, match="missing=-99"):
        Dissimilarities.read(tmp_path / "d.npy")
    assert Dissimilarities.read(tmp_path / "d.npy", missing=-99, labels=list("abcd")) == GAP


@pytest.mark.parametrize(
    "text",
    [
        PAIRS.format(x=99).replace("7", "70"),
        PAIRS.format(x=-1).replace("2", "0"),
        PAIRS.format(x=-9).replace("2", "-4"),
        MATRIX.format(x=4).replace("0", "99"),
        PAIRS.format(x=4) + "a,a,99\n",
    ],
)
def test_a_rating_on_the_scale_or_on_the_diagonal_is_no_code(file, text):
    assert Similarities.read(file(text)).pairs.count == 6


def test_missing_takes_numbers(file):
    with pytest.raises(DataError, match="missing= takes the numbers"):
        Dissimilarities.read(file(PAIRS.format(x=4)), missing="skip")


def square(values, **options):
    table = pd.DataFrame(np.full((4, 4), np.nan), list("abcd"), list("abcd"))
    return Dissimilarities(
        table.mask(~np.tri(4, dtype=bool), [[0, *values[:3]], [0, 0, *values[3:5]], [values[5]] * 4, [0] * 4]),
        **options,
    )


@pytest.mark.parametrize(
    "build",
    [
        square,
        lambda values, **options: Dissimilarities(values, labels=list("abcd"), **options),
        lambda values, **options: Dissimilarities.from_pairs(list("aaabbc"), list("bcdcdd"), values, **options),
    ],
)
@pytest.mark.parametrize("code", [-99, 999])
def test_the_rule_is_the_same_in_python(build, code):
    values = [2, code, 5, 3, 7, 1]
    with pytest.raises(DataError, match=f"Give missing={code} if"):
        build(values)
    assert build(values, missing=code) == GAP
    assert build(values, missing="none").array[0, 2] == code


def test_a_code_is_seen_past_a_larger_diagonal_but_not_where_it_has_no_weight():
    table = Similarities([2, 99, 5, 3, 7, 1], missing="none").array.copy()
    np.fill_diagonal(table, 100)
    with pytest.raises(DataError, match="missing=99"):
        Similarities(table)
    assert Similarities(table, weights=[1, 0, 1, 1, 1, 1]).pairs.count == 5


def test_notes_give_the_total_over_tables():
    data = Dissimilarities.stack([[2, -99, 5, 3, 7, 1], [-99, 4, 5, 3, 7, -99], [2, 4, 5, -99, 7, 1]], missing=-99)
    assert "All the tables together: Took -99 for missing, in 8 cells." in data.notes
    assert "All the tables together: 4 pairs of 18 are missing." in data.notes
