"""Ratios and their intervals, for one model or several."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from coursekit.design.formula import term_name
from coursekit.errors import InputError, require_choice, unknown
from coursekit.nesting import require_models
from coursekit.plot import style
from coursekit.result import Result
from coursekit.tables.coefficients import checked_labels, model_names, piece_label
from coursekit.tables.numbers import percent


@style.styled
def forest(
    *models: Result,
    terms: Sequence[str] | None = None,
    part: str = "count",
    ci: str = "wald",
    level: float = 0.95,
    names: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each ratio as a point with its interval, on a log scale. `terms` picks variables.

    >>> ax = ck.plot.forest(ck.fit("articles ~ sex + married", ck.load("phd_articles")))
    """
    require_models(*models)
    require_choice("part", part, ["count", "zero"])
    titles, labels = model_names(models, names), checked_labels(labels, models)
    events = {model.distribution.zero_event for model in models}
    if part == "zero" and (len(events) > 1 or "" in events):
        raise InputError("Zero parts can share a plot only if all are hurdles or all inflated.")
    wanted = [terms] if isinstance(terms, str) else terms
    found = {}
    known: dict[str, None] = {}
    for number, model in enumerate(models):
        rows = model.tidy(True, ci, level).itertuples()
        for (its_part, regressor), row in zip(model.coefficients, rows, strict=True):
            if its_part == part and not regressor.is_baseline:
                aliases = dict.fromkeys([term_name(regressor.term), regressor.name])
                known |= aliases
                if wanted is None or set(wanted) & set(aliases):
                    words = (piece_label(piece, labels, True) for piece in regressor.pieces)
                    found[" × ".join(words), number] = row
    for term in wanted or []:
        if term not in known:
            raise unknown("term", term, known)
    if not found:
        raise InputError(f"The {part} part has no ratios to plot: it has only baselines.")

    lines = list(dict.fromkeys(line for line, _ in found))
    limits = np.array([[row.estimate, row.conf_low, row.conf_high] for row in found.values()])
    limits = np.append(limits[np.isfinite(limits) & (limits > 0)], 1)
    margin = max(limits.max() / limits.min(), 1.01) ** 0.06
    left, right = limits.min() / margin, limits.max() * margin
    height = np.clip(1.3 + len(lines) * (0.22 + 0.17 * len(models)), 2.8, 12)
    ax, handles = style.axes(ax, figsize=(9, height)), {}
    for (line, number), row in found.items():
        y = lines.index(line) + (number - (len(models) - 1) / 2) * 0.7 / len(models)
        look = style.look(number, linestyle="")
        if 0 < row.estimate < np.inf:
            (handles[number],) = ax.plot(row.estimate, y, markersize=8, **look)
            ax.hlines(y, max(row.conf_low, left), min(row.conf_high, right), color=look["color"])
        else:
            ax.text(1, y, " not estimable", color=look["color"], va="center", fontsize=12)
    ax.axvline(1, color=style.GREY, linewidth=1)
    measure = "Rate ratio" if part == "count" else f"Odds ratio for {events.pop()}"
    ax.set(xscale="log", xlim=(left, right), ylim=(len(lines) - 0.5, -0.5))
    ax.set_xlabel(f"{measure}, {percent(level)} CI (log scale)")
    ax.set_yticks(range(len(lines)), map(style.literal, lines))
    style.plain_log_ticks(ax.xaxis, left, right)
    if len(models) > 1 and handles:
        entries = [(handle, titles[number]) for number, handle in sorted(handles.items())]
        style.legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0)
    return ax
