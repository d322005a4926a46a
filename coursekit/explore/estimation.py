"""Explorers of the log-likelihood, and of the parabolas that stand in for it."""

import numpy as np
from matplotlib.axes import Axes
from scipy import optimize, stats

from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import (
    BLUE,
    ORANGE,
    Z,
    interval,
    legend_beside,
    ratio_axis,
    title,
    wald,
)
from coursekit.plot.style import GREY


def newton() -> Explorer:
    """From which first guesses does Newton's first step go past the peak?

    >>> ck.explore.newton()
    One step of Newton's method... Run this cell in Jupyter to move the sliders.
    """
    counts = np.array([0, 2, 4])

    def log_likelihood(beta: np.ndarray | float) -> np.ndarray:
        return stats.poisson.logpmf(counts, np.exp(beta)[..., None]).sum(axis=-1)

    def draw(ax: Axes, start: float, step: int) -> str:
        after = np.log(start)
        for _ in range(step):
            before = after
            information = len(counts) * np.exp(before)
            score = counts.sum() - information
            after = before + score / information

        def parabola(beta: np.ndarray | float) -> np.ndarray:
            distance = beta - before
            return log_likelihood(before) + score * distance - information * distance**2 / 2

        beta = np.linspace(-0.7, 2, 271)
        ax.plot(beta, log_likelihood(beta), color=BLUE, label="Log-likelihood")
        ax.plot(beta, parabola(beta), "--", color=ORANGE, label="Matching parabola")
        ax.plot(before, log_likelihood(before), "o", color="black", ms=10, label="This guess")
        ax.plot(after, parabola(after), "^", color=ORANGE, ms=11, label="Top of the parabola")
        ax.vlines(after, log_likelihood(after), parabola(after), color=GREY, linestyle=":")
        ax.plot(after, log_likelihood(after), "ko", mfc="white", mew=2, ms=9, label="Next guess")
        ax.set(xlim=(-0.7, 2), xlabel="β, the log of the mean")
        ax.set(ylim=(-12, -3.5), ylabel="Log-likelihood")
        legend_beside(ax)
        title(ax, f"Counts 0, 2 and 4. Score {_signed(score)}, information {information:.2f}")
        means = f"the mean from {np.exp(before):.3f} to {np.exp(after):.3f}"
        return f"Step {step} moves β from {_signed(before)} to {_signed(after)}, and {means}"

    return Explorer(
        draw,
        "One step of Newton's method: the log-likelihood of three counts, the parabola that "
        "matches it at the present guess, and the next guess at that parabola's top.",
        start=slider("First guess at the mean", (0.7, 1, 1.5, 2, 3, 4, 6), 1),
        step=slider("Step", range(1, 6), 1),
    )


def _signed(number: float) -> str:
    return f"{number:z.2f}".replace("-", "−")


def likelihood() -> Explorer:
    """When do the Wald and profile intervals for a rate ratio disagree?

    >>> ck.explore.likelihood()
    The profile log-likelihood of a... Run this cell in Jupyter to move the sliders.
    """

    def draw(ax: Axes, exposed: int, reference: int) -> str:
        best, variance = np.log(exposed / reference), 1 / exposed + 1 / reference
        se, cut = np.sqrt(variance), -(Z**2) / 2

        def profile(beta: np.ndarray | float) -> np.ndarray:
            # With the intercept at its best for each beta, only the split of the events matters.
            spread = np.logaddexp(0, beta) - np.logaddexp(0, best)
            return exposed * (beta - best) - (exposed + reference) * spread

        low, high = (
            optimize.brentq(lambda beta: profile(beta) - cut, best, best + side * 10 * se)
            for side in (-1, 1)
        )
        beta = best + se * np.linspace(-3.6, 3.6, 241)
        parabola = -((beta - best) ** 2) / (2 * variance)
        ax.plot(np.exp(beta), profile(beta), color=BLUE, label="Profile")
        ax.plot(np.exp(beta), parabola, "--", color=ORANGE, label="Wald's parabola")
        ax.axhline(cut, color=GREY, linestyle=":", linewidth=1.5, label="1.92 below the peak")
        by_profile, by_wald = np.exp([low, best, high]), wald(np.exp(best), variance)
        interval(ax, by_profile, -3.1, "_Profile interval")
        interval(ax, by_wald, -3.6, "_Wald interval", color=ORANGE, linestyle="--")
        for limits, height, colour in [(by_profile, -3.1, BLUE), (by_wald, -3.6, ORANGE)]:
            ax.vlines(limits[::2], height, cut, color=colour, linewidth=1)
        ratio_axis(ax, *np.exp(beta[[0, -1]]))
        ax.set(ylim=(-4, 0.3), yticks=range(-4, 1), ylabel="Log-likelihood − its peak")
        legend_beside(ax)
        title(ax, f"Events in two groups of the same size: {exposed} against {reference}")
        first, second = (f"{_short(a)} to {_short(b)}" for a, _, b in (by_profile, by_wald))
        return f"Rate ratio {_short(np.exp(best))}: profile {first}, Wald {second}"

    events = (1, 2, 3, 5, 10, 20, 30, 50, 100)
    return Explorer(
        draw,
        "The profile log-likelihood of a rate ratio, the parabola that Wald's method puts in its "
        "place, and the 95% interval from each.",
        exposed=slider("Events in the first group", events, 10),
        reference=slider("Events in the reference group", events, 2),
    )


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}"
