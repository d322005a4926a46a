"""The look that all figures share, and the helpers that draw in it."""

import io
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
GREY, LIGHT_GREY = "#555555", "#C8C8C8"
_LINES = ("-", "--", "-.", ":")
_MARKERS = ("o", "s", "^", "D", "v", "P")
MOST_POINTS = 5_000
STYLE: dict[Any, Any] = {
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
    """Give your own matplotlib and seaborn figures the course's large type and colours."""
    plt.rcParams.update(STYLE)


def show(description: str) -> None:
    """Show the current figure in a notebook, with a description for those who cannot see it."""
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
    return ax


def look(number: int, **changes: Any) -> dict[str, Any]:
    """A series' colour, line and marker, so that colour is never the only difference."""
    options = {"color": COLOURS, "linestyle": _LINES, "marker": _MARKERS}
    return {name: choices[number % len(choices)] for name, choices in options.items()} | changes


def literal(text: object) -> str:
    """A user's text, kept from being read as maths."""
    return str(text).replace("$", r"\$")


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], **options: Any) -> None:
    handles, labels = zip(*entries, strict=True)
    ax.legend(handles, [literal(label) for label in labels], **options)


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Label a logarithmic axis with ordinary numbers."""
    decades = np.log10(high / low)
    if decades < 0.6:
        axis.set_major_locator(plt.MaxNLocator(7, steps=[1, 2, 5, 10]))  # so that 1 is a tick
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
    x: np.ndarray, weights: np.ndarray, bins: int, *measures: np.ndarray
) -> list[np.ndarray]:
    """Means of x and of each measure, in groups of about equal size; tied x stay together."""
    distinct, group = np.unique(x, return_inverse=True)
    if len(distinct) > bins:
        sizes = np.bincount(group, weights)
        position = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        group = np.unique((position * bins).astype(int), return_inverse=True)[1][group]
    return [np.bincount(group, weights * m) / np.bincount(group, weights) for m in (x, *measures)]
