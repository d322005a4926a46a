"""Counts over time, and the autocorrelation of their residuals."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy.special import ndtri

from coursekit.analysis import series
from coursekit.analysis.grids import Value
from coursekit.analysis.nesting import require_models
from coursekit.analysis.residuals import residuals
from coursekit.analysis.rows import Rows
from coursekit.design.design import Design
from coursekit.errors import InputError, plural, require_count, require_level, require_per
from coursekit.plot import style
from coursekit.plot.style import COLOURS, GREY, LIGHT_GREY, literal, styled
from coursekit.plot.wording import Labels, Wording, in_sentence, label
from coursekit.result import Result
from coursekit.tables.numbers import percent

_MOST_LAGS = 2_000
_MOST_TIMES = 6_000  # past this, neighbours are drawn as their mean


@styled
def autocorrelation(
    model: Result,
    *,
    time: str | None = None,
    data: pd.DataFrame | None = None,
    lags: int | None = None,
    kind: str = "pearson",
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """The correlation of the residuals with those 1, 2, 3, ... rows earlier, as R's acf gives it.

    The rows are ordered by the column `time`, which is looked up in `data` or among the model's
    predictors. By default they follow the fit's own `time=`, or else stay in their order. If the
    residuals are independent, each bar ends inside the band with probability about `level`.

    >>> model = ck.fit("drivers_killed ~ t + C(month) + law", ck.load("seat_belts"))
    >>> ax = ck.plot.autocorrelation(model, time="t", lags=24)
    """
    require_models(model)
    require_level(level)
    line = series.timeline(model, time, data)
    size = len(line.order)
    most = min(size - 1, _MOST_LAGS)
    lags = min(int(10 * np.log10(size)), most) if lags is None else require_count(lags, "lags")
    if not 1 <= lags <= most:
        raise InputError(f"lags={lags} must be from 1 to {most:,} for {plural(size, 'row')}.")
    values = residuals(model, kind)[line.order]
    if not np.isfinite(values).all():
        raise InputError(f'Some rows have no {kind} residual. Try kind="response".')
    if values.std() < 1e-4 and np.allclose(model.design.y, model.moments[0], 1e-4, 1e-4):
        raise InputError("The model fits every row exactly, so no residuals are left to compare.")
    heights, limit = series.autocorrelations(values, lags), ndtri((1 + level) / 2) / np.sqrt(size)

    ax = style.axes(ax)
    ax.axhspan(-limit, limit, color=LIGHT_GREY, alpha=0.6, linewidth=0)
    ax.axhline(0, color=GREY, linewidth=1)
    width = float(np.clip(30 * style.inches_wide(ax) / lags, 0.6, 7))
    ax.vlines(np.arange(1, lags + 1), 0, heights, color=COLOURS[0], linewidth=width, zorder=3)
    ax.set(xlim=(0.2, lags + 0.8), xlabel="Lag (rows apart)", ylabel="Autocorrelation of residuals")
    ax.set_ylim(min(heights.min(), -limit) - 0.08, max(heights.max(), limit) + 0.08)
    style.number_ticks(ax.xaxis, np.arange(lags))
    style.number_ticks(ax.yaxis)
    sentences = [f"Grey: where {percent(level)} of bars end if the rows are independent."]
    if line.name is None:
        sentences.append("Rows are in the data's order.")
    if line.gaps:
        sentences.append(f"Rows count as neighbours across {plural(line.gaps, 'gap')} in time.")
    elif line.is_rank and model.design.dropped:
        sentences.append("Rows count as neighbours across those that the fit dropped.")
    style.caption(ax, " ".join(sentences))
    return ax


@styled
def time_series(
    model: Result,
    *,
    time: str | None = None,
    data: pd.DataFrame | None = None,
    counterfactual: Mapping[str, Value] | None = None,
    per: float | None = None,
    level: float | None = 0.95,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed and fitted counts over time, or rates `per` so much exposure.

    `time` and `data` give the order, as for `autocorrelation`. `counterfactual` sets predictors to
    other values, and adds the expected counts at the times that this changes. The band is the
    confidence interval of the counterfactual if there is one, and otherwise of the fit. It is for
    the mean, so single counts often lie outside it. `level=None` leaves it out.

    >>> belts = ck.load("seat_belts")
    >>> model = ck.fit("drivers_killed ~ t + C(month) + law", belts, se="hac", time="t")
    >>> ax = ck.plot.time_series(model, counterfactual={"law": 0})
    """
    require_models(model)
    design, wording = model.design, Wording.of([model], labels)
    require_rates(design, per)
    if level is not None:
        require_level(level)
    line = series.timeline(model, time, data)
    order, run = line.order, -(-len(line.order) // _MOST_TIMES)
    starts = np.arange(0, len(order), run)
    times = line.times[(starts + np.r_[starts[1:], len(order)] - 1) // 2]
    sizes = np.ones(len(order)) if per is None else design.denominators[order] / per
    sizes = np.add.reduceat(sizes, starts)
    fit_level = level if counterfactual is None else None
    curves = {"Fitted": series.expected_totals(Rows.fitted(model), order, starts, fit_level)}
    if counterfactual is not None:
        settings = series.read_counterfactual(design, counterfactual)
        rows, is_changed = series.rows_under(model, settings)
        numbers = series.expected_totals(rows, order, starts, level)
        is_drawn = np.logical_or.reduceat(is_changed[order], starts)
        if np.isnan(numbers[0, is_drawn]).all():
            raise InputError("The data do not say what would happen under that counterfactual.")
        words = (
            f"{in_sentence(wording.column(n))}: {wording.level(n, v)}" for n, v in settings.items()
        )
        curves[f"Counterfactual ({'; '.join(words)})"] = np.where(is_drawn, numbers, np.nan)

    ax = style.axes(ax, figsize=style.WIDE)
    is_long = len(times) > 400
    observed = np.add.reduceat(design.y[order], starts) / sizes
    marks = ax.plot(times, observed, "o", color=GREY, markersize=1.5 if is_long else 3.5)
    for number, totals in enumerate(curves.values()):
        estimate, low, high = totals / sizes
        # A time with no drawn neighbour would not show as a line or a band.
        shown = np.r_[False, np.isfinite(estimate), False]
        alone = shown[1:-1] & ~shown[:-2] & ~shown[2:]
        look = style.look(number, linewidth=1.8, marker="s" if alone.any() else "")
        marks += ax.plot(times, estimate, markevery=alone.tolist(), **look)
    top = np.nanmax([observed, *(totals[0] / sizes for totals in curves.values())])
    if level is not None:
        high = np.minimum(high, 1e6 * top)
        ax.fill_between(times, low, high, color=look["color"], alpha=0.22, linewidth=0)
        ax.vlines(times[alone], low[alone], high[alone], color=look["color"])
    ax.set_ylim(-0.03 * top, 1.06 * min(np.nanmax([top, *high]), 3 * top))
    style.legend(ax, list(zip(marks, ["Observed", *curves], strict=True)))
    _label_times(ax, line, wording, data)
    ax.set_ylabel(literal(style.wrapped(measure(design, wording, per), 28)))
    style.number_ticks(ax.yaxis)
    sentences = [f"Each point pools {run} neighbouring rows."] if run > 1 else []
    if level is not None:
        subject = "fitted" if counterfactual is None else "counterfactual"
        sentences.append(f"Band: {percent(level)} confidence interval for the {subject} mean.")
        if (np.isnan(low) & np.isfinite(estimate)).any():
            sentences.append("The data allow none at some times.")
    style.caption(ax, " ".join(sentences))
    return ax


def require_rates(design: Design, per: object) -> None:
    require_per(per)
    if per is not None and design.denominator is None:
        raise InputError("The model has no exposure, so it has no rates. Refit it with exposure=.")


def measure(design: Design, wording: Wording, per: float | None) -> str:
    """The outcome in words: a count, or with `per` a rate or a proportion."""
    outcome = wording.variable(design.response)
    if per is None:
        return outcome
    if design.exposure is not None:
        return f"{outcome} {wording.per(design.exposure, per)}"
    return outcome + (" (proportion)" if per == 1 else f" (per {per:,.10g} trials)")


def _label_times(
    ax: Axes, line: series.Timeline, wording: Wording, data: pd.DataFrame | None
) -> None:
    text = "Row, in the data's order"
    if line.name is not None:
        text = wording.column(line.name)
        if data is not None and text == Wording({}, {}).column(line.name):
            text = label(data, line.name)
        text += " (in order: 1 is the earliest)" if line.is_rank else ""
    ax.set_xlabel(literal(text))
    if line.times.dtype.kind == "M":
        locator = AutoDateLocator(minticks=3, maxticks=9)
        ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    else:
        style.number_ticks(ax.xaxis, line.times)
