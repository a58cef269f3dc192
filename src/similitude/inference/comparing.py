"""The verb `compare`: choose the models, fit them, and cross-validate them where AIC would mislead."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from similitude.core import folds as splitting
from similitude.core.count_fit import CountFit
from similitude.core.fitting import require_fittable
from similitude.core.goodness import against_saturated
from similitude.core.items import item_effect
from similitude.core.model import Model, Occasion, Proposal
from similitude.core.options import whole_number
from similitude.core.run import Run
from similitude.data.confusions import Confusions
from similitude.data.features import Features
from similitude.data.proximities import Proximities
from similitude.errors import DataError, FitWarning
from similitude.inference.catalogue import model_classes
from similitude.inference.comparison import Comparison, Validation
from similitude.inference.contest import Contest
from similitude.inference.held_out import held_out, scores

FOLDS = 5
# Above this many objects one held-out fifth is enough to tell models apart, and five would take too long.
MOST_FOR_FOLDS = 64
# The spread between fewer held-out subjects says little, so further fifths are scored until there are this many.
_FEWEST_HELD_OUT = 6

Models = Iterable[Model[Any, Any]] | Mapping[str, Model[Any, Any]] | Literal["all"] | None


def compare(
    data: Confusions | Proximities,
    models: Models = None,
    *,
    features: Features | Mapping[str, Features] | Sequence[Features] | None = None,
    criterion: Literal["held_out", "aic", "bic"] | None = None,
    folds: int | None = None,
    seed: int = 0,
    starts: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Fit the suitable models and rank them.

    Models of counts are ranked by AIC if none of them searches for structure. Otherwise, and for proximities, the
    ranking is by cross-validation, with every search repeated inside each fold. Subjects are held out where there are
    at least three; otherwise trials, or pairs. Where trials repeat the same items, and those differ more than the
    subjects do, whole items are held out, whatever the models.

    Args:
        data: `Confusions`, `Similarities` or `Dissimilarities`.
        models: By default the usual ones for the data and their size. `"all"` adds the rest, and tests of fit. Or a
            list of models, or a mapping of your own names to models.
        features: A table, or several by name. Each model that takes features is fitted with each table, and found
            features are matched to the first.
        criterion: What to rank by: `"held_out"`, or for counts `"aic"` or `"bic"`, which leave searched models out.
        folds: The number of folds: by default 5, or 1 (a single held-out fifth) above 64 objects.
        seed: The same seed gives the same answer, whatever `n_jobs`.
        starts: The number of starts for models with local optima. By default each model decides.
        n_jobs: The number of cores. By default all of them, once the work proves long.
        progress: Whether to show a progress bar. By default long work shows one on a terminal.

    Raises:
        DataError: If no model can be fitted. One that fails alone is listed in `left_out` with its reason.

    Examples:
        >>> import similitude as sim
        >>> heard = sim.Confusions([[90, 30, 10, 2], [10, 80, 20, 10], [20, 10, 90, 30], [1, 20, 10, 80]])
        >>> sim.compare(heard, [sim.Saturated(), sim.SimilarityChoice()]).table["parameters"].to_dict()
        {'Saturated()': 12, 'SimilarityChoice()': 9}
    """
    require_fittable(data)
    run = Run.checked(seed=seed, starts=starts, n_jobs=n_jobs, progress=progress)
    tables = _feature_tables(features, data.labels)
    everything = isinstance(models, str) and models == "all"
    chosen, left_out = _choose(Occasion(data, tables, everything), None if everything else models)
    ranking = _criterion(criterion, data, chosen)
    if ranking != "held_out":
        left_out |= {name: f"{ranking.upper()} cannot count its search" for name, m in chosen.items() if m.searched}
        chosen = {name: model for name, model in chosen.items() if not model.searched}
    splits = _splits(data, folds, run) if ranking == "held_out" else []
    directed = any(model.directed for model in chosen.values())
    held = held_out(data, splits, directed) if splits else None

    contest = Contest(data, splits, held, run, left_out)
    contest.enter(chosen)
    while (models is None or everything) and (larger := contest.promising_spaces(ranking)):
        contest.enter(larger)
    fits, predictions, unranked = contest.fits, contest.predictions, contest.unranked
    if not fits:
        raise DataError("No model could be fitted. " + " ".join(f"{name}: {why}" for name, why in left_out.items()))
    validation = None
    if held is not None:
        unit = splitting.held_out_unit(data)
        subjects = _subjects_in(splits) if unit == "subjects" else 0
        complete = subjects == len(data.subjects) if subjects else len(splits) > 1
        validation = Validation(unit, len(splits), complete, subjects, scores(held, predictions), unranked)
    for name, fit in fits.items():
        if not fit.convergence.converged:
            warnings.warn(f"{name}: {fit.convergence}", FitWarning, stacklevel=2)
    tested = {
        name: fit for name, fit in fits.items() if everything and isinstance(fit, CountFit) and not fit.model.searched
    }
    return Comparison(
        data=data,
        candidates=fits,
        criterion=ranking,
        validation=validation,
        left_out=left_out,
        features=tables,
        p_values=dict(
            zip(tested, run.map(partial(_p_value, run.child()), tested.values(), label="Testing fits"), strict=True)
        ),
        seed=run.seed,
    )


def _p_value(run: Run, fit: CountFit) -> float:
    try:
        return against_saturated(fit, run).p_value
    except DataError:  # too large to simulate
        return np.nan


def _feature_tables(features: Any, labels: tuple[str, ...]) -> tuple[Features, ...]:
    if isinstance(features, Mapping):
        named = list(features.items())
    else:
        given = [] if features is None else list(features) if isinstance(features, list | tuple) else [features]
        fallback = "features" if len(given) == 1 else "features {}"
        named = [(getattr(table, "name", None) or fallback.format(k), table) for k, table in enumerate(given, 1)]
    if not all(isinstance(table, Features) for _, table in named):
        raise DataError(
            "`features=` takes `Features`: wrap a table as `Features(table)`, or use `Features.read(path)`."
        )
    return tuple(table.align(labels).named(str(name)) for name, table in named)


def _choose(occasion: Occasion, models: Models) -> tuple[dict[str, Model[Any, Any]], dict[str, str]]:
    """The models to fit and the reasons for leaving others out, both by name."""
    if isinstance(models, str | Model):
        raise DataError(f'`models=` must be a list of models or "all", not {models!r}.')
    if models is None:
        classes = model_classes(occasion.data.kind).values()
        named = [(str(offer.model), offer) for cls in classes for offer in cls.propose(occasion)]
    else:
        pairs = models.items() if isinstance(models, Mapping) else ((model, model) for model in models)
        named = [(str(name), Proposal(model)) for name, model in pairs]
    chosen: dict[str, Model[Any, Any]] = {}
    left_out = {}
    for name, offer in named:
        if not isinstance(offer.model, Model):
            raise DataError(f"{offer.model!r} is not a model. Make one by calling its class, as in `Saturated()`.")
        if offer.left_out:
            left_out[name] = offer.left_out
        else:
            chosen[name if name not in chosen else f"{name} #{len(chosen) + 1}"] = offer.model
    return chosen, left_out


def _criterion(wanted: str | None, data: Confusions | Proximities, chosen: Mapping[str, Model[Any, Any]]) -> str:
    counts = isinstance(data, Confusions)
    if wanted is None:
        plain = counts and item_effect(data) == 1 and not any(model.searched for model in chosen.values())
        return "aic" if plain else "held_out"
    if wanted not in (allowed := ("held_out", "aic", "bic") if counts else ("held_out",)):
        raise DataError(f"`criterion=` must be {' or '.join(map(repr, allowed))} for these data, not {wanted!r}.")
    return wanted


def _splits(data: Any, folds: int | None, run: Run) -> list[Any]:
    if folds is None:
        folds = FOLDS if len(data.labels) <= MOST_FOR_FOLDS else 1
    single = whole_number(folds, "folds", least=1) == 1
    splits = []
    for training, held in splitting.folds(data, FOLDS if single else folds, run.child(2**31).rng()):
        splits.append((training, held))
        if single and (splitting.sampling_unit(data) != "subjects" or _subjects_in(splits) >= _FEWEST_HELD_OUT):
            break
    return splits


def _subjects_in(splits: list[Any]) -> int:
    return sum(len(held.subjects) for _, held in splits)
