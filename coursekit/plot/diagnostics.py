"""Plots that check a model against its data."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from coursekit.analysis import residuals as measures
from coursekit.analysis.frequencies import copies
from coursekit.errors import require_count
from coursekit.nesting import require_models, require_same_rows
from coursekit.plot import style
from coursekit.plot.style import COLOURS, GREY, axes, binned, styled, thinned
from coursekit.result import Result
from coursekit.tables.coefficients import model_names


@styled
def qq(model: Result, *, seed: int = 0, ax: Axes | None = None) -> Axes:
    """Quantile residuals against normal quantiles, with a pointwise 95% envelope.

    >>> ax = ck.plot.qq(ck.fit("articles ~ sex", ck.load("phd_articles"), "negbin"))
    """
    require_models(model)
    values = measures.quantile_residuals(model, seed, copies(model))
    ax = axes(ax)
    _normal_plot(ax, values, envelope=True)
    ax.set(ylabel="Quantile residual", title=model.distribution.title)
    return ax


@styled
def residuals(model: Result, *, seed: int = 0) -> Figure:
    """Four panels: pattern, distribution, spread and influence. Lines join binned means.

    >>> figure = ck.plot.residuals(ck.fit("articles ~ mentor_articles", ck.load("phd_articles")))
    """
    require_models(model)
    mean, weights, hat = model.moments[0], model.design.weights, measures.leverage(model)
    standardized = measures.residuals(model, "standardized")
    figure, ((pattern, normal), (spread, influence)) = plt.subplots(2, 2, figsize=(10, 6.6))
    panels = [
        (pattern, measures.residuals(model, "pearson"), "Pearson residual", "Pattern"),
        (spread, np.sqrt(np.abs(standardized)), "√|standardised|", "Spread"),
    ]
    for ax, values, name, title in panels:
        known = np.isfinite(values) & (mean > 1e-6)
        _scatter(ax, mean[known], values[known])
        if known.any():
            bins = int(np.clip(model.nobs // 10, 2, 12))
            ax.plot(*binned(mean[known], weights[known], bins, values[known]), color=COLOURS[1])
            ax.set_xscale("log")
            style.plain_log_ticks(ax.xaxis, *ax.get_xlim())
        ax.set(xlabel="Fitted mean (log scale)", ylabel=name, title=title)
    pattern.axhline(0, color=GREY, linewidth=1)

    if model.distribution.quasi:  # it has no quantile residuals, and no shape to hold them to
        _normal_plot(normal, standardized[copies(model)], envelope=False)
        normal.set(ylabel="Standardised residual", title="Distribution")
    else:
        _normal_plot(normal, measures.quantile_residuals(model, seed, copies(model)), envelope=True)
        normal.set(ylabel="Quantile residual", title="Distribution")

    _scatter(influence, hat, standardized)
    influence.axhline(0, color=GREY, linewidth=1)
    cook = np.nan_to_num(measures.cooks_distance(model))
    row = int(cook.argmax())
    if cook[row] > 0:
        influence.plot(hat[row], standardized[row], "o", color=COLOURS[1], markersize=9)
        label = style.literal(model.design.index[row])
        influence.set_title(f"Influence (row {label}: Cook's D {cook[row]:.2g})")
    influence.set(xlabel="Leverage", ylabel="Standardised residual")
    influence.locator_params(axis="x", nbins=5)
    for ax in figure.axes:
        ax.tick_params(labelsize=13)
    return figure


@styled
def mean_variance(
    *models: Result,
    bins: int | None = 15,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Squared residuals against fitted means, with the variance that each model claims.

    The points come from the first model, averaged in `bins` groups; `bins=None` shows each row.

    >>> visits = ck.load("doctor_visits")
    >>> models = [ck.fit("visits ~ chronic + age", visits, f) for f in ("poisson", "negbin")]
    >>> ax = ck.plot.mean_variance(*models)
    """
    require_same_rows(models)
    titles, design, mean = model_names(models, names), models[0].design, models[0].moments[0]
    known = np.isfinite(mean)
    x, squared = mean[known], (design.y - mean)[known] ** 2
    if bins is not None:
        x, squared = binned(x, design.weights[known], max(require_count(bins, "bins"), 1), squared)
    ax, shown = axes(ax), thinned(x, squared)
    (points,) = ax.plot(x[shown], squared[shown], "o", color=GREY, alpha=0.8)
    entries = [(points, "Each row" if bins is None else "Average in each group")]
    for number, (model, title) in enumerate(zip(models, titles, strict=True)):
        fitted, variance = model.moments
        known = np.isfinite(fitted)
        if model.distribution.zero_event:  # rows with one mean can then differ in variance
            curve = binned(fitted[known], model.design.weights[known], bins or 15, variance[known])
        else:
            order = np.argsort(fitted)[np.linspace(0, len(fitted) - 1, 500).astype(int)]
            curve = [fitted[order], variance[order]]
        reach = slice(np.searchsorted(curve[0], x.max()) + 1)
        look = style.look(number, **{} if np.ptp(curve[0]) < 1e-9 * x.max() else {"marker": ""})
        entries.append((ax.plot(curve[0][reach], model.scale * curve[1][reach], **look)[0], title))
    if np.ptp(x) < 1e-9 * x.max():  # without predictors there is one mean
        ax.set_xlim(0, 2 * x.max())
    style.legend(ax, entries, loc="upper left")
    ax.set(xlabel="Fitted mean", ylabel="Squared residual, and variance")
    ax.set_ylim(bottom=-0.03 * ax.get_ylim()[1])
    return ax


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    shown, is_few = thinned(x, y), len(x) < 200
    size, opacity = (6, 0.8) if is_few else (3.5, 0.35)
    ax.plot(x[shown], y[shown], "o", color=COLOURS[0], markersize=size, alpha=opacity, mew=0)


def _normal_plot(ax: Axes, values: np.ndarray, envelope: bool) -> None:
    ordered = np.sort(values[np.isfinite(values)])
    size, shown = len(ordered), thinned(ordered)
    normal = special.ndtri((shown + 0.5) / size)
    if envelope:
        # The i-th smallest of n uniform values has a beta distribution.
        limits = special.betaincinv(shown + 1, size - shown, [[0.025], [0.975]])
        ax.fill_between(normal, *special.ndtri(limits), color=style.LIGHT_GREY, linewidth=0)
    ax.plot(normal, normal, color=GREY, linewidth=1)
    _scatter(ax, normal, ordered[shown])
    ax.set_xlabel("Normal quantile")
