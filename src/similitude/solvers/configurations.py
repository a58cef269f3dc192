"""Starts and the global search for point configurations, for any `Landscape`.

The first descents begin at the classical solution, at views of a fit in more dimensions, and at random. The rest
begin at disturbed copies of the best distinct optima so far, since a poor optimum is mostly a good one with a few
points, or one group, on the wrong side of the others.
"""

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from similitude.arrays import Floats, Ints
from similitude.solvers.disturbances import disturb, frames
from similitude.solvers.geometry import torgerson
from similitude.solvers.landscape import Landscape

_ROUGH, _FINE, _SAME = 1e-5, 1e-8, 1e-4
_BATCH_PAIRS = 80_000
_LONGEST_SEARCH = 400

Tidy = Callable[..., Floats]


class Spread(Protocol):
    """Applies a task to each item, perhaps on several cores. `long` says that more cores would pay."""

    def __call__(self, task: Callable[[Any], Any], items: Sequence[Any], /, *, long: bool) -> list[Any]: ...


def in_turn(task: Callable[[Any], Any], items: Sequence[Any], /, *, long: bool) -> list[Any]:
    """The `Spread` that stays on this core."""
    return [task(item) for item in items]


class Effort(NamedTuple):
    """How a search went."""

    converged: bool = True
    steps: int = 0  # of the final descent
    remaining: float = 0.0  # the share of the loss that a further step promises to remove
    starts: int = 1
    agreeing: int = 1  # descents that reached the optimum, other than from a disturbed copy of it


@dataclass(frozen=True)
class Optimum:
    """The best configuration found (objects by axes), with the loss's other parameters and its value."""

    coordinates: Floats
    extras: Floats
    value: float
    effort: Effort


@dataclass(frozen=True)
class _Found:
    """The ends of descents, their values, and the value of the optimum whose disturbed copy each began at."""

    points: Floats
    values: Floats
    origins: Floats

    def __add__(self, other: "_Found") -> "_Found":
        return _Found(*(np.concatenate(parts) for parts in zip(vars(self).values(), vars(other).values(), strict=True)))

    def margin(self, landscape: Landscape) -> float:
        """Values closer than this are taken to be one optimum."""
        return _SAME * (self.values.min() + landscape.loss.floor)

    def distinct(self, landscape: Landscape) -> Ints:
        """One index for each optimum, best first."""
        order = np.argsort(self.values, kind="stable")[: np.isfinite(self.values).sum()]
        return order[np.diff(self.values[order], prepend=-np.inf) > self.margin(landscape)]

    def agreeing(self, landscape: Landscape) -> int:
        best = self.values.min() + self.margin(landscape)
        return max(int(np.sum((self.values <= best) & (self.origins > best))), 1)


def budget(asked: int | None, usual: int, warm: bool) -> int:
    """How many descents to make. A start from the fit to like data needs fewer beside it."""
    return asked or max(usual // 8 if warm else usual, 1)


def search(
    landscape: Landscape,
    targets: Floats,
    dims: int,
    *,
    starts: int,
    rng: np.random.Generator,
    spread: Spread = in_turn,
    stop_early: bool = False,
    guesses: Floats | None = None,
    tidy: Tidy | None = None,
) -> Optimum:
    """Look for the global optimum.

    Args:
        landscape: What to minimise.
        targets: A complete symmetric table of roughly the distances wanted.
        dims: The number of axes.
        starts: How many descents to make.
        rng: The source of the random starts and disturbances.
        spread: Runs the parts of the search.
        stop_early: Make fewer when many independent ones agree.
        guesses: Parameter vectors to start from as well.
        tidy: Improves parameter vectors before their descent, given the best one so far.
    """
    if tidy is not None and len(inspect.signature(tidy).parameters) > 2:
        tidy = partial(tidy, rng=rng)
    # On a line, agreement shows only that the tidying is consistent.
    stop_early = stop_early and (tidy is None or len(targets) < 7)
    # Large batches spread the overhead of small problems; small ones build on each gain sooner.
    batch = int(np.clip(_BATCH_PAIRS // len(targets) ** 2, 4, np.clip(starts // 8, 16, 32)))
    searcher = _Searcher(landscape, rng, batch, stop_early, tidy, itertools.count(0 if guesses is None else -1))
    # One long search would dwell among the relatives of one optimum, so a large budget makes several, then joins them.
    count = -(-starts // max(_LONGEST_SEARCH, 4 * len(targets)))
    share = starts if count == 1 else 3 * starts // (3 * count + 1)
    found = searcher.evolve(searcher.open(targets, dims, share, guesses), share)
    for _ in range(count - 1):
        if not searcher.settled(found):
            found += searcher.evolve(searcher.open(targets, dims, share, None), share)
    if count > 1 and not searcher.settled(found):
        found = searcher.evolve(found, starts)
    # The blur can misorder optima that are close.
    finalists = found.distinct(landscape)[:3]
    close = found.values[finalists] <= found.values.min() + 2e3 * landscape.blurs[-1] * found.margin(landscape)
    best = min(spread(landscape.polish, list(found.points[finalists[close]]), long=False), key=lambda end: end.value)
    coordinates, extras = landscape.split(best.parameters[None])
    effort = Effort(best.converged, best.steps, best.remaining, len(found.values), found.agreeing(landscape))
    return Optimum(coordinates[0], extras[0], best.value, effort)


@dataclass(frozen=True)
class _Searcher:
    landscape: Landscape
    rng: np.random.Generator
    batch: int
    stop_early: bool
    tidy: Tidy | None
    turns: Iterator[int]

    def open(self, targets: Floats, dims: int, starts: int, guesses: Floats | None) -> _Found:
        """The first descents of a search that is to make `starts` in all."""
        known = [] if guesses is None else [_nudged(self.landscape, guesses, self.rng)]
        fresh = min(starts - sum(map(len, known)), max(starts // 4, min(self.batch, 1 + starts // 2)))
        points = np.vstack([*known, _opening(self.landscape, targets, dims, fresh, self.rng)] if fresh > 0 else known)
        if self.tidy is not None and fresh > 0:
            guide = self.landscape.explore(points[:1], tolerance=_ROUGH, steps=50).points[0]
            points[-fresh:] = self.tidy(points[-fresh:], guide)
        return self._descend(points, np.full(len(points), np.inf), np.inf)

    def evolve(self, found: _Found, starts: int) -> _Found:
        """Descend from disturbed copies of ever fewer of the best optima, until `starts` descents have been made."""
        while (left := starts - len(found.values)) > 0:
            elite = found.distinct(self.landscape)[: 1 + 8 * left // starts]
            parents = elite[(len(elite) * self.rng.random(min(self.batch, left)) ** 2).astype(int)]
            children = disturb(self.landscape, found.points[parents], self.rng)
            if self.tidy is not None:
                # The rest are left as they are, since what tidying improves may be only a stand-in for the loss.
                children[::2] = self.tidy(children[::2], found.points[elite[0]])
            found += self._descend(children, found.values[parents], found.values.min())
            if self.settled(found):
                break
        return found

    def settled(self, found: _Found) -> bool:
        return self.stop_early and found.agreeing(self.landscape) >= max(8, len(found.values) // 5)

    def _descend(self, starts: Floats, origins: Floats, best: float) -> _Found:
        """Descend roughly from all the starts, and further from those that may rival the best."""
        points, values = starts.copy(), np.empty(len(starts))
        loss, explore = self.landscape.loss, partial(self.landscape.explore, steps=60 + self.landscape.loss.pairs.size)
        for first in range(0, len(starts), self.batch):
            rows = np.arange(first, min(first + self.batch, len(starts)))
            ends = explore(points[rows], tolerance=_ROUGH, turn=next(self.turns), rival=best)
            points[rows], values[rows] = ends.points, ends.values
            best = min(best, ends.values.min())
            rivals = rows[ends.values <= best + 2e-3 * (best + loss.floor)]
            if len(rivals) and len(starts) > 1:
                ends = explore(points[rivals], tolerance=_FINE, rival=best)
                points[rivals], values[rivals] = ends.points, ends.values
        return _Found(points, values, origins)


def _nudged(landscape: Landscape, parameters: Floats, rng: np.random.Generator) -> Floats:
    """Points that coincide, and axes that are flat, feel no force that would part them until they are nudged."""
    coordinates, extras = landscape.split(parameters)
    return landscape.join(coordinates + 3e-3 * rng.standard_normal(coordinates.shape), extras)


def _opening(landscape: Landscape, targets: Floats, dims: int, count: int, rng: np.random.Generator) -> Floats:
    size, spread = len(targets), np.sqrt(np.mean(targets**2) / (2 * dims))
    classical = torgerson(targets, dims + 2 * (count > 1))
    starts = _nudged(landscape, landscape.join(classical[None, :, :dims]), rng)
    if count == 1:
        return starts
    lifted = _nudged(landscape, landscape.join(classical[None]), rng)
    roomy, extras = landscape.split(landscape.explore(lifted, tolerance=1e-4, steps=50).points)
    centred = roomy[0] - roomy[0].mean(axis=0)
    principal = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    views = frames(dims + 2, dims, np.linspace(0, 1.5, count // 2), rng)
    if landscape.power != 2:
        views[1::2] = np.eye(dims + 2, dims) @ frames(dims, dims, np.full(len(views) // 2, 3.0), rng)
    scattered = spread * rng.standard_normal((count - 1 - count // 2, size, dims))
    parts = [starts, landscape.join(principal @ views, extras)]
    return np.vstack([*parts, landscape.join(scattered)] if len(scattered) else parts)
