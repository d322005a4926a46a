"""Splines and polynomials, as R defines them.

Each function looks at the data once, to place knots or centres, and returns the function that
makes the columns. Prediction calls that same function on new rows.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import BSpline

Basis = Callable[[np.ndarray], np.ndarray]
Knots = float | list[float] | np.ndarray
_HARRELL_OUTER_SHARE = {3: 0.10, 4: 0.05, 5: 0.05, 6: 0.05}


def quantile(x: np.ndarray, weights: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """R's default quantiles, of `x` with each value repeated `weights` times."""
    order = np.argsort(x)
    last_rank = np.cumsum(weights[order]) - 1
    rank = np.asarray(shares) * last_rank[-1]
    below, above = (x[order[np.searchsorted(last_rank, f(rank))]] for f in (np.floor, np.ceil))
    return below + (rank - np.floor(rank)) * (above - below)


def standard_deviation(x: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(weights @ (x - np.average(x, weights=weights)) ** 2 / (weights.sum() - 1)))


def ns(
    x: np.ndarray,
    weights: np.ndarray,
    df: float | None = None,
    knots: Knots | None = None,
    boundary: list[float] | None = None,
) -> Basis:
    """Natural cubic spline: straight beyond the boundary knots."""
    splines, ends = _b_splines(x, weights, df, knots, boundary, degree=3, fewest_df=1)
    # The combinations with no curvature at the ends, by the QR decomposition that R uses.
    natural = np.linalg.qr(splines(ends, nu=2).T, mode="complete").Q[:, 2:]
    curve = BSpline(splines.t, splines.c @ natural, 3)
    first_slope, last_slope = curve(ends, nu=1)

    def basis(new: np.ndarray) -> np.ndarray:
        inside = np.clip(new, *ends)
        columns = curve(inside)
        beyond = (new - inside)[:, None]
        if beyond.any():
            columns += beyond * np.where(beyond < 0, first_slope, last_slope)
        return columns

    return basis


def bs(
    x: np.ndarray,
    weights: np.ndarray,
    df: float | None = None,
    knots: Knots | None = None,
    degree: float = 3,
    boundary: list[float] | None = None,
) -> BSpline:
    """B-spline: the end polynomials go on beyond the boundary knots."""
    degree = _whole(degree, "degree", 1)
    return _b_splines(x, weights, df, knots, boundary, degree, fewest_df=degree)[0]


def lspline(x: np.ndarray, weights: np.ndarray, knots: Knots, marginal: bool = False) -> Basis:
    """Linear spline. Coefficients are each segment's slope or, if marginal, changes of slope."""
    inner = _knots_inside(knots, x.min(), x.max())

    def basis(new: np.ndarray) -> np.ndarray:
        hinges = np.column_stack([new, np.maximum(new[:, None] - inner, 0)])
        return hinges if marginal else -np.diff(hinges, append=0)

    return basis


def rcs(x: np.ndarray, weights: np.ndarray, knots: Knots = 5) -> Basis:
    """Harrell's restricted cubic spline, from a number of knots or from their places."""
    if np.size(knots) == 1:
        knots = harrell_knots(x, weights, _whole(knots, "the number of knots", 3))
    knots = np.unique(knots)
    if len(knots) < 3:
        raise ValueError("it needs three different knots; give them, as in knots=c(20, 40, 60)")
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])

    def basis(new: np.ndarray) -> np.ndarray:
        cubes = np.maximum(new[:, None] - knots, 0) ** 3 / np.ptp(knots) ** 2
        curved = cubes[:, :-2] - cubes[:, [-2]] * share + cubes[:, [-1]] * (share - 1)
        return np.column_stack([new, curved])

    return basis


def poly(x: np.ndarray, weights: np.ndarray, degree: float = 1, raw: bool = False) -> Basis:
    """Polynomials that are orthonormal on the data or, if raw, plain powers."""
    powers = np.arange(_whole(degree, "degree", 1) + 1)
    if raw:
        return lambda new: new[:, None] ** powers[1:]
    if len(np.unique(x)) <= degree:
        raise ValueError("the degree must be below the number of different values; lower it")
    centre, spread = np.average(x, weights=weights), np.ptp(x)

    def monomials(new: np.ndarray) -> np.ndarray:
        return np.vander((new - centre) / spread, len(powers), increasing=True)

    triangle = np.linalg.qr(monomials(x) * np.sqrt(weights)[:, None], mode="r")
    to_orthonormal = np.linalg.inv(triangle) * np.sign(np.diag(triangle))
    return lambda new: monomials(new) @ to_orthonormal[:, 1:]


def scale(
    x: np.ndarray, weights: np.ndarray, center: bool | float = True, scale: bool | float = True
) -> Basis:
    """Subtract the mean and divide by the standard deviation, or use the numbers given."""
    shift = np.average(x, weights=weights) if center is True else float(center)
    root_mean_square = np.sqrt(weights @ (x - shift) ** 2 / (weights.sum() - 1))
    divisor = root_mean_square if scale is True else float(scale) or 1.0
    return lambda new: (new - shift) / divisor


def _b_splines(
    x: np.ndarray,
    weights: np.ndarray,
    df: float | None,
    knots: Knots | None,
    boundary: list[float] | None,
    degree: int,
    fewest_df: int,
) -> tuple[BSpline, np.ndarray]:
    """Every B-spline but the first, which the intercept stands for, and the boundary knots."""
    ends = np.array([x.min(), x.max()]) if boundary is None else np.sort(boundary)
    if len(ends) != 2 or ends[0] == ends[1]:
        raise ValueError("a spline needs a range of values between two boundary knots")
    if knots is None:
        inner_count = 0 if df is None else _whole(df, "df", fewest_df) - fewest_df
        inside = (x >= ends[0]) & (x <= ends[1])
        knots = quantile(x[inside], weights[inside], np.linspace(0, 1, inner_count + 2)[1:-1])
        if np.isin(knots, ends).any():
            raise ValueError(
                "so many values are tied at one end that a knot falls there; "
                "lower df, or place the knots with knots=c(...)"
            )
    sequence = np.sort([*np.repeat(ends, degree + 1), *_knots_inside(knots, *ends)])
    return BSpline(sequence, np.eye(len(sequence) - degree - 1)[:, 1:], degree), ends


def harrell_knots(x: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Quantiles as in Harrell's table; under 100 rows, the ends are the fifth value in."""
    outer = _HARRELL_OUTER_SHARE.get(count, 0.025)
    knots = quantile(x, weights, np.linspace(outer, 1 - outer, count))
    if 10 <= weights.sum() < 100:
        fifth = 4 / (weights.sum() - 1)
        knots[[0, -1]] = quantile(x, weights, [fifth, 1 - fifth])
    return knots


def _knots_inside(knots: Knots, low: float, high: float) -> np.ndarray:
    places = np.sort(np.atleast_1d(knots).astype(float))
    if ((places <= low) | (places >= high)).any():
        raise ValueError(f"knots must lie between {low:g} and {high:g}; move them")
    return places


def _whole(value: Knots, what: str, least: int) -> int:
    if isinstance(value, list) or np.ndim(value) or value % 1 or not least <= value <= 100:
        raise ValueError(f"{what} must be one whole number from {least} to 100")
    return int(value)
