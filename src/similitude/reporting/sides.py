"""Where the two subjects, or the two conditions, of a table of counts differ."""

from __future__ import annotations

from typing import Any

from similitude.data.confusions import Confusions
from similitude.data.display import printable
from similitude.data.features import Features
from similitude.data.labels import counted
from similitude.data.proximities import Proximities
from similitude.errors import DataError
from similitude.inference.differences import differences
from similitude.reporting.tables import table

_LEVEL = 0.05
_MOST_LISTED = 8
_MOST_ROWS = 50


def two_sides(data: Confusions | Proximities, features: Features | None, seed: int) -> dict[str, Any] | None:
    """The findings of `differences`, if the data are counts that come in just two parts."""
    names = data.conditions if len(data.conditions) > 1 else data.subjects
    if not isinstance(data, Confusions) or len(names) != 2:
        return None
    try:
        found = differences(data, features, seed=seed, progress=False)
    except DataError:  # nothing in common to compare
        return None
    one, other = map(printable, names)
    rates = [name for name in found if str(name).startswith("rate_")]

    def compared(row: Any) -> str:
        first, second = (f"{share:.1%}" for share in row[rates])
        return f"{first} for {one} and {second} for {other}, p = {row['p_adjusted']:.2g}"

    overall = found[found["kind"] == "overall"].iloc[0]
    clear = found[(found["p_adjusted"] < _LEVEL) & found["kind"].isin(["feature", "stimulus", "pair"])]
    lead = "No one class or pair is shown to differ by more than chance."
    if len(clear):
        lead = f"Allowing for the number of tests, chance does not explain {counted(len(clear), 'detailed difference')}"
        lead += ", among them:" if len(clear) > _MOST_LISTED else ":"
    return {
        "heading": f"Where {one} and {other} differ",
        "lead": f"The error rate is {compared(overall)}. {lead}",
        "entries": [(_subject(row), compared(row)) for _, row in clear.head(_MOST_LISTED).iterrows()],
        "footnote": printable(" ".join([*found.attrs["notes"], "The rest of this page pools the two."])),
        "table": table(f"{one} against {other}: the clearest differences", found.head(_MOST_ROWS), {}),
    }


def _subject(row: Any) -> str:
    if row["kind"] == "pair":
        return printable(f"{row['stimulus']} taken for {row['response']}")
    return printable(f"Errors on {row[row['kind']]}")
