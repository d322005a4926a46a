"""Causal diagrams, drawn with matplotlib alone."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.text import Annotation
from matplotlib.transforms import Affine2D, Transform

from coursekit.errors import InputError, require_choice, unknown
from coursekit.plot.style import COLOURS, GREY, axes, literal, styled

_ROLES = {
    "exposure": COLOURS[0],
    "outcome": COLOURS[1],
    "mediator": COLOURS[2],
    "conditioned": COLOURS[4],
}
Edge = tuple[str, str] | tuple[str, str, float | str] | tuple[str, str, float, str]


class _Edge(NamedTuple):
    start: str
    end: str
    bend: float
    text: str


@styled
def diagram(
    places: Mapping[str, tuple[float, float]],
    arrows: Sequence[Edge],
    *,
    links: Sequence[Edge] = (),
    roles: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Boxes at `places`, joined by `arrows` (cause, effect) and dashed `links` of unknown order.

    After its two names, an edge can have a number, which bends it, and a word to write on it, such
    as "yes". `roles` marks boxes as "exposure", "outcome", "mediator" or "conditioned".

    >>> places = {"age": (1, 1), "smoking": (0, 0), "death": (2, 0)}
    >>> ax = ck.plot.diagram(places, [("age", "smoking"), ("age", "death"), ("smoking", "death")])
    """
    _check_places(places)
    roles = {} if roles is None else roles
    if not isinstance(roles, Mapping):
        raise InputError('roles= takes a dictionary, such as {"smoking": "exposure"}.')
    directed, undirected = _read_edges(arrows, "arrows"), _read_edges(links, "links")
    for name in [*roles, *(end for edge in [*directed, *undirected] for end in edge[:2])]:
        if name not in places:
            raise unknown("box called", name, places)
    for role in roles.values():
        require_choice("role", role, _ROLES)
    ax, boxes, words = axes(ax, figsize=(10, 5)), {}, []
    for name, place in places.items():
        role = roles.get(name, "")
        colour = _ROLES.get(role, GREY)
        shape = "square,pad=0.5" if role == "conditioned" else "round,pad=0.5"
        box = {"boxstyle": shape, "fc": to_rgba(colour, 0.12), "ec": colour, "lw": 2}
        text = literal(name) + (f"\n({role})" if role else "")
        boxes[name] = ax.text(*place, text, ha="center", va="center", bbox=box).get_bbox_patch()
    for edges, head, dashes in ((directed, "-|>", "-"), (undirected, "-", "--")):
        for cause, effect, bend, word in edges:
            line = {"arrowstyle": head, "linestyle": dashes, "color": GREY, "lw": 1.8}
            line |= {"patchA": boxes[cause], "patchB": boxes[effect], "mutation_scale": 22}
            line |= {"connectionstyle": f"arc3,rad={bend}"}
            arrow = ax.annotate("", places[effect], places[cause], arrowprops=line)
            if word:
                words.append((word, arrow))
    points = np.array(list(places.values()), dtype=float)
    margin = 0.16 * np.maximum(np.ptp(points, axis=0), 1)
    xlim, ylim = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]).T
    ax.set(xlim=xlim, ylim=ylim)
    ax.set_axis_off()
    for word, arrow in words:
        plate = {"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none"}
        middle = partial(_middle, arrow)
        ax.annotate(
            literal(word),
            (0, 0),
            xycoords=middle,
            ha="center",
            va="center",
            bbox=plate,
            fontsize=12,
            annotation_clip=False,
        )
    return ax


def _middle(arrow: Annotation, renderer: RendererBase) -> Transform:
    """Half-way along the visible part of an arrow, which is known only when it is drawn."""
    arrow.update_positions(renderer)
    patch = arrow.arrow_patch
    assert patch is not None
    start, control, end = np.asarray(patch.get_path().vertices)[:3]
    return Affine2D().translate(*(start + 2 * control + end) / 4) + patch.get_transform()


def _check_places(places: object) -> None:
    if not isinstance(places, Mapping) or not places:
        raise InputError(
            'Give the boxes as a dictionary of their places: {"smoking": (0, 0), "death": (1, 0)}.'
        )
    for name, place in places.items():
        is_pair = isinstance(place, tuple | list | np.ndarray) and len(place) == 2
        if not is_pair or not all(isinstance(n, Real) and np.isfinite(float(n)) for n in place):
            raise InputError(f"The place of {name!r} must be two numbers, such as (0, 1).")


def _read_edges(edges: object, argument: str) -> list[_Edge]:
    advice = f'{argument} takes a list of pairs of names, such as [("smoking", "death")].'
    if isinstance(edges, str | Mapping) or not isinstance(edges, Iterable):
        raise InputError(advice)
    read = []
    for edge in edges:
        match edge:
            case [start, end]:
                bend, word = 0.0, ""
            case [start, end, str(word)]:
                bend = 0.0
            case [start, end, Real() as number]:
                bend, word = float(number), ""
            case [start, end, Real() as number, str(word)]:
                bend = float(number)
            case _:
                raise InputError(f"{advice} {edge!r} is not one.")
        if not isinstance(start, Hashable) or not isinstance(end, Hashable) or start == end:
            raise InputError(f"{edge!r} does not join two different boxes.")
        read.append(_Edge(cast(str, start), cast(str, end), bend, word))  # checked against places
    return read
