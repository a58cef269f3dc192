"""`Lasso`: the positive lasso over every feature, for either loss and any kernel."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Real
from typing import Any, Literal

import numpy as np

from similitude.core.options import options
from similitude.core.run import Run
from similitude.data.features import Features
from similitude.discovery.finder import Finder, Found
from similitude.discovery.importance import canonical, importance_order, named_features, smaller_side, take
from similitude.discovery.objective import Objective, Solution
from similitude.discovery.path import LassoPath
from similitude.discovery.pools import Candidates, Costs, EveryFeature, Pool, keys_of
from similitude.discovery.tracing import Trace, Tracer
from similitude.errors import DataError


@options
class Lasso(Finder):
    """Choose among every possible feature by the positive lasso (Frank, 2006), for the best predictions.

        minimise  ½ RSS (or −ln L) + λ·Σ_t c_t·η_t,  η ≥ 0

    The constant is not penalised. The features are never listed: those that would improve the solution are found by
    local search and added until there are none. Up to 30 objects a trial of every feature then certifies the
    optimum. Beyond, the fit says that it is uncertified, and the search ends once no feature that it finds pulls
    15% harder than the penalty allows; with a given penalty, up to 50 objects and about 400 features, once none pulls
    harder at all. The fitted values of an optimum are unique, but where features are linearly dependent its weights
    need not be.

    The lasso keeps many features with small weights. For a few that a person can read, use `Search`.

    Args:
        penalty: λ. By default it is chosen from the data. The fit's `path` shows the choice.
        candidates: Choose among these features only. The optimum is then certified at any size.
        conjunctions: Add to the candidates every "a and b" of two of them, with either or both negated.
        criterion: How to choose the penalty: by `"cross-validation"`, which repeats the search in each fold, or by
            `"aic"` with the small-sample correction, which is quicker. Data too few to split get AIC.
        folds: The number of folds. Above 30 objects only the first 200/m of them are fitted, and at least one.
        costs: The costs c_t. `"standardised"`, the default for proximities, is the root of the number of pairs that
            a feature bears on over m − 1, for m objects: sqrt(k(m − k)/(m − 1)) for a split of k objects. `"even"`,
            the default for counts, is 1, or 0.1 for a feature that sets one object apart.
        whole_path: Go on to a ten-thousandth of the largest penalty. By default the path ends at the given penalty,
            or a little past the chosen one.

    Examples:
        >>> import similitude as sim
        >>> rated = sim.Dissimilarities([2, 4, 5, 5, 4, 2], labels=list("abcd"))
        >>> fit = sim.fit(rated, sim.FeatureNetwork(sim.Lasso(penalty=1.5)))
        >>> fit.describe()["members"].tolist(), fit.path.certified
        ([['a', 'b']], True)
    """

    penalty: float | None = None
    candidates: Features | None = None
    _: KW_ONLY
    conjunctions: bool = False
    criterion: Literal["cross-validation", "aic"] = "cross-validation"
    folds: int = 5
    costs: Costs | None = None
    whole_path: bool = False

    def __post_init__(self) -> None:
        penalty: Any = self.penalty
        if penalty is not None:
            if isinstance(penalty, bool) or not isinstance(penalty, Real) or not 0 < float(penalty) < np.inf:
                hint = " A table goes in `candidates=`." if isinstance(penalty, Features) else ""
                shown = "a table" if hint else repr(penalty)
                raise DataError(
                    f"Lasso: `penalty=` must be a positive number, or None to choose one, not {shown}.{hint}"
                )
            object.__setattr__(self, "penalty", float(penalty))
        if not isinstance(self.candidates, Features | None):
            raise DataError(f"Lasso: `candidates=` must be `Features(table)`, not a {type(self.candidates).__name__}.")
        self.require_one_of("criterion", ("cross-validation", "aic"))
        self.require_one_of("costs", (None, "standardised", "even"))
        self.require_one_of("conjunctions", (True, False))
        self.require_one_of("whole_path", (True, False))
        self.require_whole("folds", least=2)
        if self.conjunctions and self.candidates is None:
            raise DataError("Lasso: `conjunctions=True` needs `candidates=` to make them from.")
        if penalty is not None and self.criterion == "aic":
            raise DataError('Lasso: give `penalty=`, or `criterion="aic"` to choose one, but not both.')

    def find(self, objective: Objective, run: Run) -> Found:
        pool: Pool
        costs = self.costs or "standardised"
        if self.candidates is None:
            pool = EveryFeature(len(objective.labels), objective.kernels, costs)
        else:
            pool = Candidates(self.candidates.align(objective.labels), objective.kernels, costs, self.conjunctions)
        tracer = Tracer(objective, pool, run, whole=self.whole_path)
        if self.penalty is not None:
            trace = tracer.down_to(self.penalty)
        elif self.criterion == "cross-validation" and len(folds := objective.folds(self.folds, run.rng())) > 1:
            trace = tracer.by_cross_validation(folds)
        else:
            trace = tracer.by_aic()
        solution = trace.stages[trace.chosen].solution
        if self.candidates is None:
            solution = canonical(objective, solution)
        else:
            solution = take(solution, importance_order(objective, solution))
        path = self._path(objective, pool, trace, solution)
        notes = (str(path), *trace.notes(), *pool.notes(solution.bits, solution.common))
        return Found(solution, pool.names(solution.bits, solution.common), notes, path)

    def _path(self, objective: Objective, pool: Pool, trace: Trace, final: Solution) -> LassoPath:
        solutions = [final, *(stage.solution for stage in trace.stages)]
        bits, common = np.hstack([one.bits for one in solutions]), np.concatenate([one.common for one in solutions])
        places: dict[bytes, int] = {}
        columns = np.array([places.setdefault(key, len(places)) for key in keys_of(bits, common)], dtype=int)
        weights = np.zeros((len(solutions), len(places)))
        rows = np.repeat(np.arange(len(solutions)), [len(one.weights) for one in solutions])
        weights[rows, columns] = np.concatenate([one.weights for one in solutions])
        first = np.unique(columns, return_index=True)[1]
        bits, common = bits[:, first], common[first]
        if self.candidates is None:
            bits = smaller_side(bits, common, objective.labels)
        return LassoPath(
            penalties=np.array(trace.penalties),
            features=named_features(bits, objective.labels, pool.names(bits, common)),
            common=common,
            weights=weights[1:],
            losses=np.array([stage.solution.loss for stage in trace.stages]),
            largest_pulls=np.array([stage.largest_pull for stage in trace.stages]),
            proven=np.array([stage.proves(at) for stage, at in zip(trace.stages, trace.penalties, strict=True)]),
            criterion=trace.criterion,
            scores=trace.scores,
            errors=trace.errors,
            chosen=trace.chosen,
        )
