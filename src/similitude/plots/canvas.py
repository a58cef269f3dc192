"""The figure that is made when the user gives no axes, and what each artist on it stands for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_MARGIN = 0.12  # inches; text takes a little more or less room at each resolution
ROW_HEIGHT = 0.2  # inches
# Sizes in inches are meant for text of so many points, and grow with Matplotlib's `font.size`.
DESIGN_POINTS = 9.0


class Sheet(Figure):
    """A figure that grows around its one set of axes, and whose text stays text in SVG and PDF.

    Attributes:
        notes: What a caption should say, such as how confidence regions were found.
    """

    framed: tuple[float, float] | None = None
    notes: tuple[str, ...] = ()

    def frame(self) -> None:
        """Make room for the labels, keeping the size of the axes."""
        ax, (width, height) = self.axes[0], self.get_size_inches()
        box = self.get_tightbbox().padded(_MARGIN)
        left, bottom = max(-box.x0, 0), max(-box.y0, 0)
        across, up = left + max(box.x1, width), bottom + max(box.y1, height)
        self.set_size_inches(across, up)
        self.subplots_adjust(left / across, bottom / up, (left + width) / across, (bottom + height) / up)
        ax.apply_aspect()
        self.framed = (across, up)

    def fit_to(self, width: float) -> None:
        """Lay a framed figure out at this width. Rows keep their height, and a square or a plane keeps its shape."""
        ax, height = self.axes[0], self.get_figheight()
        across, up = ax.bbox.size / np.array(self.dpi)
        self.set_layout_engine("constrained")
        # Titles and legends wrap to the axes, which changes the room that is left for the axes.
        for _ in range(3):
            self.set_size_inches(width, height)
            self.draw_without_rendering()
            room = ax.get_position(original=True).size * self.get_size_inches()
            wanted = up if ax.get_aspect() == "auto" else up * room[0] / across
            if ax.get_aspect() != "auto" and ax.get_adjustable() == "datalim":  # labels need the room in a plane
                wanted = max(wanted, min(up, room[0]))
            height += wanted - room[1]
        self.set_size_inches(width, height)

    @property
    def resized(self) -> bool:
        """Whether the user has chosen another size than the one that the labels were given."""
        return self.framed is not None and self.framed != self._inches

    def set_size_inches(self, w: Any, h: Any = None, forward: bool = True) -> None:
        super().set_size_inches(w, h, forward)
        self._inches = tuple(self.get_size_inches())

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with mpl.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42, "svg.hashsalt": "sheet"}):
            super().savefig(*arguments, **options)


def fill(sheet: Sheet) -> Axes:
    """Axes that cover the sheet until it is framed."""
    sheet.subplots_adjust(0, 0, 1, 1)
    return sheet.add_subplot()


def prefer_size(ax: Axes, width: float, height: float) -> None:
    """Give new axes this size in inches. The user's own axes keep theirs."""
    if isinstance(ax.figure, Sheet) and not ax.figure.framed:
        scale = mpl.rcParams["font.size"] / DESIGN_POINTS
        ax.figure.set_size_inches(scale * width, scale * height)


@dataclass(frozen=True)
class Meaning:
    """The objects and features that a mark stands for, by label and by name, and what to say on pointing at it."""

    objects: Sequence[str] = ()
    features: Sequence[str] = ()
    tip: str = ""


# The report reads this, to highlight what the reader chooses. A collection has a meaning for each of its elements.
MEANINGS: WeakKeyDictionary[Artist, list[Meaning]] = WeakKeyDictionary()


def mean(artists: Iterable[Artist], meanings: Iterable[Meaning]) -> None:
    """Record what each of the artists stands for."""
    for artist, meaning in zip(artists, meanings, strict=True):
        MEANINGS[artist] = [meaning]
