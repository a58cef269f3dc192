"""Where two classifiers, subjects or conditions differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from similitude.arrays import Floats, Ints
from similitude.core.monte_carlo import permuted
from similitude.core.options import whole_number
from similitude.core.run import Run
from similitude.data.confusions import Confusions
from similitude.data.features import Features
from similitude.data.groups import take
from similitude.data.proximities import Proximities
from similitude.errors import DataError
from similitude.inference.difference_rows import count_rows, rating_rows
from similitude.inference.sides import Sides
from similitude.solvers.two_groups import Exchange, TwoGroups, combined

# Past this ratio of trials per subject or item, the groups' rare errors are too unlike for exchanging them alone.
_UNBALANCED = 1.2


def differences(
    data: Confusions | Proximities,
    features: Features | None = None,
    *,
    by: Literal["subject", "condition"] | None = None,
    between: Sequence[Any] | None = None,
    unit: Literal["subjects", "items", "trials"] | None = None,
    permutations: int = 9999,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Test where two subjects (or classifiers), two conditions, or two groups of either differ.

    The p-values come from exchanging the two sides, so they hold however sparse the table. With three subjects or
    more, whole subjects are exchanged: within a subject who was on both sides, and between the others. Otherwise
    items are, likewise, where the data name them; and otherwise the trials of each stimulus.

    Args:
        data: Counts, or proximities from several subjects. `stack` joins separate tables.
        features: Also test each of these features. A categorical column counts as one.
        by: What to compare. By default the conditions, if there are several, and otherwise the subjects.
        between: The two sides, each a name or a list of names. By default the two that the data have, in their order.
        unit: What to exchange, in place of the above. `"trials"` and `"items"` speak of these subjects only.
        permutations: The number of exchanges. With few enough pairs every arrangement is taken, which is exact.
        seed: Their seed.
        n_jobs: The number of cores. By default all of them, once the work proves long.
        progress: Whether to show a progress bar.

    Returns:
        A row for each test, the totals and then the most significant first. For counts the kinds are `overall` (the
        error rate), `set aside` (the rate of responses that are no stimulus, which count as errors throughout),
        `feature` (the rate of responses that get it wrong), `stimulus` (its error rate) and `pair` (the rate of one
        wrong response to one stimulus). For proximities they are `overall` (the mean), `feature` (the mean of the
        pairs that it separates less that of the others) and `pair`. The columns give each side's rate or mean, with
        the stimuli and subjects weighted alike on both sides; their `difference`, the first side minus the second;
        the two-sided `p_value`; and `p_adjusted`, which holds the chance of any false finding within a kind to the
        level (Westfall & Young). `.attrs["notes"]` says what was exchanged, and which side is first.

    Examples:
        >>> import similitude as sim
        >>> data = sim.Confusions.stack({"old": [[30, 10], [5, 35]], "new": [[39, 1], [6, 34]]})
        >>> found = sim.differences(data).query("kind == 'pair' and p_adjusted < 0.05")
        >>> found[["stimulus", "response", "rate_old", "rate_new"]].values.tolist()
        [['0', '1', 0.25, 0.025]]
    """
    if not isinstance(data, Confusions | Proximities):
        raise DataError(f"`differences` needs confusions or proximities, not {type(data).__name__}.")
    run = Run.checked(seed=seed, n_jobs=n_jobs, progress=progress)
    permutations = whole_number(permutations, "permutations", least=1)
    sides = Sides.of(data, by, between)
    record, first = sides.record, sides.first
    exchanged = sides.unit(unit)
    if isinstance(data, Confusions):
        key, amount, exposure = record.stimulus, record.count.astype(float), record.count.astype(float)
        outcome = combined(key, record.response)
    else:
        key = outcome = combined(np.minimum(record.first, record.second), np.maximum(record.first, record.second))
        amount, exposure = record.value * record.weight, record.weight

    units, block, layer = sides.design(exchanged)
    groups = TwoGroups(first, combined(block, layer, key), outcome, amount, exposure, int(outcome.max()) + 1)
    if not groups.information.any():
        raise DataError(f"{' and '.join(sides.names)} have nothing in common to compare. Choose others with between=.")
    some = take(record, np.unique(outcome, return_index=True)[1])
    weights = np.bincount(key, groups.information).astype(float)
    if isinstance(data, Confusions):
        table, tests = count_rows(data.labels, data.outside, some, weights, features)
    else:
        table, tests = rating_rows(data.labels, some, weights, features)
    families = pd.factorize(table["kind"])[0]
    p_values: Floats = np.zeros((2, len(table)))
    if units is not None:
        p_values = _p_values(groups.exchange_units(units, block, tests, families, permutations), run)
    if units is None or (isinstance(data, Confusions) and _unbalanced(groups, units, key)):
        p_values = np.maximum(p_values, _p_values(groups.exchange_trials(tests, families, permutations), run))

    one, other = groups.weighted_totals() @ tests
    measure = "rate" if isinstance(data, Confusions) else "mean"
    columns = {f"{measure}_{name}": values for name, values in zip(sides.names, (one, other), strict=True)}
    table = table.assign(**columns, difference=one - other, p_value=p_values[0], p_adjusted=p_values[1])
    leading = table["kind"].isin(["overall", "set aside"]).to_numpy()
    table = table.iloc[np.lexsort((-np.abs(one - other).round(12), *p_values, ~leading))].reset_index(drop=True)
    what = "error rate" if isinstance(data, Confusions) else "mean"
    sign = f"The difference is the {what} of {sides.members[0]} minus that of {sides.members[1]}."
    table.attrs["notes"] = (*sides.notes(exchanged, units, block), sign)
    return table


def _p_values(exchange: Exchange, run: Run) -> Floats:
    counts = np.zeros((2, len(exchange.statistics.order)), dtype=int)
    return exchange.statistics.p_values(sum(permuted(exchange.tally, exchange.count, run), counts), exchange.count)


def _unbalanced(groups: TwoGroups, units: Ints, key: Ints) -> bool:
    """Whether, for some stimulus, a unit has more trials on one side than on the other."""
    runs = combined(units, key)
    typical = np.bincount(runs, groups.exposure)[runs]
    totals = np.array([np.bincount(key, groups.exposure * side) for side in (groups.first, ~groups.first)])
    counts = np.array([np.bincount(key, groups.exposure / typical * side) for side in (groups.first, ~groups.first)])
    means = (totals / counts.clip(1e-9))[:, totals.all(axis=0)]
    return bool((means.max(axis=0) > _UNBALANCED * means.min(axis=0)).any())
