"""Observed counts against the frequencies that models expect."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.ticker import MaxNLocator
from scipy import stats

from coursekit.analysis.frequencies import frequencies, observed_frequencies
from coursekit.analysis.nesting import require_models, require_same_rows
from coursekit.design.counts import read_counts
from coursekit.errors import InputError
from coursekit.plot import style
from coursekit.plot.style import COLOURS, GREY, LIGHT_GREY, axes, legend, literal, look, styled
from coursekit.plot.wording import Labels, Wording, model_titles
from coursekit.result import Result


@styled
def counts(
    source: Result | pd.Series | np.ndarray | list[int],
    *others: Result,
    up_to: int | None = None,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Bars for how often each count occurs, in a column or in the data of one or more models,
    with each model's expected frequencies. The last bar gathers `up_to` and above.

    >>> ax = ck.plot.counts(ck.fit("deaths ~ 1", ck.load("horse_kicks")))
    """
    if isinstance(source, pd.Series | np.ndarray | list):
        if others:
            raise InputError("Give a column or models, not both: a model brings its own counts.")
        if np.ndim(np.array(source, dtype=object)) != 1:
            raise InputError("Give one column of counts, not a table of them.")
        if isinstance(source, list) and any(isinstance(item, Result) for item in source):
            raise InputError("Give the models one by one, not in a list: counts(first, second).")
        column = source if isinstance(source, pd.Series) else pd.Series(source)
        models, y = others, read_counts(column)
        heading = "count" if column.name is None else str(column.name)
        name = Wording(column.attrs, {heading: y}, labels).column(heading)
        weights = np.ones(len(y))
    else:
        models = (source, *others)
        require_same_rows(models)
        source.require_distribution("expected frequencies")
        name = Wording.of(models, labels).variable(source.design.response)
        y, weights = source.design.y, source.design.weights
    titles = model_titles(models, names)
    observed = observed_frequencies(y, weights, up_to)
    expected = [frequencies(model, up_to).expected for model in models]
    ax = axes(ax, figsize=style.WIDE if models else None)
    bars = ax.bar(observed.index, observed, width=0.8 * observed.index.step, color=LIGHT_GREY)
    entries: list[tuple[Artist | BarContainer, str]] = [(bars, "Observed")]
    colours = style.model_colours([model.family for model in models])
    for number, (column, title) in enumerate(zip(expected, titles, strict=True)):
        marks = look(number, color=colours[number], markersize=7 if len(observed) < 40 else 3)
        entries.append((ax.plot(column.index, column, **marks)[0], title))
    if models:
        legend(ax, entries)
    _count_axis(ax, name, observed.index)
    ax.set_ylabel("Frequency")
    style.number_ticks(ax.yaxis, observed.to_numpy())
    return ax


@styled
def rootogram(
    model: Result, *, up_to: int | None = None, labels: Labels | None = None, ax: Axes | None = None
) -> Axes:
    """Observed frequencies hung from the expected ones, on a square-root scale.

    A bar that ends below zero has more observations than expected. If the model is right, each
    bar ends inside the band at least about 95% of the time.

    >>> ax = ck.plot.rootogram(ck.fit("articles ~ sex", ck.load("phd_articles"), "negbin"))
    """
    require_models(model)
    name = Wording.of([model], labels).variable(model.design.response)
    table = frequencies(model, up_to)
    count, top, length = table.index, np.sqrt(table.expected), np.sqrt(table.observed)
    # Each frequency is a sum of unequal chances: use the binomial with its mean and variance.
    expected = np.maximum(table.expected, 1e-12)
    trials = np.ceil(expected / np.clip(1 - table.sd**2 / expected, 1e-9, 1))
    fewest, most = np.sqrt(stats.binom.ppf([[0.025], [0.975]], trials, expected / trials))
    ax = axes(ax, figsize=style.WIDE)
    ax.use_sticky_edges = False  # or the lowest bar would touch the axis
    bars = ax.bar(count, length, bottom=top - length, width=0.8 * count.step, color=LIGHT_GREY)
    edges = np.append(count, count[-1] + count.step) - count.step / 2
    band = ax.stairs(top - fewest, edges, baseline=top - most, fill=True, alpha=0.22, zorder=2)
    band.set_color(COLOURS[0])
    (line,) = ax.plot(count, top, "o-", color=COLOURS[0], markersize=6 if len(count) < 40 else 2)
    ax.axhline(0, color=GREY, linewidth=1)
    legend(ax, [(line, "Expected"), (bars, "Observed"), (band, "95% band")])
    _count_axis(ax, name, count)
    ax.set(ylabel="Square root of frequency", title=model.distribution.title)
    return ax


def _count_axis(ax: Axes, name: str, classes: pd.RangeIndex) -> None:
    """Whole-number ticks, with a + on the class that gathers the tail."""
    first, last = classes[0], classes[-1]
    most_ticks = max(3, int(style.inches_wide(ax) * (1.4 if last < 999 else 0.7)))
    ticks = MaxNLocator(most_ticks, integer=True, steps=[1, 2, 5, 10]).tick_values(first, last)
    step = ticks[1] - ticks[0]
    kept = [int(tick) for tick in ticks if first <= tick <= last - step]
    ax.set_xticks([*kept, last], [*map(str, kept), f"{last}+"])
    grouping = f" (in classes of {classes.step:,})" if classes.step > 1 else ""
    ax.set_xlabel(literal(name) + grouping)
