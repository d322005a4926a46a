"""Plots that check a model against its data."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from coursekit.analysis import residuals as measures
from coursekit.analysis.frequencies import copies
from coursekit.analysis.nesting import require_models, require_same_rows
from coursekit.errors import require_count
from coursekit.plot import style
from coursekit.plot.style import COLOURS, GREY, axes, binned, styled, thinned
from coursekit.plot.wording import Labels, Wording, in_sentence, model_titles
from coursekit.result import Result
from coursekit.rows import row_name
from coursekit.tables.numbers import significant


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
def residuals(model: Result, *, seed: int = 0, labels: Labels | None = None) -> Figure:
    """Four panels: pattern, distribution, spread and influence. Lines join binned means.

    Where a model with Poisson variance is overdispersed, Cook's D is divided by the dispersion.

    >>> figure = ck.plot.residuals(ck.fit("articles ~ mentor_articles", ck.load("phd_articles")))
    """
    require_models(model)
    fitted_label = _fitted_label(model, labels) + " (log scale)"
    mean, weights = model.moments[0], model.design.weights
    pearson, standardized = (measures.residuals(model, k) for k in ("pearson", "standardized"))
    # Without a distribution there are no quantile residuals, and no shape to hold residuals to.
    has_shape = model.has_distribution
    rows = copies(model)
    ordered = measures.quantile_residuals(model, seed, rows) if has_shape else standardized[rows]

    figure, ((pattern, normal), (spread, influence)) = plt.subplots(2, 2, figsize=(11, 7))
    panels = [
        (pattern, pearson, "Pearson residual", "Pattern"),
        (spread, np.sqrt(np.abs(standardized)), "√|standardised residual|", "Spread"),
    ]
    for ax, values, name, title in panels:
        known = np.isfinite(values) & (mean > 1e-6)
        _scatter(ax, mean[known], values[known])
        if known.any():
            bins = int(np.clip(model.nobs // 10, 2, 12))
            ax.plot(*binned(mean[known], weights[known], bins, values[known]), color=COLOURS[0])
            ax.set_xscale("log")
            style.plain_log_ticks(ax.xaxis, *ax.get_xlim())
        ax.set(xlabel=fitted_label, ylabel=name, title=title)
    pattern.axhline(0, color=GREY, linewidth=1)
    _compress_far_values(pattern, pearson)
    _normal_plot(normal, ordered, envelope=has_shape)
    kind = "Quantile" if has_shape else "Standardised"
    normal.set(ylabel=f"{kind} residual", title="Distribution")
    _influence_plot(influence, model, standardized)
    for ax in figure.axes:
        ax.tick_params(labelsize=13)
    return figure


@styled
def mean_variance(
    *models: Result,
    bins: int | None = 15,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Squared residuals against fitted means, with the variance that each model claims.

    The points come from the first model, averaged in `bins` groups; `bins=None` shows each row.

    >>> visits = ck.load("doctor_visits")
    >>> models = [ck.fit("visits ~ chronic + age", visits, f) for f in ("poisson", "negbin")]
    >>> ax = ck.plot.mean_variance(*models)
    """
    require_same_rows(models)
    titles, design, mean = model_titles(models, names), models[0].design, models[0].moments[0]
    fitted_label, known = _fitted_label(models[0], labels), np.isfinite(mean)
    x, squared = mean[known], (design.y - mean)[known] ** 2
    if bins is not None:
        x, squared = binned(x, design.weights[known], max(require_count(bins, "bins"), 1), squared)
    ax, shown = axes(ax, figsize=style.WIDE), thinned(x, squared)
    (points,) = ax.plot(x[shown], squared[shown], "o", color=GREY, alpha=0.8)
    entries = [(points, "Each row" if bins is None else "Average in each group")]
    colours = style.model_colours([model.family for model in models])
    for number, (model, title) in enumerate(zip(models, titles, strict=True)):
        fitted, variance = model.moments
        known = np.isfinite(fitted)
        design = model.design
        if len(design.parts) > 1 or design.known:  # rows with one mean can then differ in variance
            curve = binned(fitted[known], model.design.weights[known], bins or 15, variance[known])
        else:
            order = np.argsort(fitted)[np.linspace(0, len(fitted) - 1, 500).astype(int)]
            curve = [fitted[order], variance[order]]
        reach = slice(np.searchsorted(curve[0], x.max()) + 1)
        look = style.look(number, color=colours[number])
        if np.ptp(curve[0]) >= 1e-9 * x.max():
            look["marker"] = ""
        entries.append((ax.plot(curve[0][reach], model.scale * curve[1][reach], **look)[0], title))
    if np.ptp(x) < 1e-9 * x.max():  # without predictors there is one mean
        ax.set_xlim(0, 2 * x.max())
    style.legend(ax, entries)
    ax.set(xlabel=fitted_label, ylabel="Squared residual, and variance")
    ax.set_ylim(bottom=-0.03 * ax.get_ylim()[1])
    style.number_ticks(ax.yaxis)
    return ax


def _fitted_label(model: Result, labels: Labels | None) -> str:
    outcome = Wording.of([model], labels).variable(model.design.response)
    return style.literal(style.wrapped(f"Fitted {in_sentence(outcome)}", 40))


def _compress_far_values(ax: Axes, values: np.ndarray) -> None:
    """Keep a few huge residuals from flattening the pattern among the rest."""
    finite = values[np.isfinite(values)]
    if np.abs(finite).max(initial=0) <= 5:
        return
    ax.set_yscale("asinh", linear_width=1)  # straight near zero, logarithmic far from it
    low, high = np.sinh(
        np.arcsinh([min(finite.min(), 0), max(finite.max(), 0)]) + np.array([-1, 1]) / 4
    )
    powers = 10.0 ** np.arange(np.log10(max(-low, high)))
    sizes = (
        np.outer(powers, [1, 3]).ravel() if len(powers) <= 2 else powers[:: len(powers) // 6 + 1]
    )
    ax.set_yticks(np.sort([*-sizes, 0, *sizes]))
    ax.set_yticks([], minor=True)
    ax.set(ylim=(low, high), ylabel=f"{ax.get_ylabel()}\n(far values compressed)")
    style.number_ticks(ax.yaxis)


def _influence_plot(ax: Axes, model: Result, standardized: np.ndarray) -> None:
    # Unscaled, overdispersion alone would make ordinary rows look influential.
    dispersion = model.dispersion if model.is_overdispersed else 1.0
    hat = measures.leverage(model)
    cook = np.nan_to_num(measures.cooks_distance(model)) / dispersion
    _scatter(ax, hat, standardized)
    ax.axhline(0, color=GREY, linewidth=1)
    row, title = int(cook.argmax()), "Influence"
    if cook[row] > 0:
        ax.plot(hat[row], standardized[row], "o", color=COLOURS[1], markersize=9)
        name = style.literal(row_name(model.design.index, row))
        gap = " " if len(name) < 12 else "\n"  # a line of a file has a long name
        title += f"{gap}({name}: Cook's D {significant(cook[row], 2)})"
    ax.set(xlabel="Leverage", ylabel="Standardised residual", title=title)
    if dispersion != 1:
        ax.set_title(f"{title}\nD is scaled by the dispersion, {significant(dispersion)}")
    ax.locator_params(axis="x", nbins=5)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    shown, is_few = thinned(x, y), len(x) < 200
    size, opacity = (6, 0.8) if is_few else (3.5, 0.35)
    ax.plot(x[shown], y[shown], "o", color=GREY, markersize=size, alpha=opacity, mew=0)


def _normal_plot(ax: Axes, values: np.ndarray, envelope: bool) -> None:
    ordered = np.sort(values[np.isfinite(values)])
    size, shown = len(ordered), thinned(ordered)
    normal = special.ndtri((shown + 0.5) / size)
    if envelope:
        # The i-th smallest of n uniform values has a beta distribution.
        limits = special.betaincinv(shown + 1, size - shown, [[0.025], [0.975]])
        ax.fill_between(normal, *special.ndtri(limits), color=COLOURS[0], alpha=0.2, linewidth=0)
    ax.plot(normal, normal, color=COLOURS[0], linewidth=1.2)
    _scatter(ax, normal, ordered[shown])
    ax.set_xlabel("Normal quantile")
