"""The marks that several explorers draw. Each has a label, by which a test can find it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator, NullLocator
from numpy.typing import ArrayLike
from scipy import stats

from coursekit.plot.style import COLOURS, GREY, plain_log_ticks

# Blue is the Poisson, or the only model. Orange is the model that it is compared with.
BLUE, ORANGE = COLOURS[:2]
Z = stats.norm.ppf(0.975)


def bars(ax: Axes, x: ArrayLike, heights: ArrayLike, label: str, **look: Any) -> None:
    """Bars with gaps, as one artist: matplotlib's own take a millisecond each."""
    half = look.pop("width", 0.8) / 2
    corners = [
        [(at - half, 0), (at - half, top), (at + half, top), (at + half, 0)]
        for at, top in zip(np.asarray(x), np.asarray(heights), strict=True)
    ]
    look = {"facecolor": BLUE, "linewidth": 0, **look}
    ax.add_collection(PolyCollection(corners, label=label, **look), autolim=False)


def count_bars(ax: Axes, probabilities: np.ndarray, label: str, top: float, colour: str) -> None:
    """The probabilities of 0, 1, 2 and so on."""
    bars(ax, np.arange(len(probabilities)), probabilities, label, facecolor=colour, alpha=0.7)
    ax.set(xlabel="Count", xlim=(-0.7, len(probabilities) - 0.3), ylim=(0, top))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def poisson_dots(ax: Axes, counts: np.ndarray, mean: float) -> None:
    heights = stats.poisson.pmf(counts, mean)
    ax.plot(counts, heights, "o", color=BLUE, markeredgecolor="white", ms=8, label="Poisson")


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, y=1.0)  # a given height spares matplotlib a slow search for one


def legend_beside(ax: Axes) -> None:
    """A legend to the right of a lone panel, whose curves can reach any corner."""
    box = ax.get_position()
    ax.set_position((box.x0, box.y0, 0.64, box.height))
    ax.yaxis.set_label_coords(-0.085, 0.5)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def ratio_axis(ax: Axes, low: float, high: float) -> None:
    if ax.get_xscale() != "log":
        ax.set_xscale("log")
    ax.set(xlim=(low, high), xlabel="Rate ratio (log scale)")
    plain_log_ticks(ax.xaxis, low, high)
    ax.xaxis.set_minor_locator(NullLocator())


def wald(ratio: float | np.ndarray, variance: float | np.ndarray) -> np.ndarray:
    """A ratio's 95% lower limit, itself and its upper limit, from the variance of its log."""
    return ratio * np.exp(np.multiply.outer([-Z, 0, Z], np.sqrt(variance)))


def interval(ax: Axes, limits: np.ndarray, height: float, label: str, **look: Any) -> None:
    look = {"color": BLUE, "marker": "o", "markersize": 10, "linewidth": 3, **look}
    ax.plot(limits, [height] * 3, markevery=[1], label=label, **look)


def reference_line(ax: Axes, at: float) -> None:
    ax.axvline(at, color=GREY, linestyle=":", linewidth=1.5, zorder=0)
