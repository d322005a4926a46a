"""Causal diagrams, drawn with matplotlib alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from coursekit.errors import require_choice, unknown
from coursekit.plot.style import COLOURS, GREY, axes, literal, styled

_ROLES = {
    "exposure": COLOURS[0],
    "outcome": COLOURS[1],
    "mediator": COLOURS[2],
    "conditioned": COLOURS[4],
}
Edge = tuple[str, str] | tuple[str, str, float]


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

    A third number in an edge bends it. `roles` marks boxes as "exposure", "outcome", "mediator"
    or "conditioned".

    >>> places = {"age": (1, 1), "smoking": (0, 0), "death": (2, 0)}
    >>> ax = ck.plot.diagram(places, [("age", "smoking"), ("age", "death"), ("smoking", "death")])
    """
    roles = roles or {}
    for name in [*roles, *(end for edge in [*arrows, *links] for end in edge[:2])]:
        if name not in places:
            raise unknown("box called", name, places)
    for role in roles.values():
        require_choice("role", role, _ROLES)
    ax, boxes = axes(ax, figsize=(10, 5)), {}
    for name, place in places.items():
        role = roles.get(name, "")
        colour = _ROLES.get(role, GREY)
        shape = "square,pad=0.5" if role == "conditioned" else "round,pad=0.5"
        box = {"boxstyle": shape, "fc": to_rgba(colour, 0.12), "ec": colour, "lw": 2}
        text = literal(name) + (f"\n({role})" if role else "")
        boxes[name] = ax.text(*place, text, ha="center", va="center", bbox=box).get_bbox_patch()
    for edges, head, dashes in ((arrows, "-|>", "-"), (links, "-", "--")):
        for cause, effect, *bend in edges:
            line = {"arrowstyle": head, "linestyle": dashes, "color": GREY, "lw": 1.8}
            line |= {"patchA": boxes[cause], "patchB": boxes[effect], "mutation_scale": 22}
            line |= {"connectionstyle": f"arc3,rad={bend[0] if bend else 0}"}
            ax.annotate("", places[effect], places[cause], arrowprops=line)
    points = np.array(list(places.values()), dtype=float)
    margin = 0.16 * np.maximum(np.ptp(points, axis=0), 1)
    xlim, ylim = np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]).T
    ax.set(xlim=xlim, ylim=ylim)
    ax.set_axis_off()
    return ax
