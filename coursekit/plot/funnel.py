"""Each group's rate against its exposure, inside the limits of chance."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from coursekit.analysis.control_limits import control_limits, spread_of_rates
from coursekit.analysis.rates import Rates
from coursekit.errors import InputError, require_count, require_level
from coursekit.plot import style
from coursekit.plot.wording import Labels, Wording
from coursekit.tables.numbers import percent, significant
from coursekit.tables.rates import RateTable

_FEWEST_FOR_SPREAD = 5  # groups
_LINES = ("--", "-", ":")
# Where a name may go, best first: across and up from its point, as -1, 0 or 1.
_SIDES = ((1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0))


@style.styled
def funnel(
    table: RateTable,
    *,
    target: float | None = None,
    levels: Sequence[float] = (0.95, 0.998),
    overdispersion: bool = False,
    named: int = 8,
    log: bool = False,
    labels: Labels | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A funnel plot of a table from `ck.rates`, with exact control limits round a target.

    The target is the rate of all the groups together, unless you give one in the table's units,
    such as 1 for SMRs. `overdispersion=True` widens the limits by as much as the groups' true rates
    seem to vary. Groups outside the widest limits are marked, and up to `named` of them are named,
    where there is room. `log=True` puts the exposure on a log scale.

    >>> table = ck.rates(ck.load("melanoma"), "deaths", exposure="expected", by="region")
    >>> ax = ck.plot.funnel(table, target=1)
    >>> ax.get_xlabel()
    'Expected deaths'
    """
    found, levels, named = _rates_of(table), _sorted_levels(levels), require_count(named, "named")
    numbers = found.numbers[found.numbers["exposure"] > 0]
    events, exposure, rate = numbers[["events", "exposure", "estimate"]].to_numpy(float).T
    centre = _centre(target, found.per * events.sum() / exposure.sum())
    expected = exposure * centre / found.per
    spread = 0.0
    if overdispersion:
        if len(events) < _FEWEST_FOR_SPREAD:
            raise InputError(
                f"overdispersion=True needs at least {_FEWEST_FOR_SPREAD} groups to judge how much "
                f"they vary, and the table has {len(events)}."
            )
        spread = spread_of_rates(events, expected, is_pooled=target is None)
    low, high = control_limits(expected, levels[-1], spread)
    is_outside = (events < low) | (events > high)
    wording = Wording(found.attrs, found.columns, labels or table.labels)

    ax = style.axes(ax, figsize=style.WIDE)
    entries = _draw_points(ax, exposure, rate, is_outside, percent(levels[-1]))
    line = ax.axhline(centre, color=style.GREY, linewidth=1.2)
    entries.append((line, f"{'All groups' if target is None else 'Target'}: {significant(centre)}"))
    grid = np.geomspace(exposure.min() * 0.7, exposure.max() * 1.06, 300)
    for level, dashes in zip(levels, _LINES[1:] if len(levels) == 1 else _LINES, strict=False):
        counts = control_limits(grid * centre / found.per, level, spread)
        curves = np.where(counts >= 0, counts, np.nan) / grid * found.per
        lines = ax.plot(grid, curves.T, dashes, color=style.COLOURS[0], linewidth=1.8)
        entries.append((lines[0], f"{percent(level)} limits"))

    # The limits flare without bound, so the axis follows them only where most groups are.
    top = max(rate.max(), np.median(high / exposure) * found.per)
    bottom = max(min(rate.min(), np.median(low / exposure) * found.per), 0)
    ax.set_ylim(bottom - 0.04 * (top - bottom), top + 0.1 * (top - bottom))
    _label_axes(ax, found, wording, grid, log)
    style.legend(ax, entries)
    style.caption(ax, _caption(is_outside, percent(levels[-1]), overdispersion, spread))
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = (events - expected) / (np.where(events > expected, high, low) - expected)
    places = [place for place in np.argsort(-excess)[:200] if is_outside[place]]
    names = [_name(found, wording, numbers.index[place]) for place in places]
    _name_points(ax, exposure[places], rate[places], names, named)
    return ax


def _rates_of(table: object) -> Rates:
    if not isinstance(table, RateTable):
        raise InputError(
            "A funnel plot takes the table that ck.rates returns, as in "
            'ck.plot.funnel(ck.rates(data, "deaths", exposure="expected", by="hospital")).'
        )
    if table.rates.standardize:
        raise InputError(
            "A directly standardised rate is not one count over one exposure, so it has no exact "
            "control limits. Work out each row's expected count, and use that as the exposure."
        )
    if (table.data["exposure"] > 0).sum() < 2:
        raise InputError("A funnel plot compares groups. Give ck.rates a column for by=.")
    return table.rates


def _sorted_levels(levels: Sequence[float] | float) -> list[float]:
    given = np.ravel(levels).tolist()
    if not 1 <= len(given) <= len(_LINES):
        raise InputError("levels= takes one to three levels, such as (0.95, 0.998).")
    for level in given:
        require_level(level)
    return sorted(given)


def _centre(target: object, pooled: float) -> float:
    if target is None:
        if pooled == 0:
            raise InputError("No group has any events. To compare them with a rate, give target=.")
        return pooled
    if not isinstance(target, Real) or not 0 < float(target) < np.inf:
        raise InputError(f"target={target!r} must be one rate above zero, in the table's units.")
    return float(target)


def _draw_points(
    ax: Axes, exposure: np.ndarray, rate: np.ndarray, is_outside: np.ndarray, level: str
) -> list[tuple[object, str]]:
    size = 42 if len(rate) <= 100 else 18
    entries: list[tuple[object, str]] = []
    for chosen, colour, marker, text in [
        (~is_outside, style.GREY, "o", f"Inside the {level} limits"),
        (is_outside, style.COLOURS[1], "D", "Outside them"),
    ]:
        x, y = exposure[chosen], rate[chosen]
        shown = style.thinned(x, y)
        points = ax.scatter(x[shown], y[shown], size, colour, marker=marker, alpha=0.8, lw=0)
        entries.append((points, text))
    return entries


def _label_axes(ax: Axes, found: Rates, wording: Wording, grid: np.ndarray, log: bool) -> None:
    events = wording.without_unit(found.events)
    if found.is_against_expected:
        measure = f"{events}, observed / expected"
        measure += "" if found.per == 1 else f" × {found.per:,.10g}"
    elif found.exposure is None:
        measure = f"{events} per " + ("row" if found.per == 1 else f"{found.per:,.10g} rows")
    else:
        measure = f"{events} {wording.per(found.exposure, found.per)}"
    ax.set_ylabel(style.literal(style.wrapped(measure, 30)))
    size = "Rows" if found.exposure is None else wording.column(found.exposure)
    ax.set_xlabel(style.literal(f"{size}, on a log scale" if log else size))
    if log:
        ax.set(xscale="log", xlim=(grid[0], grid[-1]))
        style.plain_log_ticks(ax.xaxis, grid[0], grid[-1])
    else:
        ax.set_xlim(0, grid[-1])
        ax.locator_params(axis="x", nbins=4 if grid[-1] >= 1e6 else 7)
        style.number_ticks(ax.xaxis)
    style.number_ticks(ax.yaxis)


def _caption(is_outside: np.ndarray, level: str, overdispersion: bool, spread: float) -> str:
    text = f"Outside the {level} limits: {is_outside.sum():,} of {len(is_outside):,} groups."
    if spread > 0:
        return f"{text} The limits allow true rates to vary, with an SD of {100 * spread:.3g}%."
    if overdispersion:
        return f"{text} The rates vary no more than by chance, so the limits are not widened."
    return f"{text} The limits allow for Poisson chance alone."


def _name(found: Rates, wording: Wording, row: int) -> str:
    levels = zip(found.by, found.groups[row], strict=True)
    return ", ".join(wording.level(column, level) for column, level in levels)


def _name_points(ax: Axes, x: np.ndarray, y: np.ndarray, names: list[str], most: int) -> None:
    """Name points in turn, clear of the lines, passing over any with no room beside it."""
    if not names or not most:
        return
    ax.figure.canvas.figure.draw_without_rendering()  # the legend narrows the plot
    lines = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
    points = ax.transData.transform(np.column_stack([x, y]))
    taken: list[Bbox] = []
    for point, name in zip(zip(x, y, strict=True), names, strict=True):
        if len(taken) == most:
            break
        text = ax.annotate(
            style.literal(name), point, (0, 0), textcoords="offset points", fontsize=12
        )
        text.set_in_layout(False)
        faults = {}
        for side in _SIDES:
            box = _put(text, side)
            if not box.count_overlaps(taken):
                faults[side] = (
                    not (ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max)),
                    any(line.intersects_bbox(box, filled=False) for line in lines),
                    box.count_contains(points),
                )
        if not faults:
            text.remove()
            continue
        best = min(faults, key=faults.__getitem__)
        taken.append(_put(text, best))
        if faults[best][1]:  # no side is clear, so the line is faded behind the name
            text.set_bbox({"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1})


def _put(text: Annotation, side: tuple[int, int]) -> Bbox:
    """Move a name to one side of its point, and return the room that it needs there."""
    across, up = side
    text.set_position((6 * across, (3 if across else 7) * up))
    text.set(ha=("right", "center", "left")[across + 1], va=("top", "center", "bottom")[up + 1])
    return text.get_window_extent().padded(2)
