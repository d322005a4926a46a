"""What a model predicts along one predictor."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from coursekit.analysis.averages import Population, log_average_denominators, log_averages
from coursekit.analysis.grids import Value
from coursekit.analysis.nesting import require_same_rows
from coursekit.analysis.prediction import limits_under
from coursekit.design.columns import level_label
from coursekit.design.design import Design
from coursekit.errors import InputError, listing, require_count, require_level, require_per
from coursekit.plot import settings, style
from coursekit.plot.observed import Points, observed_points
from coursekit.plot.settings import MOST_GROUPS, Grid
from coursekit.plot.style import GREY, literal, styled
from coursekit.plot.wording import Labels, Wording, capitalised, in_sentence, model_titles
from coursekit.result import Result
from coursekit.tables.numbers import percent, significant

_MOST_BANDS = 3
_BARS = 5  # on each curve, where bands would hide each other


class _Curve(NamedTuple):
    model: int
    group: int
    places: np.ndarray
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


@styled
def predictions(
    *models: Result,
    x: str,
    by: str | None = None,
    at: Mapping[str, object] | None = None,
    per: float | None = None,
    average: bool = True,
    data: bool | Literal["adjusted"] = True,
    bins: int | None = None,
    log: bool = False,
    level: float | None = 0.95,
    names: Sequence[str] | None = None,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Expected counts along `x`, or rates `per` so much exposure, with intervals and the data.

    Each point of a curve sets `x` and `by` to the same values in every fitted row, and averages
    the rows' predictions. `average=False` holds the other predictors at their median or commonest
    value instead. `at` sets other predictors, or gives the values of `x` or `by`.

    Only rows in the plotted range are drawn. Many rows are shown as means; `bins` asks for that
    many groups of equal size. Where other predictors change along `x`, these means can stray from
    a right curve: `data="adjusted"` takes out what the first model puts down to them.
    `level=None` leaves the intervals out.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> ax = ck.plot.predictions(model, x="year", per=1_000_000)
    """
    require_same_rows(models)
    _check_options(models, at, per, data, bins, level)
    if not all(isinstance(switch, bool | np.bool_) for switch in (average, log)):
        raise InputError("average= and log= are each True or False.")
    at, titles, wording = dict(at or {}), model_titles(models, names), Wording.of(models, labels)
    design = settings.owner(models, x, "x=")
    for name in at:
        settings.owner(models, name, "at=")
    along = settings.chosen_values(design, x, at, smooth=True)
    groups: Sequence[Value | None] = [None]
    if by is not None:
        groups = settings.chosen_values(settings.owner(models, by, "by="), by, at, smooth=False)
    if by == x or len(groups) > MOST_GROUPS:
        raise InputError(
            f"by= needs a second predictor with at most {MOST_GROUPS} values. "
            f"To choose some, write at={{{by!r}: [...]}}."
        )
    is_category = settings.is_category(design, x)
    grids = [
        settings.grid(model, x, along, by, groups, at, x_is_category=is_category, average=average)
        for model in models
    ]
    curves = [
        curve
        for number, (model, grid) in enumerate(zip(models, grids, strict=True))
        for curve in _curves(model, number, grid, per, level)
    ]
    if all(np.isnan(curve.estimate).all() for curve in curves):
        raise InputError(
            f"The data do not say what would happen if every row had the same {x}: some "
            "combinations of the predictors never occur. Use fewer terms, or average=False."
        )
    points: dict[int | None, Points] = {}
    if data:
        model = next(model for model in models if model.design is design)
        own_curves = [curve for curve in curves if models[curve.model] is model]
        rows = _rows_to_show(model, x, along, at if average else {}, by)
        adjust_to = own_curves if data == "adjusted" else None
        points = _observed(model, x, along, by, groups, rows, per, bins, adjust_to)

    ax = style.axes(ax, figsize=style.WIDE)
    colours = style.model_colours([model.family for model in models])
    lines = _draw_curves(ax, curves, colours, len(groups), by, is_category, bool(level))
    _draw_points(ax, points, curves, is_category, log)
    entries: list[tuple[object, str]] = []
    for line, curve in zip(lines, curves, strict=True):
        words = [titles[curve.model]] if len(models) > 1 or by is None else []
        if by is not None:
            words.insert(0, capitalised(_value(wording, by, groups[curve.group])))
        entries.append((line, ", ".join(words)))
    shows_rows = bool(points) and all(p.are_rows for p in points.values())
    if points:
        name = "Observed" if shows_rows else f"Observed {_pooled_name(design)}"
        if any(grid.averaged or grid.held for grid in grids):
            name += ", adjusted" if data == "adjusted" else ", not adjusted"
        if log and any((p.heights == 0).any() for p in points.values()):
            name += " (zeros not shown)"
        marks = [Line2D([], [], **_point_look(group)) for group in points]
        entries.append((tuple(marks[:3]) if len(marks) > 1 else marks[0], name))
    style.legend(ax, entries, title=None if by is None else wording.column(by))

    if is_category:
        style.category_ticks(ax, [capitalised(wording.level(x, value)) for value in along])
    else:
        style.number_ticks(ax.xaxis, np.asarray(design.frame[x]))
    measure = wording.variable(design.response)
    if design.exposure is not None:
        measure += " " + wording.per(design.exposure, per or 1)
    elif design.denominator is not None:
        measure += f" (per {per:,.10g} trials)" if per else " (proportion)"
    elif design.is_yes_or_no:
        measure = f"Risk: {in_sentence(measure)}"
    elif not shows_rows:
        measure = f"Mean {in_sentence(measure)}"
    if log:
        measure += " (log scale)"
    ax.set(xlabel=literal(wording.column(x)), ylabel=literal(style.wrapped(measure, 28)))
    _set_heights(ax, curves, points, log)
    style.caption(ax, _caption(wording, grids, curves, level, any(m.design.groups for m in models)))
    return ax


def _pooled_name(design: Design) -> str:
    if design.exposure:
        return "rates"
    return "proportions" if design.denominator else "means"


def _check_options(
    models: Sequence[Result], at: object, per: object, data: object, bins: object, level: object
) -> None:
    if not isinstance(data, bool) and not (isinstance(data, str) and data == "adjusted"):
        raise InputError('data= is True, False or "adjusted": the model holds its own rows.')
    if at is not None and not isinstance(at, Mapping):
        raise InputError('at= takes a dictionary, such as {"age": 70}.')
    require_per(per)
    has_exposure = {model.design.denominator is not None for model in models}
    if False in has_exposure and (per is not None or True in has_exposure):
        raise InputError("A model has no exposure, so it has no rates. Refit it with exposure=.")
    if bins is not None and require_count(bins, "bins") < 1:
        raise InputError("bins must be 1 or more.")
    if level is not None:
        require_level(level)


def _curves(
    model: Result, number: int, grid: Grid, per: float | None, level: float | None
) -> list[_Curve]:
    population = Population.fitted(model)
    logs, gradients = log_averages(population, grid.settings)
    if model.design.denominator is not None:
        logs = logs - log_average_denominators(population, grid.settings) + np.log(per or 1)
    ceiling = np.log(per or 1) if model.design.known else np.inf
    # An average that rests on an infinite estimate has a value, but no interval.
    known = np.isfinite(logs) & np.isfinite(gradients).all(axis=1)
    numbers = np.full((3, len(logs)), np.nan)
    numbers[0] = np.where(logs < np.inf, np.exp(logs), np.nan)
    if level and known.any():
        margins = model.uncertainty(gradients[known], logs[known]).margin(level)
        with np.errstate(over="ignore"):
            numbers[1:, known] = np.exp(limits_under(logs[known], margins, ceiling))
    return [
        _Curve(number, group, grid.places[grid.groups == group], *numbers[:, grid.groups == group])
        for group in np.unique(grid.groups).tolist()
    ]


def _rows_to_show(
    model: Result, x: str, along: list[Value], at: Mapping[str, object], by: str | None
) -> np.ndarray:
    """The rows within the plotted range, and in the categories that `at` sets."""
    design = model.design
    if settings.is_category(design, x):
        rows = settings.positions(design, x, along) >= 0
    else:
        values = np.asarray(design.frame[x])
        rows = (values >= float(along[0])) & (values <= float(along[-1]))
    for name in at:
        if name not in (x, by) and name in design.frame and settings.is_category(design, name):
            chosen = settings.chosen_values(design, name, at, smooth=False)
            rows &= settings.positions(design, name, chosen) >= 0
    return rows


def _splits_rows(model: Result, by: str, groups: Sequence[Value | None]) -> bool:
    """Whether the curves are for groups of rows, and not for a few values of a measurement."""
    design = model.design
    if by not in design.frame:
        return False
    return settings.is_category(design, by) or bool(
        np.isin(np.asarray(design.frame[by]), np.asarray(groups)).all()
    )


def _observed(
    model: Result,
    x: str,
    along: list[Value],
    by: str | None,
    groups: Sequence[Value | None],
    rows: np.ndarray,
    per: float | None,
    bins: int | None,
    adjust_to: list[_Curve] | None,
) -> dict[int | None, Points]:
    """Points for each group or, under None, for all rows together."""
    design, is_category = model.design, settings.is_category(model.design, x)
    places = settings.positions(design, x, along) if is_category else np.asarray(design.frame[x])
    members: dict[int | None, np.ndarray] = {None: rows}
    if by is not None and _splits_rows(model, by, groups):
        codes = settings.positions(design, by, groups)
        members = {group: rows & (codes == group) for group in range(len(groups))}
    if adjust_to is not None and by is not None and None in members:
        raise InputError(f'data="adjusted" needs groups of rows, and {by} does not make them.')
    points = {}
    for group, chosen in members.items():
        adjust = None
        for curve in adjust_to or []:
            if curve.group == (group or 0):
                adjust = model.moments[0], np.interp(places, curve.places, curve.estimate)
        if chosen.any():
            points[group] = observed_points(
                design,
                places,
                chosen,
                per or 1,
                is_category=is_category,
                bins=bins,
                groups=len(members),
                adjust=adjust,
            )
    return points


def _shifts(curves: list[_Curve]) -> np.ndarray:
    """How far each series stands from the middle of its category, with a group's side by side."""
    rank = np.argsort(np.lexsort([[c.model for c in curves], [c.group for c in curves]]))
    return (rank - (len(curves) - 1) / 2) * min(0.16, 0.7 / len(curves))


def _draw_curves(
    ax: Axes,
    curves: list[_Curve],
    model_colours: list[str],
    groups: int,
    by: str | None,
    is_category: bool,
    with_intervals: bool,
) -> list[Line2D]:
    lines, models = [], len(model_colours)
    ceiling = 1e6 * max(np.nanmax(curve.estimate, initial=0) for curve in curves)
    for number, (curve, shift) in enumerate(zip(curves, _shifts(curves), strict=True)):
        colour = model_colours[curve.model] if by is None else style.look(curve.group)["color"]
        look = style.look(curve.model if models > 1 else curve.group, color=colour, zorder=3)
        places, low, high = curve.places, curve.low, np.minimum(curve.high, ceiling)
        bars: slice | np.ndarray | None = slice(None)
        if is_category or len(places) == 1:
            places = places + shift
            look |= {"linestyle": "", "markersize": 8 if len(places) < 15 else 5}
        else:
            look["marker"] = ""
            if models == 1 and groups <= _MOST_BANDS:
                bars = None
            else:
                shares = (np.arange(_BARS) + 0.3 + 0.4 * (number + 0.5) / len(curves)) / _BARS
                bars = (shares * len(places)).astype(int)
        lines += ax.plot(places, curve.estimate, **look)
        if with_intervals and bars is None:
            ax.fill_between(places, low, high, color=colour, alpha=0.16, linewidth=0)
        elif with_intervals:
            ax.vlines(places[bars], low[bars], high[bars], color=colour, linewidth=1.8, zorder=3)
    return lines


def _point_look(group: int | None) -> style.Look:
    look = {"color": GREY, "marker": "o"} if group is None else style.look(group)
    return look | {"linestyle": "", "mfc": "none", "mew": 1.3}


def _draw_points(
    ax: Axes, points: dict[int | None, Points], curves: list[_Curve], is_category: bool, log: bool
) -> None:
    for group, (places, heights, _) in points.items():
        look = _point_look(group)
        if is_category:
            own = [group in (None, curve.group) for curve in curves]
            places = places + (_shifts(curves)[own].mean() if any(own) else 0)
            look["markersize"] = 14 if len(places) < 15 else 9  # a ring round a perfect fit
        ax.plot(places, np.where(log & (heights == 0), np.nan, heights), zorder=2, **look)


def _set_heights(
    ax: Axes, curves: list[_Curve], points: dict[int | None, Points], log: bool
) -> None:
    """Show every estimate and point, and as much of the intervals as leaves them readable."""
    shown = np.concatenate([c.estimate for c in curves] + [p.heights for p in points.values()])
    shown = shown[np.isfinite(shown) & (shown > 0)]
    if not shown.size:
        return
    limits = np.concatenate([shown, *(c.low for c in curves), *(c.high for c in curves)])
    reach = 100 if log else 3
    low = max(np.nanmin(limits), shown.min() / reach)
    high = min(np.nanmax(limits), shown.max() * reach)
    if log:
        margin = max(high / low, 1.1) ** 0.06
        ax.set(yscale="log", ylim=(low / margin, high * margin))
        style.plain_log_ticks(ax.yaxis, *ax.get_ylim())
        return
    has_zero = any((p.heights == 0).any() for p in points.values())
    has_zero |= any((curve.estimate == 0).any() for curve in curves)
    if has_zero or low < high / 2.5:
        low = 0
    margin = 0.06 * max(high - low, high / 10)
    ax.set_ylim(low - margin * (1 if low else 0.6), high + margin)
    style.number_ticks(ax.yaxis)


def _value(wording: Wording, name: str, value: object) -> str:
    if isinstance(value, float) and not value.is_integer() and len(level_label(value)) > 5:
        return significant(value)
    return wording.level(name, value)


def _caption(
    wording: Wording, grids: list[Grid], curves: list[_Curve], level: float | None, has_groups: bool
) -> str:
    def in_words(names: list[str]) -> str:
        return listing((in_sentence(wording.without_unit(n)) for n in dict.fromkeys(names)), most=9)

    following = [name for grid in grids for name in grid.following]
    held = {name: value for grid in grids for name, value in grid.held.items()}
    sentences = []
    if any(grid.averaged for grid in grids):
        sentences.append(
            f"Averaged over the other predictors{' and groups' if has_groups else ''}."
        )
    elif has_groups:
        sentences.append("Averaged over groups.")
    if held:
        values = (
            f"{in_sentence(wording.column(n))}: {_value(wording, n, v)}" for n, v in held.items()
        )
        sentences.append(f"Held at {'; '.join(values)}.")
    if following:
        sentences.append(f"Changing along with the plotted values: {in_words(following)}.")
    if level:
        sentences.append(f"{percent(level)} confidence intervals.")
    if any(np.isnan(curve.estimate).any() for curve in curves):
        sentences.append("Gaps cannot be estimated.")
    elif level and any(np.isnan(curve.low).any() for curve in curves):
        sentences[-1] = f"{percent(level)} confidence intervals, where the data allow one."
    return " ".join(sentences)
