"""Explorers of a regression's coefficients, its curve and the pull of one row."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coursekit.data import load
from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, ORANGE, bars, title
from coursekit.model import fit
from coursekit.plot.style import GREY, LIGHT_GREY


def coefficients() -> Explorer:
    """Each step in x adds the slope to log μ. What does it do to μ, and does β₀ change that?

    >>> ck.explore.coefficients()
    One model on two scales... Run this cell in Jupyter to move the sliders.
    """

    def draw(left: Axes, right: Axes, intercept: float, slope: float) -> str:
        x = np.linspace(0, 4, 81)
        log_mean = intercept + slope * x
        mean = np.exp(log_mean)
        for ax, y in [(left, log_mean), (right, mean)]:
            ax.plot(x, y, "o-", markevery=20, color=BLUE, label="Model")
            for point in zip(x[::20], y[::20], strict=True):
                text = f"{point[1]:z.2f}".replace("-", "−")
                ax.annotate(text, point, (-6, 11), textcoords="offset points", ha="center")
            ax.set(xlim=(-0.5, 4.4), xticks=range(5), xlabel="Predictor, x")
        left.set(ylim=(-3.3, 4.6), ylabel="Log of the mean, log μ")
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


def leverage() -> Explorer:
    """Where must one point of ten be, to change the slope of the fit the most?

    >>> ck.explore.leverage()
    Poisson fits to ten invented... Run this cell in Jupyter to move the sliders.
    """
    nine = pd.DataFrame({"x": np.linspace(1, 5, 9), "count": [3, 5, 3, 4, 6, 4, 7, 5, 6]})
    without = fit("count ~ x", nine)
    grid = np.linspace(0.5, 10.5, 101)

    def draw(left: Axes, right: Axes, x: int, count: int) -> str:
        ten = pd.concat([nine, pd.DataFrame({"x": [x], "count": [count]})], ignore_index=True)
        model = fit("count ~ x", ten)
        for fitted, colour, dashes, label in [
            (model, BLUE, "-", "Fit to all ten"),
            (without, ORANGE, "--", "Fit to the other nine"),
        ]:
            intercept, slope = fitted.params
            left.plot(grid, np.exp(intercept + slope * grid), dashes, color=colour, label=label)
        left.plot(nine["x"], nine["count"], "o", color=GREY, label="_Nine points")
        left.plot(x, count, "D", color="black", markersize=10, label="_Tenth point")
        left.set(xlim=(0.5, 10.5), xticks=range(1, 11), xlabel="Predictor, x")
        left.set(ylim=(-1.2, 32), ylabel="Count")
        left.legend(loc="upper left", borderaxespad=0, labelspacing=0.2)
        title(left, "Ten invented points; you move ◆")
        pull = model.leverage().to_numpy()
        bars(right, range(10), pull, "Leverage", facecolor=[LIGHT_GREY] * 9 + ["black"])
        right.set_xticks([4, 9], ["The nine, from left to right", "◆"])
        right.set(xlim=(-0.7, 9.7), ylim=(0, 1), ylabel="Leverage")
        title(right, f"The leverage of ◆ is {pull[-1]:.2f}")
        with_it, without_it = (np.exp(fitted.params["x"]) for fitted in (model, without))
        return f"Rate ratio for a step in x: {with_it:.2f} with all ten, {without_it:.2f} with nine"

    return Explorer(
        draw,
        "Poisson fits to ten invented points, with and without the one that moves, beside the "
        "leverage of each point.",
        panels=2,
        x=slider("The tenth point's x", range(1, 11), 3),
        count=slider("The tenth point's count", range(21), 14),
    )


def spline() -> Explorer:
    """How many degrees of freedom does the trend in Florida's shark attacks deserve?

    >>> ck.explore.spline()
    Florida's shark attacks per million... Run this cell in Jupyter to move the sliders.
    """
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
        left.plot(knots, [-0.22] * len(knots), "^", color="black", label="Interior knots")
        left.set(xlim=(1944, 2001), ylim=(-0.35, 3.5), xlabel="Year")
        left.set(ylabel="Attacks per million residents")
        left.legend(loc="upper left", borderaxespad=0, labelspacing=0.15, handlelength=1)
        title(left, "Negative binomial fit to Florida's rate")
        right.plot(choices, aic, "o-", color=BLUE, linewidth=1.2, label="AIC")
        right.plot(df, models[df].aic, "o", color=BLUE, markersize=14, label="Chosen")
        right.set(xlim=(0.5, 10.5), ylim=(min(aic) - 1, max(aic) + 1), xticks=choices)
        right.set(xlabel="Degrees of freedom", ylabel="AIC")
        title(right, "AIC (lower is better)")
        return f"Shark attacks, with degrees of freedom set to {df}: AIC {models[df].aic:.1f}"

    return Explorer(
        draw,
        "Florida's shark attacks per million residents by year, with a natural spline and its 95% "
        "band, beside the AIC for 1 to 10 degrees of freedom.",
        panels=2,
        df=slider("Degrees of freedom", choices, 4),
    )
