"""What a model predicts along one predictor."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coursekit.analysis.prediction import needed_columns, predict
from coursekit.design.build import Design
from coursekit.design.columns import Factor, as_factor, level_label
from coursekit.design.formula import CATEGORY_FUNCTIONS
from coursekit.errors import InputError, unknown
from coursekit.nesting import require_models, require_same_rows
from coursekit.plot import style
from coursekit.plot.style import GREY, axes, literal, styled
from coursekit.result import Result
from coursekit.tables.coefficients import model_names
from coursekit.tables.numbers import significant

_MOST_GROUPS = 7
_MOST_RAW_POINTS = 300


@styled
def predictions(
    *models: Result,
    x: str,
    by: str | None = None,
    at: Mapping[str, Any] | None = None,
    per: float | None = None,
    data: bool = True,
    log: bool = False,
    level: float | None = 0.95,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Expected counts along `x`, or rates `per` so much exposure, with intervals and the data.

    Other predictors are held at their median or commonest value, and the figure says which.
    `at` sets them, or gives the values of `x` or `by`. Large data are shown as binned means,
    which are not adjusted. `level=None` leaves the intervals out.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> ax = ck.plot.predictions(model, x="year", per=1_000_000)
    """
    require_same_rows(models)
    if not isinstance(data, bool):
        raise InputError("data= is True or False: the model already holds its own rows.")
    at, titles = dict(at or {}), model_names(models, names)
    for name in [x, *filter(None, [by]), *at]:
        _owner(models, name)
    owner = _owner(models, x)
    is_rate = per is not None or owner.exposure is not None
    along = _values(owner, x, at, smooth=True)
    groups = _values(_owner(models, by), by, at, smooth=False) if by else [None]
    if by == x or len(groups) > _MOST_GROUPS:
        raise InputError(f"by= needs a second predictor with at most {_MOST_GROUPS} values.")
    is_category = _is_category(owner, x)
    series = list(product(range(len(models)), range(len(groups))))
    curves = []
    held: dict[str, str] = {}
    for m, g in series:
        grid = pd.DataFrame({x: along} | ({by: groups[g]} if by else {}))
        grid, constants = _complete(models[m], grid, at)
        held |= constants
        kind = "rate" if is_rate else "count"
        curves.append(predict(models[m], grid, kind, per, None, level or 0.95))

    ax, entries = axes(ax), []
    shifts = (np.arange(len(series)) - (len(series) - 1) / 2) * min(0.16, 0.7 / len(series))
    for (m, g), curve, shift in zip(series, curves, shifts, strict=True):
        look = style.look(m if len(models) > 1 else g, color=style.look(g if by else m)["color"])
        look |= {"linestyle": "", "markersize": 8} if is_category else {"marker": ""}
        if is_category:
            places = np.arange(len(along)) + shift
            (line,) = ax.plot(places, curve.estimate, **look)
            if level:
                ax.vlines(places, curve.conf_low, curve.conf_high, color=look["color"])
        else:
            (line,) = ax.plot(along, curve.estimate, zorder=3, **look)
            if level:
                limits = curve.conf_low, curve.conf_high
                ax.fill_between(along, *limits, color=look["color"], alpha=0.16, linewidth=0)
        words = [titles[m]] * (len(models) > 1 or not by)
        words += [f"{by} {_brief(groups[g])}"] if by else []
        entries.append((line, ", ".join(words)))
    if data:
        entries += _draw_data(
            ax, owner, x, along, by, groups, shifts, per if is_rate else None, log
        )
    style.legend(ax, entries)
    if is_category:
        ax.set_xticks(range(len(along)), [literal(level_label(value)) for value in along])
    response = owner.response.text
    measure = f"{response} per {f'{per:,.10g} ' if per and per != 1 else ''}{owner.exposure}"
    label = literal(measure if is_rate else f"Expected {response}") + " (log scale)" * log
    ax.set(xlabel=literal(x), ylabel=textwrap.fill(label, 32))
    if log:
        ax.set_yscale("log")
        style.plain_log_ticks(ax.yaxis, *ax.get_ylim())
    else:
        ax.set_ylim(bottom=-0.03 * ax.get_ylim()[1])
    if held:
        room = int(ax.get_window_extent().width / ax.figure.dpi * 11)
        caption = "At " + ", ".join(f"{name} {value}" for name, value in held.items())
        ax.set_title(textwrap.fill(literal(caption), room), fontsize=12, color=GREY)
    return ax


@styled
def spline(model: Result, x: str, *, per: float | None = None) -> Figure:
    """The basis columns that the formula makes from `x`, beside the curve that they add up to.

    >>> model = ck.fit("attacks ~ ns(year, 4)", ck.load("sharks"), exposure="population")
    >>> figure = ck.plot.spline(model, "year", per=1_000_000)
    """
    require_models(model)
    design, coding = _owner([model], x), model.design.codings["count"]
    columns = [
        column
        for column, (term, pieces) in enumerate(coding.regressors)
        if len(term) == 1 and term[0].columns == (x,) and pieces[0].level is None
    ]
    if not columns:
        raise InputError(f"The count part has no curve in {x}. Add one, such as ns({x}, 4).")
    grid = _complete(model, pd.DataFrame({x: _values(design, x, {}, smooth=True)}), {})[0]
    matrix = coding.matrix(design.read_new(grid, grid.columns)[0], grid.index)
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4))
    for number, column in enumerate(columns):
        left.plot(grid[x], matrix[:, column], **style.look(number, marker=""))
    left.set(xlabel=literal(x), ylabel="Value of each column", title="The basis")
    predictions(model, x=x, per=per, ax=right)
    if not right.get_title("left"):
        right.set_title("The fitted curve")
    return figure


def _owner(models: Sequence[Result], name: str) -> Design:
    """The design of the first model that uses a column."""
    for model in models:
        if name in needed_columns(model.design, needs_exposure=True):
            return model.design
    known = dict.fromkeys(c for model in models for c in needed_columns(model.design, False))
    raise unknown("predictor", name, known)


def _is_category(design: Design, name: str) -> bool:
    values = design.frame[name]
    variables = [v for coding in design.codings.values() for v in coding.side.variables]
    declared = any(v.function in CATEGORY_FUNCTIONS and name in v.columns for v in variables)
    return isinstance(values, Factor) or declared or bool(np.isin(values, (0, 1)).all())


def _column(design: Design, name: str) -> pd.Series:
    values = design.frame[name]
    if isinstance(values, Factor):
        return pd.Series(pd.Categorical.from_codes(values.codes, values.levels))
    return pd.Series(values)


def _values(design: Design, name: str, at: Mapping[str, Any], smooth: bool) -> list[Any]:
    if name in at:
        return np.atleast_1d(at[name]).tolist()
    column = _column(design, name)
    if _is_category(design, name) or (not smooth and column.nunique() <= _MOST_GROUPS):
        return column.drop_duplicates().sort_values().tolist()
    if smooth:
        return np.linspace(column.min(), column.max(), 200).tolist()
    return np.unique(_quantile(design, column, [0.1, 0.5, 0.9])).tolist()


def _quantile(design: Design, column: pd.Series, shares: Any) -> Any:
    return np.quantile(column, shares, weights=design.weights, method="inverted_cdf")


def _complete(
    model: Result, grid: pd.DataFrame, at: Mapping[str, Any]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give the grid the model's other columns, and say at what they are held."""
    design, x, grid, held = model.design, grid.columns[0], grid.copy(), {}
    needed = needed_columns(design, needs_exposure=not model.distribution.is_proportional)
    for name in [name for name in needed if name not in grid.columns]:
        column = _column(design, name)
        if name in at:
            if np.ndim(at[name]):
                raise InputError(f"at= takes one value for {name}. To see several, use by=.")
            value = at[name]
        elif (scores := _scores(design, column, x)) is not None:
            grid[name] = grid[x].map(level_label).map(scores).to_numpy()
            continue
        elif _is_category(design, name):
            value = pd.Series(design.weights).groupby(column).sum().idxmax()
        else:
            value = float(_quantile(design, column, 0.5))
        grid[name] = value
        held[name] = _brief(value)
    return grid, held


def _brief(value: Any) -> str:
    is_long = isinstance(value, float) and not value.is_integer() and len(level_label(value)) > 5
    return significant(value) if is_long else level_label(value)


def _scores(design: Design, column: pd.Series, x: str) -> dict[str, Any] | None:
    """The column's value in each category of x, if it has only one: it must then move with x."""
    if x not in design.frame or not _is_category(design, x):
        return None
    by_level = column.groupby(_column(design, x))
    if by_level.nunique().max() > 1:
        return None
    return {level_label(level): value for level, value in by_level.first().items()}


def _draw_data(
    ax: Axes,
    design: Design,
    x: str,
    along: list[Any],
    by: str | None,
    groups: list[Any],
    shifts: np.ndarray,
    per: float | None,
    log: bool,
) -> list[tuple[Any, str]]:
    """Observed counts or rates, pooled within each category or, if there are many, each bin."""
    is_category, weights = _is_category(design, x), design.weights
    exposure = np.exp(design.parts["count"].offset) / (per or 1)
    places, members = np.asarray(design.frame[x]) if not is_category else None, [weights > 0]
    if places is None:
        places = as_factor(design.frame[x]).with_levels(tuple(map(level_label, along))).codes
        members = [places >= 0]
    if by in design.frame:
        codes = as_factor(design.frame[str(by)]).with_levels(tuple(map(level_label, groups))).codes
        if (codes >= 0).all() or _is_category(design, str(by)):
            members = [members[0] & (codes == g) for g in range(len(groups))]
    is_raw = not is_category and design.nobs == len(weights) <= _MOST_RAW_POINTS
    for g, rows in enumerate(members):
        where, count, time = places[rows], design.y[rows], exposure[rows]
        if not is_raw and rows.any():
            bins = len(along) if is_category else 20 // min(len(members), 2)
            where, count, time = style.binned(where, weights[rows], bins, count, time)
        if is_category and len(members) > 1:
            where = where + shifts[g :: len(members)].mean()
        colour = style.look(g)["color"] if len(members) > 1 else GREY
        rate = np.where(log & (count == 0), np.nan, count / time)
        marker: dict[str, Any] = {"marker": "o", "mfc": "none", "color": colour, "mew": 1.3}
        if is_category:
            marker = {"marker": "x", "markersize": 9, "mew": 1.5, "color": "black"}
        (points,) = ax.plot(where, rate, linestyle="", zorder=4 if is_category else 2, **marker)
    name = "Observed" if is_raw or design.nobs == len(along) * len(members) else "Observed, pooled"
    return [(points, name + " (zeros not shown)" * bool(log and is_raw and not design.y.all()))]
