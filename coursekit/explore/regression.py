"""Explorers of a regression's coefficients, likelihood and curve."""

import numpy as np
from matplotlib.axes import Axes
from scipy import optimize

from coursekit.data import load
from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, ORANGE, Z, interval, ratio_axis, title, wald
from coursekit.model import fit
from coursekit.plot.style import GREY


def coefficients() -> Explorer:
    """Each step in x adds the slope to log μ. What does it do to μ, and does β₀ change that?"""

    def draw(left: Axes, right: Axes, intercept: float, slope: float) -> str:
        x = np.linspace(0, 4, 81)
        log_mean = intercept + slope * x
        mean = np.exp(log_mean)
        for ax, y, colour in [(left, log_mean, BLUE), (right, mean, ORANGE)]:
            ax.plot(x, y, "o-", markevery=20, color=colour, label="Model")
            for point in zip(x[::20], y[::20], strict=True):
                text = f"{point[1]:z.2f}".replace("-", "−")
                ax.annotate(text, point, (-6, 11), textcoords="offset points", ha="center")
            ax.set(xlim=(-0.5, 4.4), xticks=range(5), xlabel="Predictor, x")
        left.set(ylim=(-3.3, 4.6), ylabel="log μ")
        right.set(ylim=(0, max(12, 1.2 * mean.max())), ylabel="Mean count, μ")
        title(left, f"Log scale: each step adds {slope:.2f}".replace("-", "−"))
        title(right, f"Count scale: each multiplies by {np.exp(slope):.2f}")
        sign = "−" if slope < 0 else "+"
        return f"log μ = {intercept:g} {sign} {abs(slope):g} x".replace("-", "−")

    return Explorer(
        draw,
        "One model on two scales: a straight line for the log of the mean, and an exponential "
        "curve for the mean.",
        panels=2,
        intercept=slider("Intercept, β₀", (step / 4 for step in range(-4, 7)), 0.5),
        slope=slider("Slope, β₁", (step / 20 for step in range(-10, 11)), 0.4),
    )


def likelihood() -> Explorer:
    """When do the Wald and profile intervals for a rate ratio disagree?"""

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
        ax.axhline(cut, color=GREY, linestyle=":", linewidth=1.5, label="95% cut-off")
        by_profile, by_wald = np.exp([low, best, high]), wald(np.exp(best), variance)
        interval(ax, by_profile, -3.1, "_Profile interval")
        interval(ax, by_wald, -3.6, "_Wald interval", color=ORANGE, linestyle="--")
        for limits, height, colour in [(by_profile, -3.1, BLUE), (by_wald, -3.6, ORANGE)]:
            ax.vlines(limits[::2], height, cut, color=colour, linewidth=1)
        ratio_axis(ax, *np.exp(beta[[0, -1]]))
        ax.set(ylim=(-4, 0.3), yticks=range(-4, 1), ylabel="Log-likelihood − its peak")
        ax.legend(loc="upper left", borderaxespad=0.1)
        title(ax, f"Events in two groups with equal exposure: {exposed} against {reference}")
        first, second = (f"{_short(a)} to {_short(b)}" for a, _, b in (by_profile, by_wald))
        return f"Rate ratio {_short(np.exp(best))}: profile {first}, Wald {second}"

    events = (1, 2, 3, 5, 10, 20, 30, 50, 100)
    return Explorer(
        draw,
        "The profile log-likelihood of a rate ratio, the parabola that Wald's method puts in its "
        "place, and the 95% interval from each.",
        exposed=slider("Events in the exposed group", events, 10),
        reference=slider("Events in the reference group", events, 2),
    )


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:#.3g}"


def spline() -> Explorer:
    """How many degrees of freedom does the trend in Florida's shark attacks deserve?"""
    sharks, choices = load("sharks"), range(1, 11)
    models = {
        df: fit(f"attacks ~ ns(year, {df})", sharks, family="negbin", exposure="population")
        for df in choices
    }
    year, observed = sharks["year"], 1e6 * sharks["attacks"] / sharks["population"]
    aic = [model.aic for model in models.values()]

    def draw(left: Axes, right: Axes, df: int) -> str:
        rate = models[df].predict(per=1_000_000)
        left.fill_between(year, rate["conf_low"], rate["conf_high"], color=BLUE, alpha=0.2, lw=0)
        left.plot(year, observed, "o", color=GREY, markersize=4, label="Observed")
        left.plot(year, rate["estimate"], color=BLUE, label="Fit, with 95% band")
        knots = np.quantile(year, np.arange(1, df) / df)
        left.plot(knots, [3.3] * len(knots), "v", color=ORANGE, label="Interior knots")
        left.set(xlim=(1944, 2001), ylim=(-0.1, 3.5), xlabel="Year", ylabel="Attacks per million")
        left.legend(loc=(0.01, 0.58), labelspacing=0.15, handlelength=1)
        title(left, "Negative binomial fit to Florida's rate")
        right.plot(choices, aic, "o-", color=GREY, linewidth=1.2, label="AIC")
        right.plot(df, models[df].aic, "o", color=BLUE, markersize=14, label="Chosen")
        right.set(xlim=(0.5, 10.5), ylim=(min(aic) - 1, max(aic) + 1), xticks=choices)
        right.set(xlabel="Degrees of freedom")
        title(right, "AIC (lower is better)")
        return f"Shark attacks with ns(year, {df}): AIC {models[df].aic:.1f}"

    return Explorer(
        draw,
        "Florida's shark attacks per million residents by year, with a natural spline and its 95% "
        "band, beside the AIC for 1 to 10 degrees of freedom.",
        panels=2,
        df=slider("Degrees of freedom", choices, 4),
    )
