"""The data, on the scale of a predicted curve."""

from typing import NamedTuple

import numpy as np

from coursekit.design.design import Design
from coursekit.plot.style import binned

_MOST_RAW_POINTS = 300
_MOST_MEANS = 80  # one for each value of x
_BINS = 24


class Points(NamedTuple):
    places: np.ndarray
    heights: np.ndarray
    are_rows: bool  # whether each point is one row, and not a mean


def observed_points(
    design: Design,
    places: np.ndarray,
    rows: np.ndarray,
    per: float,
    *,
    bins: int | None,
    groups: int,
    is_category: bool,
    adjust: tuple[np.ndarray, np.ndarray] | None,
) -> Points:
    """The chosen rows' counts or rates: total events over total exposure, where rows are pooled.

    `adjust` has each row's fitted count, and the curve's height at its place. A point then stands
    as far from the curve, in proportion, as its rows' counts stand from their fitted ones.
    """
    x, weights = places[rows], design.weights[rows]
    exposure = design.denominators[rows] / per
    measures = [design.y[rows], exposure]
    if adjust is not None:
        measures += [adjust[0][rows], adjust[1][rows] * exposure]
    is_few = len(design.y) <= _MOST_RAW_POINTS and (design.weights == 1).all()
    are_rows = bool(is_few and not is_category and bins is None and not design.is_yes_or_no)
    if not are_rows and len(x):
        distinct = len(np.unique(x))
        if bins is not None and not is_category:
            x, *measures = binned(x, weights, bins, *measures)
        elif is_category or distinct * groups <= _MOST_MEANS:
            are_rows = distinct == len(x) and bool((weights == 1).all())
            x, *measures = binned(x, weights, distinct, *measures)
        else:
            x, *measures = binned(x, weights, _BINS // min(groups, 2), *measures, show_tails=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        heights = measures[0] / measures[1]
        if adjust is not None:
            heights = heights * measures[3] / measures[2]
    return Points(x, heights, are_rows)
