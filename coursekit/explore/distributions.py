"""Explorers of the Poisson distribution itself."""

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, ORANGE, count_bars, poisson_dots, title


def poisson() -> Explorer:
    """How large must the mean be before the normal curve puts under 1% below zero?

    >>> ck.explore.poisson()
    Bars of Poisson probabilities, under... Run this cell in Jupyter to move the sliders.
    """

    def draw(ax: Axes, mean: float) -> str:
        sd, x = np.sqrt(mean), np.linspace(-4, 36, 801)
        curve = stats.norm.pdf(x, mean, sd)
        probabilities = stats.poisson.pmf(np.arange(37), mean)
        count_bars(ax, probabilities, "Poisson", top=1.4 * probabilities.max(), colour=BLUE)
        ax.plot(x, curve, color=ORANGE, label="Normal, same mean and variance")
        ax.fill_between(x[x <= 0], curve[x <= 0], color=ORANGE, alpha=0.5, linewidth=0)
        ax.set(xlim=(-4, 36), ylabel="Probability")
        ax.legend(loc="upper right", ncols=2, borderaxespad=0)
        below = stats.norm.cdf(0, mean, sd)
        share = f"{below:.2%}" if below >= 1e-4 else "under 0.01%"
        title(ax, f"The normal curve has {share} of its area below zero")
        return f"Mean {mean:g}, variance {mean:g}, standard deviation {sd:.2f}"

    return Explorer(
        draw,
        "Bars of Poisson probabilities, under the normal curve with the same mean and variance.",
        mean=slider("Mean, μ", (half / 2 for half in range(1, 41)), 4),
    )


def binomial() -> Explorer:
    """With a mean of 4, how many trials bring every probability within 0.01 of the Poisson's?

    >>> ck.explore.binomial()
    Bars of binomial probabilities, and... Run this cell in Jupyter to move the sliders.
    """

    def draw(ax: Axes, trials: int, mean: int) -> str:
        counts, chance = np.arange(15), mean / trials
        probabilities = stats.binom.pmf(counts, trials, chance)
        count_bars(ax, probabilities, "Binomial", top=0.45, colour=ORANGE)
        poisson_dots(ax, counts, mean)
        ax.set(ylabel="Probability")
        ax.legend(loc="upper right")
        variance = mean * (1 - chance)
        title(ax, f"Both have mean {mean}. Variance: binomial {variance:.3f}, Poisson {mean}")
        gap = np.abs(probabilities - stats.poisson.pmf(counts, mean)).max()
        return f"{trials:,} trials, each with chance {chance:.3g}: the largest gap is {gap:.4f}"

    return Explorer(
        draw,
        "Bars of binomial probabilities, and dots of Poisson probabilities with the same mean.",
        trials=slider("Number of trials, n", (5, 6, 8, 10, 15, 20, 30, 50, 100, 300, 1000), 10),
        mean=slider("Mean, μ", (1, 2, 3, 4), 4),
    )
