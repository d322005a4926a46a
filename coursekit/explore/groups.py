"""An explorer of counts in groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from scipy import special

from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, legend_beside, title
from coursekit.plot.style import GREY


def shrinkage() -> Explorer:
    """Which groups does a random intercept pull the furthest towards a typical group?

    >>> ck.explore.shrinkage()
    Ten invented clinics of five... Run this cell in Jupyter to move the sliders.
    """
    sizes = np.array([2, 6, 20, 60, 200])
    expected, own = np.tile(sizes, 2), np.repeat([2, 0.5], len(sizes))
    observed = own * expected

    def draw(ax: Axes, sd: float) -> str:
        # The mode b solves observed - expected exp(b) = b / sd², by Wright's omega function.
        variance = sd**2
        omega = special.wrightomega(np.log(variance * expected) + variance * observed)
        shrunk = omega / (variance * expected)
        ax.vlines(expected, own, shrunk, color=GREY, linewidth=1)
        ax.plot(expected, own, "s", color=GREY, ms=11, mfc="none", label="Observed ÷ expected")
        ax.plot(expected, shrunk, "o", color=BLUE, ms=9, label="Shrunken estimate")
        ax.plot([1.4, 290], [1, 1], ":", color=GREY, linewidth=1.5, label="A typical clinic")
        if ax.get_xscale() != "log":
            ax.set(xscale="log", yscale="log")
        ax.set(xlim=(1.4, 290), ylim=(0.43, 2.3), ylabel="Ratio (log scale)")
        ax.set_xlabel("Events expected at the typical rate (log scale)")
        for axis, ticks in [(ax.xaxis, sizes), (ax.yaxis, np.array([0.5, 0.7, 1, 1.4, 2]))]:
            axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
            axis.set_minor_locator(NullLocator())
        title(ax, "Ten invented clinics")
        legend_beside(ax)
        return (
            f"A ratio of 2 becomes {shrunk[0]:.2f} in the smallest clinic, "
            f"and {shrunk[len(sizes) - 1]:.2f} in the largest"
        )

    spreads = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
    return Explorer(
        draw,
        "Ten invented clinics of five sizes, with twice or half the typical rate, and the "
        "estimate that a random intercept gives for each.",
        sd=slider("SD between clinics, σ", spreads, 0.5),
    )
