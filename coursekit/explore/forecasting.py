"""Explorers of counts that follow each other in time, and of predicting counts not yet seen."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special, stats

from coursekit.analysis.series import autocorrelations
from coursekit.explore.explorer import Explorer, slider
from coursekit.explore.marks import BLUE, ORANGE, Z, bars, title
from coursekit.model import fit
from coursekit.plot.style import GREY, LIGHT_GREY

SERIES, MONTHS, MONTHLY_MEAN, LAGS = 2000, 120, 50, 12
SPLINE_DF, SIZES, NEW_ROWS = range(1, 13), (25, 100, 400), 2000


def simulated_series(rho: float) -> np.ndarray:
    """Counts by month and series. Each is exactly Poisson, but follows a normal autoregression."""
    noise = np.random.default_rng(0).normal(size=(MONTHS, SERIES))
    for month in range(1, MONTHS):
        noise[month] = rho * noise[month - 1] + np.sqrt(1 - rho**2) * noise[month]
    steps = special.ndtri(stats.poisson.cdf(np.arange(3 * MONTHLY_MEAN), MONTHLY_MEAN))
    return np.searchsorted(steps, noise)


def autocorrelation() -> Explorer:
    """Nothing changes at month 60. How often does a Poisson test find a change all the same?

    >>> ck.explore.autocorrelation()
    A simulated series of counts... Run this cell in Jupyter to move the sliders.
    """

    def draw(left: Axes, right: Axes, rho: float, series: int) -> str:
        everything, half = simulated_series(rho), MONTHS // 2
        before, after = everything[:half].sum(axis=0), everything[half:].sum(axis=0)
        z = np.log(after / before) / np.sqrt(1 / before + 1 / after)
        counts, months = everything[:, series - 1], np.arange(1, MONTHS + 1)
        fitted = np.repeat([before[series - 1], after[series - 1]], half) / half
        left.plot(months, counts, "o-", color=GREY, linewidth=0.8, markersize=3, label="Counts")
        left.plot(months, fitted, color=BLUE, drawstyle="steps-mid", label="Fitted")
        left.set(xlim=(0, MONTHS + 1), ylim=(20, 80), xlabel="Month", ylabel="Simulated count")
        p_value = 2 * stats.norm.sf(abs(z[series - 1]))
        verdict = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
        title(left, f"Series {series}, test of a change: {verdict}")
        limit = Z / np.sqrt(MONTHS)
        right.fill_between([0, LAGS + 1], -limit, limit, color=LIGHT_GREY, alpha=0.6, linewidth=0)
        heights = autocorrelations((counts - fitted) / np.sqrt(fitted), LAGS)
        bars(right, range(1, LAGS + 1), heights, "Autocorrelation", width=0.5)
        right.set(xlim=(0.3, LAGS + 0.7), ylim=(-0.6, 1), xticks=range(1, LAGS + 1))
        right.set(xlabel="Lag (months)", ylabel="Autocorrelation", yticks=[-0.5, 0, 0.5, 1])
        title(right, "Its residuals")
        share = np.mean(abs(z) > Z)
        return f"With no true change, p < 0.05 in {share:.1%} of {SERIES:,} simulated series"

    return Explorer(
        draw,
        "A simulated series of counts with its means before and after month 60, beside the "
        "autocorrelation of its residuals.",
        panels=2,
        rho=slider("Correlation of neighbouring months", (step / 10 for step in range(-3, 10)), 0),
        series=slider("Series shown", range(1, 9), 1),
    )


class _Study(NamedTuple):
    rows: pd.DataFrame
    curves: list[np.ndarray]  # at the new rows, for each spline
    on_training: list[float]
    on_new: list[float]


def true_mean(x: np.ndarray) -> np.ndarray:
    return np.exp(1.1 + 0.9 * np.sin(x * np.pi / 9))


def simulated_rows(size: int) -> pd.DataFrame:
    x = np.linspace(0, 10, size)
    return pd.DataFrame({"x": x, "count": np.random.default_rng(size).poisson(true_mean(x))})


def _study(size: int, new: pd.DataFrame) -> _Study:
    study = _Study(simulated_rows(size), [], [], [])
    for df in SPLINE_DF:
        model = fit(f"count ~ ns(x, {df})", study.rows)
        means = model.predict(new, level=None)["estimate"].to_numpy()
        study.curves.append(means)
        study.on_training.append(model.deviance / size)
        study.on_new.append(2 * special.kl_div(new["count"].to_numpy(), means).mean())
    return study


def overfitting() -> Explorer:
    """A more flexible curve fits its own rows better. When does it predict new rows worse?

    >>> ck.explore.overfitting()
    A spline fitted to simulated... Run this cell in Jupyter to move the sliders.
    """
    new = simulated_rows(NEW_ROWS)
    studies, x = {size: _study(size, new) for size in SIZES}, new["x"].to_numpy()

    def draw(left: Axes, right: Axes, df: int, rows: int) -> str:
        study = studies[rows]
        size = 6 if rows < 100 else 3
        left.plot(study.rows["x"], study.rows["count"], "o", color=GREY, ms=size, label="_Rows")
        left.plot(x, true_mean(x), ":", color="black", label="True mean")
        left.plot(x, study.curves[df - 1], color=BLUE, label="Fit")
        left.set(xlim=(-0.3, 10.3), ylim=(-0.6, 21), xlabel="Predictor, x", ylabel="Count")
        left.set_yticks(range(0, 21, 5))
        left.legend(loc="upper left", ncols=2, borderaxespad=0)
        title(left, f"{rows} simulated training rows")
        for values, colour, line, name in [
            (study.on_training, BLUE, "o-", "Training rows"),
            (study.on_new, ORANGE, "s--", "New rows"),
        ]:
            right.plot(SPLINE_DF, values, line, color=colour, linewidth=1.2, ms=4, label=name)
            right.plot(df, values[df - 1], line[0], color=colour, markersize=12)
        right.set(xlim=(0.5, 12.5), ylim=(0, 3), xticks=SPLINE_DF, yticks=range(4))
        right.set(xlabel="Degrees of freedom", ylabel="Mean deviance")
        right.legend(loc="upper left", ncols=2, borderaxespad=0, columnspacing=1)
        title(right, "Lower is better")
        return (
            f"{df} df: mean deviance {study.on_training[df - 1]:.2f} on the training rows, "
            f"{study.on_new[df - 1]:.2f} on {NEW_ROWS:,} new rows"
        )

    return Explorer(
        draw,
        "A spline fitted to simulated counts, beside its mean deviance on those rows and on new "
        "ones, for 1 to 12 degrees of freedom.",
        panels=2,
        df=slider("Degrees of freedom", SPLINE_DF, 1),
        rows=slider("Training rows", SIZES, SIZES[0]),
    )
