"""Responses as people have them: several columns side by side, PsychoPy's lists, and numbers that stand for names."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, union_categoricals

from similitude.arrays import Ints
from similitude.data.groups import require_same_length, union
from similitude.data.labels import Labels, counted, distinct, encode, listed, numbered, positions, recode, text
from similitude.data.tables import numeric
from similitude.errors import DataError

_LIST_OF_ONE = re.compile(r"""\[(?:u?'([^']*)'|"([^"]*)")?\]""")
_HEADING = re.compile(
    r"#.*|.*:|(.*[\W_])?((class|label|category)?name|class(e)?|label|category|categorie)s?|_*background_*|x|0", re.I
)


def are_several(response: Any) -> bool:
    """Whether these are columns of responses by name. Rows that add up to 1 are class scores."""
    if not isinstance(response, pd.DataFrame):
        return isinstance(response, Mapping)
    scores = all(map(is_numeric_dtype, response.dtypes)) and np.allclose(response.sum(axis=1), 1, atol=0.01)
    return response.shape[1] > 1 and not scores


def one_after_another(responses: Any, **columns: Any) -> tuple[dict[str, Any], str]:
    """Several columns of responses as the trials of several subjects, or conditions, who met the same items."""
    names = distinct(list(responses), "column of responses")
    by = next((role for role in ("subject", "condition") if columns[role] is None), None)
    if not names:
        raise DataError("There are no columns of responses. Give at least one.")
    if by is None:
        raise DataError(
            "Several columns of responses become subjects or conditions, and the trials have both already. "
            "Do without one: in a file, give subject_column='none' or condition_column='none'."
        )
    given: dict[str, Any] = {
        role: np.atleast_1d(numeric(column, "column `count`")) if role == "count" else _coded(column, role)
        for role, column in columns.items()
        if column is not None
    }
    answers = [_coded(column, name).as_unordered() for name, (_, column) in zip(names, responses.items(), strict=True)]
    require_same_length(**given, **{f"response[{name!r}]": own for name, own in zip(names, answers, strict=True)})
    rows = len(answers[0])
    if not given.keys() & {"item", "count"}:
        given["item"] = pd.Categorical.from_codes(np.arange(rows), pd.RangeIndex(1, rows + 1), ordered=True)
    whose, again = np.divmod(np.arange(rows * len(names)), rows)
    stacked = columns | {role: column[again] for role, column in given.items()}
    stacked["response"] = union_categoricals(answers)
    stacked[by] = pd.Categorical.from_codes(whose, pd.Index(names), ordered=True)
    same = " to the same items" * ("item" in given)
    return stacked, f"Took {listed(names)} for the responses of {counted(len(names), by)}{same}."


def _coded(column: Any, what: str) -> pd.Categorical:
    codes, labels = encode(column, what)
    return pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object), ordered=True)


def unwrapped(codes: Ints, responses: Labels, known: Collection[str]) -> tuple[Ints, Labels, list[str]]:
    """Responses written as PsychoPy's `['p']` and `[]`, as `p` and as missing, unless `known` as they stand."""
    lists = {label: found for label in responses if label not in known and (found := _LIST_OF_ONE.fullmatch(label))}
    inner = {label: text(found[1] or found[2]) for label, found in lists.items()}
    if not inner:
        return codes, responses, []
    new = [inner.get(label, label) for label in responses]
    labels = union([filter(None, new)])
    said = [f"{old} for {name!r}" for old, name in inner.items() if name][:1] + ["[] for no response"] * ("" in new)
    return (
        recode(codes, positions(new, labels)),
        labels,
        [f"Responses are written as lists: took {' and '.join(said)}."],
    )


def named(stimuli: Labels, responses: Labels, names: Labels) -> tuple[Labels, Labels]:
    """Class numbers, counted from 0, as the names at those places."""
    name = dict(zip(numbered(len(names)), names, strict=True))
    if not set(stimuli) <= name.keys():
        raise DataError(
            f"No entry of labels= ({listed(names, 3)}) occurs in the data, and {counted(len(names), 'name')} can stand "
            f"only for the numbers 0 to {len(names) - 1}, not for {listed(s for s in stimuli if s not in name)}. "
            f"Give a name for every number, or a mapping ({stimuli[0]!r} to {names[0]!r}, say)."
        )
    low, *_, high = sorted(2 * [int(label) for label in stimuli + responses if label in name])
    if len(names) > high + 1 and (low > 0 or _opens_with_heading(names)):
        cause, remedy = (
            ("the numbers may count from 1", f"give a mapping ('1' to {names[0]!r}, and so on)")
            if low > 0
            else (f"{names[0]!r} may be a heading, which would shift every name", "remove it")
        )
        raise DataError(
            f"labels= has {len(names):,} names for numbers from {low} to {high}, and {cause}. If so, {remedy}. "
            f"If {names[0]!r} is class 0, remove the names after {names[high]!r}, which do not occur."
        )
    return tuple(name[label] for label in stimuli), tuple(name.get(label, label) for label in responses)


def _opens_with_heading(names: Labels) -> bool:
    """Whether the first name is a usual heading, or alone breaks the others' alphabetical order or lower case."""
    first, *rest = names
    folded = [name.casefold() for name in rest]
    unsorted = folded == sorted(folded) and first.casefold() > folded[0]
    odd = unsorted or (rest == folded and first != first.casefold())
    return bool(_HEADING.fullmatch(first)) or (len(rest) > 4 and odd)
