"""Explorers of counts that vary more, or hold more zeros, than a Poisson allows."""

import numpy as np
from matplotlib.axes import Axes
from scipy import optimize, stats

from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import (
    BLUE,
    ORANGE,
    Z,
    count_bars,
    poisson_dots,
    ratio_axis,
    reference_line,
    title,
)
from coursekit.plot.style import COLOURS, GREY

STUDIES, STUDIES_SHOWN, GROUP_SIZE, GROUP_MEAN = 2000, 40, 50, 5


def _simulated_studies(phi: float) -> np.ndarray:
    """Counts with variance φμ, by study, group and person. The groups do not truly differ."""
    random, shape = np.random.default_rng(0), (STUDIES, 2, GROUP_SIZE)
    if phi == 1:
        return random.poisson(GROUP_MEAN, shape)
    return random.negative_binomial(GROUP_MEAN / (phi - 1), 1 / phi, shape)


def _study_intervals(counts: np.ndarray, quasi: bool) -> np.ndarray:
    # With one binary predictor the fit has a closed form, so all studies are fitted at once.
    means = counts.mean(axis=2)
    variance, multiplier = (1 / means).sum(axis=1) / GROUP_SIZE, Z
    if quasi:
        df = 2 * GROUP_SIZE - 2
        variance *= GROUP_SIZE * (counts.var(axis=2) / means).sum(axis=1) / df
        multiplier = stats.t.ppf(0.975, df)
    return means[:, 1] / means[:, 0] * np.exp(np.outer([-1, 1], multiplier * np.sqrt(variance)))


def overdispersion() -> Explorer:
    """When the variance is four times the mean, how often is a Poisson 95% interval right?

    >>> ck.explore.overdispersion()
    95% intervals from simulated studies... Run this cell in Jupyter to move the sliders.
    """

    def draw(left: Axes, right: Axes, phi: float, model: str) -> str:
        low, high = _study_intervals(_simulated_studies(phi), quasi=model != "Poisson")
        covers, rows = (low <= 1) & (high >= 1), np.arange(STUDIES_SHOWN)
        model_colour = BLUE if model == "Poisson" else ORANGE
        for chosen, colour, width, label in [
            (rows[covers[rows]], model_colour, 1.2, "Covers"),
            (rows[~covers[rows]], "black", 3, "Misses"),
        ]:
            left.hlines(chosen + 1, low[chosen], high[chosen], colour, lw=width, label=label)
        reference_line(left, 1)
        ratio_axis(left, 0.19, 5.2)
        left.set(ylim=(0, STUDIES_SHOWN + 1), ylabel="Simulated study")
        title(left, f"The first {STUDIES_SHOWN}; thick ones miss")
        grid = np.linspace(1, 10, 91)
        theory = 100 * (2 * stats.norm.cdf(Z / np.sqrt(grid)) - 1)
        right.axhline(95, color=GREY, linestyle=":", linewidth=1.5, label="Promised: 95%")
        right.plot(grid, theory, color=BLUE, label="Poisson, in theory")
        right.plot(phi, 100 * covers.mean(), "o", color=model_colour, ms=12, label="Simulated")
        right.set(xlim=(0.6, 10.4), ylim=(0, 102), xlabel="Variance ÷ mean, φ")
        right.set(ylabel="Intervals that hold 1 (%)")
        right.legend(loc="lower left", labelspacing=0.2)
        title(right, f"All {STUDIES:,} simulated studies")
        return f"φ = {phi:g}: {covers.mean():.0%} of {model} intervals hold the true ratio, 1"

    return Explorer(
        draw,
        "95% intervals from simulated studies with overdispersed counts, beside the share of them "
        "that hold the true rate ratio.",
        panels=2,
        phi=slider("Variance ÷ mean, φ", (1, 1.5, *range(2, 11)), 4),
        model=slider("Model fitted", ("Poisson", "quasi-Poisson"), "Poisson", "{}"),
    )


def gamma_mixture() -> Explorer:
    """Each person's count is Poisson. How alike must their means be for the crowd's to be?

    >>> ck.explore.gamma_mixture()
    A gamma distribution of people's... Run this cell in Jupyter to move the sliders.
    """

    def draw(left: Axes, right: Axes, theta: float, mean: int) -> str:
        x, counts = np.linspace(0.01, 16, 800), np.arange(17)
        density = stats.gamma.pdf(x, theta, scale=mean / theta)
        left.plot(x, density, color=ORANGE, label="Gamma")
        left.fill_between(x, density, color=ORANGE, alpha=0.2, linewidth=0)
        reference_line(left, mean)
        # Below θ = 1 the density has no peak: it grows without limit towards zero.
        left.set(xlim=(0, 16), ylim=(0, max(0.6, 1.1 * density.max()) if theta >= 1 else 0.6))
        left.set(xlabel="A person's own mean", ylabel="Density")
        title(left, f"Means: standard deviation {mean / np.sqrt(theta):.2f}")
        mixed = stats.nbinom.pmf(counts, theta, theta / (theta + mean))
        count_bars(
            right, mixed, "Negative binomial", top=max(0.4, 1.1 * mixed.max()), colour=ORANGE
        )
        poisson_dots(right, counts, mean)
        right.set(ylabel="Probability")
        right.legend(loc="upper right")
        title(right, "Everyone's counts together")
        return f"θ = {theta:g}: mean {mean}, variance μ + μ²/θ = {mean + mean**2 / theta:.2f}"

    return Explorer(
        draw,
        "A gamma distribution of people's own means, beside the negative binomial counts that "
        "result and a Poisson with the same mean.",
        panels=2,
        theta=slider("How alike people are, θ", (0.25, 0.5, 1, 2, 3, 5, 10, 20, 50, 100), 2),
        mean=slider("Overall mean, μ", range(2, 9), 4),
    )


def zeros() -> Explorer:
    """Three models match the same mean and share of zeros. What is left to tell them apart?

    >>> ck.explore.zeros()
    Zero-inflated Poisson, negative binomial and... Run this cell in Jupyter to move the sliders.
    """

    def draw(first: Axes, second: Axes, third: Axes, share: float, mean: float) -> str:
        counts = np.arange(13)
        # The Poisson mean at which the positive counts average what they must.
        mu = optimize.brentq(lambda mu: mu / -np.expm1(-mu) - mean / (1 - share), 1e-6, 100)
        hurdle = np.r_[share, (1 - share) * stats.poisson.pmf(counts[1:], mu) / -np.expm1(-mu)]
        names = {first: "Zero-inflated Poisson", second: "Negative binomial"}
        colours = {second: ORANGE, first: COLOURS[2], third: COLOURS[3]}
        variance = mean * (1 + mu - mean)
        models = [(third, hurdle, f"μ = {mu:.2f}\nvariance {variance:.1f}")]
        if share > np.exp(-mean):
            pi = 1 - mean / mu
            inflated = pi * (counts == 0) + (1 - pi) * stats.poisson.pmf(counts, mu)
            theta = optimize.brentq(lambda t: t * np.log1p(mean / t) + np.log(share), 1e-3, 1e6)
            mixed = stats.nbinom.pmf(counts, theta, theta / (theta + mean))
            models += [
                (first, inflated, f"π = {pi:.2f}\nμ = {mu:.2f}\nvariance {variance:.1f}"),
                (second, mixed, f"θ = {theta:.2f}\nvariance {mean + mean**2 / theta:.1f}"),
            ]
        else:
            nearest = stats.poisson.pmf(counts, mean)
            models += [
                (ax, nearest, "Cannot have so\nfew zeros: stops\nat the Poisson") for ax in names
            ]
        for ax, probabilities, note in models:
            name = names.get(ax, "Poisson hurdle")
            count_bars(ax, probabilities, name, top=0.65, colour=colours[ax])
            poisson_dots(ax, counts, mean)
            ax.text(1, 0.97, note, transform=ax.transAxes, ha="right", va="top")
            title(ax, name)
        first.set(ylabel="Probability")
        return f"Mean {mean} with {share:.0%} zeros, where a Poisson (dots) has {np.exp(-mean):.1%}"

    return Explorer(
        draw,
        "Zero-inflated Poisson, negative binomial and Poisson hurdle probabilities, each matched "
        "to one mean and one share of zeros, with dots for a Poisson of that mean.",
        panels=3,
        share=slider("Share of zeros", (step / 20 for step in range(13)), 0.3, "{:.0%}"),
        mean=slider("Overall mean", (2, 2.5, 3), 2),
    )
