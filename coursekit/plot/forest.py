"""Ratios and their intervals, for one model or several."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from coursekit.analysis.grids import listed
from coursekit.analysis.nesting import require_models
from coursekit.design.coding import Regressor
from coursekit.design.columns import Factor
from coursekit.design.formula import term_name
from coursekit.design.ordering import natural_order
from coursekit.errors import InputError, require_choice, unknown
from coursekit.plot import style
from coursekit.plot.wording import Labels, Wording, model_titles
from coursekit.result import Result
from coursekit.tables.numbers import TidyRow, percent

_FARTHEST = 1e12  # ratio on the axis
_REACH = 1000  # how many times beyond the estimates the axis follows an interval


@style.styled
def forest(
    *models: Result,
    terms: Sequence[str] | None = None,
    part: str = "count",
    ci: str = "wald",
    level: float = 0.95,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each ratio as a point with its interval, on a log scale. `terms` picks variables.

    An arrowhead marks an interval that runs off the axis.

    >>> ax = ck.plot.forest(ck.fit("articles ~ sex + married", ck.load("phd_articles")))
    """
    require_models(*models)
    require_choice("part", part, ["count", "zero", "dispersion"])
    titles, wording = model_titles(models, names), Wording.of(models, labels)
    events = {model.distribution.zero_event for model in models}
    if part == "zero" and (len(events) > 1 or "" in events):
        raise InputError("Zero parts can share a plot only if all are hurdles or all inflated.")
    ratios = _ratios(models, terms, part, ci, level)
    lines = _in_natural_order(models, list(dict.fromkeys(line for line, _ in ratios)))
    left, right = _axis_limits(list(ratios.values()))
    texts = [" × ".join(map(wording.piece, line.pieces)) for line in lines]
    texts = [style.literal(style.wrapped(text, 42)) for text in texts]
    rows_of_text = 1 + max(text.count("\n") for text in texts)
    height = 1.3 + len(lines) * max(0.22 + 0.17 * len(models), 0.26 * rows_of_text)
    width = 9 if len(models) == 1 else 11
    ax, handles = style.axes(ax, figsize=(width, np.clip(height, 2.8, 12))), {}
    colours = style.model_colours([model.family for model in models])
    for (line, number), row in ratios.items():
        y = lines.index(line) + (number - (len(models) - 1) / 2) * 0.7 / len(models)
        look = style.look(number, color=colours[number], linestyle="", markersize=8)
        handles[number] = Line2D([], [], **look)
        _draw_ratio(ax, row, y, look, left, right)
    ax.axvline(1, color=style.GREY, linewidth=1)
    ax.set(xscale="log", xlim=(left, right), ylim=(len(lines) - 0.5, -0.5))
    measure = " or ".join(dict.fromkeys(m.measure for m in models))
    if part == "zero":
        measure = f"Zero part: odds ratio for {events.pop()}"
    elif part == "dispersion":
        symbols = {m.distribution.parameters[part].symbol for m in models if part in m.design.parts}
        measure = f"Ratio of {' or '.join(sorted(symbols))}"
    elif any(events):
        measure = f"Count part: {measure.lower()}"
    interval = f"{percent(level)} CI (log scale)"
    ax.set_xlabel(f"{measure},\n{interval}" if len(measure) > 20 else f"{measure}, {interval}")
    ax.set_yticks(range(len(lines)), texts)
    style.plain_log_ticks(ax.xaxis, left, right)
    if len(models) > 1:
        style.legend(ax, [(handle, titles[number]) for number, handle in sorted(handles.items())])
    return ax


def _ratios(
    models: Sequence[Result], terms: Sequence[str] | str | None, part: str, ci: str, level: float
) -> dict[tuple[Regressor, int], TidyRow]:
    """Rows of `tidy`, by their line in the plot and their model's number."""
    if terms is not None:
        given = listed(terms)
        if not given or not all(isinstance(term, str) for term in given):
            raise InputError('terms= takes names from the formula, in quotes: ["age", "sex"].')
        terms = [str(term) for term in given]
    ratios = {}
    lines: dict[Hashable, Regressor] = {}
    known: dict[str, None] = {}
    for number, model in enumerate(models):
        rows = model.tidy(True, ci, level).itertuples()
        for (its_part, regressor), row in zip(model.coefficients, rows, strict=True):
            if its_part == part and not regressor.is_baseline:
                aliases = dict.fromkeys([term_name(regressor.term), regressor.name])
                known |= aliases
                if terms is None or set(terms) & set(aliases):
                    meaning = tuple(
                        (p.subject, p.level or p.position, p.reference) for p in regressor.pieces
                    )
                    ratios[lines.setdefault(meaning, regressor), number] = row
    if not known:
        raise InputError(f"The {part} part has no ratios to plot: it has only baselines.")
    for term in terms or []:
        if term not in known:
            raise unknown("term", term, known)
    return ratios


def _in_natural_order(models: Sequence[Result], lines: list[Regressor]) -> list[Regressor]:
    """Reorder the levels of text columns, within the places that they had between them."""
    columns = {name: column for model in models for name, column in model.design.frame.items()}
    ordered = list(lines)
    for name, column in columns.items():
        if not isinstance(column, Factor) or column.kind == "declared":
            continue
        places = [i for i, line in enumerate(lines) if [p.subject for p in line.pieces] == [name]]
        by_level = {lines[place].pieces[0].level or "": lines[place] for place in places}
        if len(by_level) == len(places):
            for place, level in zip(places, natural_order(by_level), strict=True):
                ordered[place] = by_level[level]
    return ordered


def _axis_limits(rows: list[TidyRow]) -> tuple[float, float]:
    numbers = np.array([[1, 1, 1], *([row.estimate, row.conf_low, row.conf_high] for row in rows)])
    numbers[~((numbers > 0) & (numbers < np.inf))] = np.nan
    numbers = np.clip(numbers, 1 / _FARTHEST, _FARTHEST)
    low = max(np.nanmin(numbers), np.nanmin(numbers[:, 0]) / _REACH)
    high = min(np.nanmax(numbers), np.nanmax(numbers[:, 0]) * _REACH)
    margin = max(high / low, 1.01) ** 0.06
    return low / margin, high * margin


def _draw_ratio(
    ax: Axes, row: TidyRow, y: float, look: style.Look, left: float, right: float
) -> None:
    colour, note, place = look["color"], "", 1.0
    if not 0 < row.estimate < np.inf:
        note = "not estimable"
    elif not left <= row.estimate <= right:
        note = f"off the scale, at {row.estimate:.2g}"
    else:
        ax.plot(row.estimate, y, **look)
        if np.isnan([row.conf_low, row.conf_high]).any():
            note, place = "no interval", row.estimate
        else:
            ax.hlines(y, max(row.conf_low, left), min(row.conf_high, right), color=colour)
            if row.conf_low < left:
                ax.plot(left, y, "<", color=colour, clip_on=False)
            if row.conf_high > right:
                ax.plot(right, y, ">", color=colour, clip_on=False)
    if note:
        side = "left" if place < np.sqrt(left * right) else "right"
        ax.text(place, y, f"  {note}  ", color=colour, ha=side, va="center", fontsize=12)
