"""The look that all figures share, and the helpers that draw in it."""

import io
import textwrap
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.legend_handler import HandlerTuple
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from coursekit.errors import InputError

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, LIGHT_GREY = "#555555", "#C8C8C8"
# Places in COLOURS. Of two relatives in one plot, the later takes a colour that is free.
_FAMILY_COLOURS = {
    **dict.fromkeys(["poisson", "truncated_poisson"], 0),
    **dict.fromkeys(["negbin", "truncated_negbin"], 1),
    **dict.fromkeys(["zip", "zinb"], 2),
    **dict.fromkeys(["hurdle_poisson", "hurdle_negbin"], 3),
    "negbin1": 4,
    "quasipoisson": 5,
}
_LINES = ("-", "--", "-.", ":")
_MARKERS = ("o", "s", "^", "D", "v", "P")
MOST_POINTS = 5_000
WIDE = (10, 4.6)  # a figure with room for a legend beside it
Look = dict[str, Any]  # matplotlib's keyword arguments, which it leaves untyped
_LETTERS_AN_INCH = 9  # at the size of a tick's label
STYLE: dict[Any, object] = {
    "figure.figsize": (8, 4.4),
    "figure.dpi": 100,
    "figure.constrained_layout.use": True,
    "font.size": 14,
    "axes.titlesize": 15,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "lines.linewidth": 2.2,
    "legend.fontsize": 13,
    "legend.frameon": False,
}
P = ParamSpec("P")
R = TypeVar("R")


def use_style() -> None:
    """Give your own matplotlib and seaborn figures the course's large type and colours.

    >>> import matplotlib.pyplot as plt
    >>> with plt.rc_context():  # leave this out to keep the style for the whole notebook
    ...     ck.plot.use_style()
    ...     figure, ax = plt.subplots()
    """
    plt.rcParams.update(STYLE)


def show(description: str) -> None:
    """Show the current figure in a notebook, with a description for those who cannot see it.

    >>> ax = ck.plot.counts(ck.load("horse_kicks")["deaths"])
    >>> ck.plot.show("Half of the counts are zero, and none is above four.")
    {...'Half of the counts are zero, and none is above four.'}
    """
    from IPython.display import display

    figure, image = plt.gcf(), io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight", metadata={"Software": None})
    plt.close(figure)
    bundle = {"image/png": image.getvalue(), "text/plain": description}
    display(bundle, raw=True, metadata={"image/png": {"alt": description}})


def styled(plot: Callable[P, R]) -> Callable[P, R]:
    """Draw in the course's style, and leave matplotlib's own settings as they were."""

    @wraps(plot)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        with plt.rc_context(STYLE):
            return plot(*args, **kwargs)

    return wrapper


def axes(ax: Axes | None, **figure_options: Any) -> Axes:
    if ax is None:
        ax = plt.subplots(**figure_options)[1]
        ax.tick_params(labelsize=STYLE["font.size"])  # ticks are made later, outside the style
    elif not isinstance(ax, Axes):
        raise InputError(
            f"ax= takes one matplotlib Axes, not a {type(ax).__name__}. "
            "After figure, axes = plt.subplots(1, 2), write ax=axes[0]."
        )
    return ax


def look(number: int, **changes: object) -> Look:
    """A series' colour, line and marker, so that colour is never the only difference."""
    options = {"color": COLOURS, "linestyle": _LINES, "marker": _MARKERS}
    return {name: choices[number % len(choices)] for name, choices in options.items()} | changes


def model_colours(families: Sequence[str]) -> list[str]:
    """Where families are compared, each keeps its colour from one figure to the next."""
    if not 1 < len(set(families)) <= len(families) <= len(COLOURS):
        return [look(number)["color"] for number in range(len(families))]
    wanted = [COLOURS[_FAMILY_COLOURS.get(family, -1)] for family in families]
    free = [colour for colour in reversed(COLOURS) if colour not in wanted]
    return [free.pop(0) if c in wanted[:place] else c for place, c in enumerate(wanted)]


def literal(text: object) -> str:
    """A user's text, kept from being read as maths."""
    return str(text).replace("$", r"\$")


def wrapped(text: str, letters: int) -> str:
    """On as few lines of that length as it takes, and those about equally long."""
    wrap = partial(textwrap.wrap, text, break_long_words=False, break_on_hyphens=False)
    if "\n" in text:
        return text
    lines = len(wrap(letters))
    while letters > 1 and len(wrap(letters - 1)) == lines > 1:
        letters -= 1
    return "\n".join(wrap(letters))


def inches_wide(ax: Axes) -> float:
    return ax.get_window_extent().width / ax.figure.dpi


def legend(ax: Axes, entries: Sequence[tuple[object, str]], title: str | None = None) -> None:
    """A legend that covers no data: beside a wide plot, and under a narrow one."""
    handles, labels = zip(*entries, strict=True)
    options: Look = {"alignment": "left", "title_fontsize": 13, "borderaxespad": 0}
    if inches_wide(ax) >= 6:
        letters, corner, gap = 20, (1, 1), (0.15, 0.0)
    else:
        letters, corner, gap = int(inches_wide(ax) * _LETTERS_AN_INCH), (0, 0), (0, -0.75)
        options["ncols"] = max(letters // (max(map(len, labels)) + 7), 1)

    letters = max(letters, 12)
    ax.legend(
        handles,
        [literal(wrapped(label, letters)) for label in labels],
        title=title and literal(wrapped(title, letters)),
        handler_map={tuple: HandlerTuple(None)},  # several marks, side by side
        loc="upper left",
        bbox_to_anchor=corner,
        bbox_transform=ax.transAxes + ScaledTranslation(*gap, ax.figure.dpi_scale_trans),
        **options,
    )


def caption(ax: Axes, text: str) -> None:
    """Small print above a plot, on how to read it."""
    letters = max(int(inches_wide(ax) * 11), 20)
    ax.set_title(literal(textwrap.fill(text, letters)), fontsize=12, color=GREY)


def category_ticks(ax: Axes, names: Sequence[str]) -> None:
    """Name places 0, 1, 2 and so on, with room at both ends."""
    room = inches_wide(ax) * _LETTERS_AN_INCH * 0.9  # a legend may take some of the width
    letters = max(int(room / len(names)), 1)
    longest_word = max(len(word) for name in names for word in [*name.split(), ""])
    if longest_word < letters:
        ax.set_xticks(range(len(names)), [literal(textwrap.fill(name, letters)) for name in names])
    elif all(name.isdigit() for name in names) and longest_word <= 4:
        step = -(-(longest_word + 1) * len(names) // int(room + 1))
        ax.set_xticks(range(0, len(names), step), names[::step])
    else:
        step = -(-len(names) // int(room + 1))
        shown = [literal(name) for name in names[::step]]
        size = 9 if len(shown) > room / 2 else 12
        ax.set_xticks(range(0, len(names), step), shown, rotation=90, fontsize=size)
    ax.set_xlim(-0.6, len(names) - 0.4)


def number_ticks(axis: Axis, values: np.ndarray | None = None) -> None:
    """Ordinary numbers, with no common factor in a corner; whole ones if `values` are whole."""
    if values is not None and not (values % 1).any():
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    separator = "," if np.abs(axis.get_view_interval()).max() >= 10_000 else ""  # not in years
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{value:z{separator}.10g}".replace("-", "−"))
    )


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Label a logarithmic axis with ordinary numbers."""
    decades = np.log10(high) - np.log10(low)
    if decades < 0.6:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))  # so that 1 is a tick
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.6 else (1,), numticks=8))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.6g}"))
    axis.set_minor_formatter(NullFormatter())


def thinned(*measures: np.ndarray) -> np.ndarray:
    """Positions of at most a few thousand points: every extreme one, and a sample of the rest."""
    size = len(measures[0])
    if size <= MOST_POINTS:
        return np.arange(size)
    ends = [np.argsort(np.nan_to_num(m))[np.r_[:250, -250:0]] for m in measures]
    sample = np.random.default_rng(0).choice(size, MOST_POINTS - 500 * len(measures), replace=False)
    return np.unique(np.concatenate([sample, *ends]))


def binned(
    x: np.ndarray, weights: np.ndarray, bins: int, *measures: np.ndarray, show_tails: bool = False
) -> list[np.ndarray]:
    """Means of x and of each measure, in groups of about equal size; tied x stay together.

    `show_tails` goes half-way to groups of equal width, so that sparse ends get points too.
    """
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > bins:
        sizes = np.bincount(group, weights)
        position = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        if show_tails:
            position = (position + (distinct - distinct[0]) / np.ptp(distinct)) / 2
        group = np.unique((position * bins).astype(int), return_inverse=True)[1][group]
    return [np.bincount(group, weights * m) / np.bincount(group, weights) for m in (x, *measures)]
