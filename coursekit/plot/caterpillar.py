"""Each group's effect in a mixed model, with its interval, from the lowest to the highest."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from coursekit.analysis.nesting import require_models
from coursekit.errors import InputError, unknown
from coursekit.model import Model
from coursekit.plot import style
from coursekit.plot.wording import Labels, capitalised
from coursekit.tables.labels import read_labels
from coursekit.tables.numbers import percent

_MOST_NAMED = 30  # groups; with more, the axis shows ranks
_MOST_DRAWN = 120  # intervals, which would otherwise merge into a block
_BLUE = style.COLOURS[0]


@style.styled
def caterpillar(
    model: Model,
    *,
    grouping: str | None = None,
    term: str | None = None,
    level: float = 0.95,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each group's effect as a ratio to a typical group's, with its interval, in rank order.

    `grouping` and `term` are as in `model.group_effects()`. A model with several groupings needs
    `grouping`; `term` is the grouping's first, usually the intercept, unless you name a slope.
    Up to 30 groups are named. Past 120, every estimate is drawn, but only 120 of the intervals.

    >>> formula = "deaths ~ uvb + (1 | nation / region)"
    >>> model = ck.fit(formula, ck.load("melanoma"), exposure="expected")
    >>> ax = ck.plot.caterpillar(model, grouping="nation")
    >>> ax.get_yticklabels()[-1].get_text()
    'Denmark'
    """
    require_models(model)
    effects = _chosen(model.group_effects(exponentiate=True, level=level), grouping, term)
    effects = effects.sort_values("estimate", kind="stable")
    grouping, term = effects["grouping"].iloc[0], effects["term"].iloc[0]
    given = read_labels(labels, [*model.design.frame, grouping, term])
    words = {name: given.names.get(name, name) for name in (grouping, term)}
    count = len(effects)
    is_named = count <= _MOST_NAMED
    ax = style.axes(ax, figsize=(9, max(1.7 + 0.27 * count, 3.2) if is_named else 4.6))

    ranks = np.arange(1, count + 1)
    drawn = np.linspace(0, count - 1, min(count, _MOST_DRAWN)).round().astype(int)
    limits = effects[["conf_low", "conf_high"]].to_numpy()[drawn]
    width, opacity = (2.2, 1) if is_named else (1.2, 0.5)
    ax.hlines(ranks[drawn], limits[:, 0], limits[:, 1], _BLUE, linewidth=width, alpha=opacity)
    size = 8 if is_named else 3.5
    ax.plot(effects["estimate"], ranks, "o", color=_BLUE, markersize=size, markeredgewidth=0)
    ax.axvline(1, color=style.GREY, linewidth=1, zorder=0)

    shown = np.r_[1, effects["estimate"], limits.ravel()]
    shown = shown[(shown > 0) & (shown < np.inf)]
    margin = max(shown.max() / shown.min(), 1.2) ** 0.05
    left, right = shown.min() / margin, shown.max() * margin
    room = max(0.6, 0.02 * count)
    ax.set(xscale="log", xlim=(left, right), ylim=(1 - room, count + room))
    style.plain_log_ticks(ax.xaxis, left, right)
    subject = (
        "Ratio" if term == "Intercept" else f"Ratio for a step of 1 in {words[term]}, relative"
    )
    ax.set_xlabel(style.literal(f"{subject} to a typical group (log scale)"))
    name = style.literal(capitalised(words[grouping]))
    if is_named:
        renamed = given.levels.get(grouping, {})
        ax.set_yticks(ranks, [style.literal(renamed.get(g, g)) for g in effects["group"]])
        ax.set_ylabel(name)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        ax.set_ylabel(f"{name} (rank)")
    style.caption(ax, _caption(effects, level))
    return ax


def _chosen(effects: pd.DataFrame, grouping: str | None, term: str | None) -> pd.DataFrame:
    groupings = list(effects["grouping"].unique())
    if grouping is None and len(groupings) > 1:
        choices = " or ".join(f'grouping="{name}"' for name in groupings)
        raise InputError(f"The model has several sets of groups. Choose one: {choices}.")
    for column, wanted in {"grouping": grouping, "term": term}.items():
        known = list(effects[column].unique())
        if wanted is not None and not isinstance(wanted, str):
            raise InputError(f'{column}= takes one name, in quotes, such as "{known[0]}".')
        if wanted is not None and wanted not in known:
            raise unknown(column, wanted, known)
        effects = effects[effects[column] == (wanted or known[0])]
    return effects


def _caption(effects: pd.DataFrame, level: float) -> str:
    count = len(effects)
    if effects["conf_low"].isna().all():
        return f"The {count:,} groups do not seem to vary, so there are no intervals."
    apart = ((effects["conf_low"] > 1) | (effects["conf_high"] < 1)).sum()
    verb = "excludes" if apart == 1 else "exclude"
    text = f"Of the {count:,} groups' {percent(level)} intervals, {apart:,} {verb} 1."
    if count > _MOST_DRAWN:
        text += f" Only {_MOST_DRAWN} intervals are drawn, at evenly spaced ranks."
    return text
