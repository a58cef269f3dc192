"""The verb `outliers`: which subjects or conditions differ from the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from similitude.arrays import Floats
from similitude.core.model import Model
from similitude.core.monte_carlo import Simulation, simulated_test
from similitude.core.run import Run
from similitude.data.confusions import Confusions
from similitude.data.labels import listed, positions
from similitude.data.proximities import Proximities
from similitude.errors import DataError
from similitude.inference.group_scores import GroupScores
from similitude.inference.grouped_counts import count_scores
from similitude.inference.grouped_ratings import rating_scores
from similitude.inference.individual_differences import compared_groups

# Past this p-value nobody would call a group different, so it is not set aside.
_PLAINLY_ALIKE = 0.2
# Among so few, one odd group is enough of the rest to make another look odd.
_FEW = 6


def outliers(
    data: Confusions | Proximities,
    model: Model[Any, Any],
    *,
    by: Literal["subject", "condition"] | None = None,
    seed: int = 0,
    starts: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Find the subjects (or conditions) that differ from the rest, in what the model measures.

    Each is scored against all the others, and the largest score is set beside the largest after shuffling, as in
    `individual_differences`. That subject is then set aside and the others are tested again, so that one odd subject
    does not make the others look odd. Among six or fewer, it must also differ with its nearest rival left out. More
    than half always stay. The procedure is this project's own.

    Args:
        data: Data with three or more subjects or conditions.
        model: Any model that suits them.
        by: What to compare: by default the subjects, if there are several, and otherwise the conditions.
        seed: The same seed gives the same answer.
        starts: The number of starts for a model with local optima.
        n_jobs: The number of cores. By default all of them, once the work proves long.
        progress: Whether to show a progress bar.

    Returns:
        A row for each, the most different first: the number of `others` that it was compared with; its `statistic`,
        on the scale of a deviance; and `p_adjusted`, which allows for having looked at them all.

    Examples:
        >>> import similitude as sim
        >>> usual, odd = [[40, 10], [10, 40]], [[48, 2], [30, 20]]
        >>> data = sim.Confusions.stack({"s1": usual, "s2": usual, "s3": odd, "s4": usual})
        >>> sim.outliers(data, sim.SimilarityChoice()).query("p_adjusted < 0.05").index.tolist()
        ['s3']
    """
    by = compared_groups(data, model, by)
    run = Run.checked(seed=seed, starts=starts, n_jobs=n_jobs, progress=progress)
    parts: Sequence[GroupScores]
    parts = (
        count_scores(data, model, by, run) if isinstance(data, Confusions) else [rating_scores(data, model, by, run)]
    )
    left = list(dict.fromkeys(name for part in parts for name in _kept(part)))
    if len(left) < 3:
        raise DataError(f"To differ from the rest takes three {by}s or more. For two, use `differences`.")
    if not any(part.comparable for part in parts):
        raise DataError(f"No two {by}s met the same stimulus in the same circumstances, so none can be compared.")
    rows: dict[str, tuple[int, float, float]] = {}
    p_value, half = 0.0, len(left) / 2
    while left:
        compared, step = _among(parts, left), replace(run, branch=(len(left),))
        statistics = _against_the_rest(compared, left, None)
        simulation, order = (
            Simulation(partial(_largest, compared, left), step, ""),
            np.argsort(-statistics, kind="stable"),
        )
        for place in order:
            p_value = max(p_value, simulation.test(statistics[place]).p_value)
            if p_value <= _PLAINLY_ALIKE and len(left) <= _FEW:
                rival = left[order[order != place][0]]
                p_value = max(p_value, _p_among(parts, left[place], [name for name in left if name != rival], step))
            rows[left[place]] = len(left) - 1, statistics[place], p_value
            if p_value <= _PLAINLY_ALIKE and len(left) - 1 > half:
                break
        left = [name for name in left if name not in rows]
    table = pd.DataFrame(rows.values(), pd.Index(rows, name=by), ["others", "statistic", "p_adjusted"])
    method = f"Each {by} is tested against those not yet set aside, by {parts[0].shuffling}."
    method += " P-values below 0.001 are extrapolated." * bool(table["p_adjusted"].min() < 0.001)
    table.attrs["notes"] = (_finding(table, by), method)
    return table


def _kept(part: GroupScores) -> tuple[str, ...]:
    return tuple(compress(part.names, part.kept))


def _among(parts: Sequence[GroupScores], names: list[str]) -> list[GroupScores]:
    return [part for part in (part.among(names) for part in parts) if part.kept.sum() > 1]


def _p_among(parts: Sequence[GroupScores], name: str, names: list[str], run: Run) -> float:
    """That of one group against some others, unadjusted."""
    compared, place = _among(parts, names), names.index(name)
    draw = partial(_largest, compared, names, places=place)
    return simulated_test(
        _against_the_rest(compared, names, None)[place], draw, replace(run, branch=(*run.branch, 0)), ""
    ).p_value


def _against_the_rest(parts: Sequence[GroupScores], names: list[str], rng: np.random.Generator | None) -> Floats:
    statistics = np.zeros(len(names))
    for part in parts:
        statistics[positions(_kept(part), tuple(names))] += part.against_the_rest(rng)
    return statistics


def _largest(parts: Sequence[GroupScores], names: list[str], run: Run, places: int | slice = slice(None)) -> float:
    return float(np.max(_against_the_rest(parts, names, run.rng())[places]))


def _finding(table: pd.DataFrame, by: str) -> str:
    found = table.index[table["p_adjusted"] <= 0.05]
    if not len(found):
        return f"At the 5% level no single {by} differs from the rest."
    if 2 * len(found) < len(table):
        return f"Different from the rest at the 5% level: {listed(found)}."
    return (
        f"The {by}s differ generally: {len(found):,} of {len(table):,} stand out at the 5% level, so no majority is "
        "alike. Read the order as a ranking, and not as grounds for leaving any out."
    )
