import numpy as np
import pytest

from similitude import DataError, Dissimilarities, Similarities


def ratings(seed=0, signal=1):
    rng = np.random.default_rng(seed)
    return np.clip(np.rint(5 + signal * rng.normal(0, 2, 45) + rng.normal(0, 1, (6, 45))), 1, 9)


def warned(data):
    return [note for note in data.notes if "run against" in note]


@pytest.mark.parametrize("kind", [Similarities, Dissimilarities])
@pytest.mark.parametrize("unit", [1, 2.0**-20, 2.0**20])
def test_a_backward_rater_is_named_and_can_be_turned(kind, unit):
    right = ratings() * unit
    wrong = right.copy()
    wrong[2] = 10 * unit - right[2]
    data = kind.stack(wrong)
    assert "those of '3' (r = -0." in warned(data)[0]
    assert data.reverse("3") == kind.stack(right)
    assert not warned(data.reverse("3")) + warned(data.select(without="3")) + warned(kind.stack(right))


def test_noise_and_constant_raters_are_not_backward():
    assert not any(warned(Similarities.stack(ratings(seed, signal=0))) for seed in range(30))
    assert not warned(Similarities.stack([ratings()[0], np.full(45, 0.1), np.full(45, 0.1)]))


def test_the_scale_can_be_given():
    data = Similarities.stack({"ann": [2, 3, 4]})
    assert data.reverse("ann", scale=(1, 7)) == Similarities.stack({"ann": [6, 5, 4]})
    with pytest.raises(DataError, match="from 2 to 4"):
        data.reverse("ann", scale=(3, 7))


@pytest.mark.parametrize(
    ("without", "message"), [("eve", "no subject or condition 'eve'"), (["1", "2"], "no subject is left")]
)
def test_without_refuses(without, message):
    with pytest.raises(DataError, match=message):
        Similarities.stack(ratings()[:2]).select(without=without)
