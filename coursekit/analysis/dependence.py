"""Find predictors that cannot stand still while another moves, such as `age2` beside `age`.

The formula knows that `I(age^2)` follows `age`. It cannot know that of a column made by hand, and
a ratio that moves one and holds the other compares people who cannot exist.
"""

from collections.abc import Collection, Iterator, Mapping
from numbers import Real

import numpy as np
import pandas as pd

from coursekit.design.columns import Factor, Values
from coursekit.design.design import Design
from coursekit.errors import InputError
from coursekit.working import working

_SAMPLE = 2_000  # rows enough to rule out nearly every pair quickly
_CHANCE = 1e-3  # the most that a pattern may owe to luck
_FEW_VALUES = 12
_MOST_PRODUCT_COLUMNS = 60
_ROUNDING = 0.02  # of a column's spread


@working("Checking the predictors")
def require_free_to_move(
    design: Design,
    moving: Collection[str],
    held: Collection[str],
    advice: str,
    unmoved: Collection[str] = (),
) -> None:
    """Refuse to move some predictors while holding one that the data compute from them."""
    for name, reason in followers(design, moving, held, unmoved):
        raise InputError(
            f"{name} is {reason} in these data, so it cannot be held fixed while that changes. "
            f"Write it in the formula (as in I(age^2), or a * b), so that it follows; or {advice}."
        )


def followers(
    design: Design, moving: Collection[str], held: Collection[str], unmoved: Collection[str] = ()
) -> Iterator[tuple[str, str]]:
    """Each held column that the data compute from a moving one, with the reason."""
    frame = design.frame
    sample = {name: _sampled(column) for name, column in frame.items()}
    for name in sorted(held):
        for mover in moving:
            if name not in unmoved and all(
                _is_function(rows[name], rows[mover]) for rows in (sample, frame)
            ):
                yield name, f"a function of {mover}"
            for partner in sorted({*moving, *held} - {name, mover}):
                if all(
                    _is_product(rows[name], rows[mover], rows[partner]) for rows in (sample, frame)
                ):
                    yield name, f"made from {partner} and {mover}"


def same_at_both_ends(
    design: Design, moves: Mapping[str, tuple[object, object]], held: Collection[str]
) -> set[str]:
    """The held columns that have one value at both ends of a move, as a month has a year later."""
    if len(moves) != 1:
        return set()
    ((mover, ends),) = moves.items()
    x = design.frame[mover]
    if isinstance(x, Factor) or not all(isinstance(end, Real) and end in x for end in ends):
        return set()
    at_ends = np.isin(x, np.array(ends))
    return {name for name in held if not np.ptp(_numbers(design.frame[name])[at_ends])}


def _sampled(column: Values) -> Values:
    if len(column) <= _SAMPLE:
        return column
    return column[np.random.default_rng(0).choice(len(column), _SAMPLE, replace=False)]


def _numbers(column: Values) -> np.ndarray:
    return column.codes.astype(float) if isinstance(column, Factor) else column.astype(float)


def _is_function(column: Values, of: Values) -> bool:
    """Whether `of` determines the column, in a way that chance does not explain."""
    y = _numbers(column)
    codes, places = pd.factorize(_numbers(of), sort=True)
    curve = np.empty(len(places))
    curve[codes] = y
    if not np.allclose(curve[codes], y, rtol=1e-9, atol=0):
        are_numbers = not (isinstance(column, Factor) or isinstance(of, Factor))
        return are_numbers and any(_fits_closely(*s) for s in _simple_curves(places[codes], y))
    if isinstance(of, Factor) or not np.ptp(curve):
        # What follows a category only repeats its columns, and the fit has dealt with that.
        return False
    shares = np.unique(y, return_counts=True)[1] / len(y)
    agreeing_by_luck = (shares @ shares) ** (len(y) - len(places))
    if len(places) <= _FEW_VALUES and agreeing_by_luck < _CHANCE:
        return True
    # Among many values, repeats may be only one patient's visits. Ask for a smooth curve too.
    if len(places) <= _FEW_VALUES and _is_simple_curve(places, curve):
        return True
    return _is_smooth(curve, isinstance(column, Factor))


def _is_simple_curve(x: np.ndarray, y: np.ndarray) -> bool:
    """With few rows, only an exact quadratic, cubic, logarithm or power is beyond chance."""
    shapes = _simple_curves(x, y)
    return len(np.unique(y)) > 2 and any(_fits_exactly(*shape, spare=1) for shape in shapes)


def _simple_curves(x: np.ndarray, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Columns and a target, for each kind of curve that people compute by hand."""
    centred = (x - x.mean()) / (np.ptp(x) or 1)
    shapes = [(np.vander(centred, degree + 1), y) for degree in (2, 3)]
    if x.min() > 0:
        logs = np.vander(np.log(x), 2)
        shapes += [(logs, y), *([(logs, np.log(y))] if y.min() > 0 else [])]
    return shapes


def _is_smooth(curve: np.ndarray, is_category: bool) -> bool:
    """Whether values turn far less often in this order than they do when shuffled."""
    shuffles = int(np.clip(400_000 / len(curve), 5, 2 / _CHANCE))
    shuffled = np.random.default_rng(0).permuted(np.tile(curve, (shuffles, 1)), axis=1)
    steps = np.sign(np.diff(np.vstack([curve, shuffled])))
    if is_category:
        turns = np.count_nonzero(steps, axis=1)
    else:
        positions = np.where(steps != 0, np.arange(len(curve) - 1), 0)
        heading = np.take_along_axis(steps, np.maximum.accumulate(positions, axis=1), axis=1)
        turns = (heading[:, 1:] * heading[:, :-1] < 0).sum(axis=1)
    return bool(turns[0] < turns[1:].min() and turns[0] < turns[1:].mean() / 3)


def _is_product(column: Values, first: Values, second: Values) -> bool:
    """Whether the column is a product, or a ratio of powers, of two others, centred or not."""
    if isinstance(column, Factor) and len(column.levels) > 2:
        return False
    widths = [len(v.levels) if isinstance(v, Factor) else 2 for v in (first, second)]
    y = _numbers(column)
    if widths[0] * widths[1] > _MOST_PRODUCT_COLUMNS:
        return False
    a, b = _columns(first), _columns(second)
    products = (a[:, :, None] * b[:, None, :]).reshape(len(y), -1)
    if _fits_exactly(products, y, spare=3):
        return not _fits_exactly(b, y, spare=0) and not _fits_exactly(a, y, spare=0)
    if _fits_closely(products, y):
        return not _fits_closely(np.hstack([a, b]), y)
    if any(isinstance(v, Factor) or v.min() <= 0 for v in (column, first, second)):
        return False
    logs = np.log([np.full(len(y), np.e), _numbers(first), _numbers(second)]).T
    return _fits_exactly(logs, np.log(y), spare=3) and not any(
        _fits_exactly(logs[:, [0, alone]], np.log(y), spare=0) for alone in (1, 2)
    )


def _columns(values: Values) -> np.ndarray:
    """A constant and the values, or an indicator for each level."""
    if isinstance(values, Factor):
        codes = np.unique(values.codes, return_inverse=True)[1]
        return np.eye(codes.max() + 1)[codes]
    numbers = _numbers(values)
    return np.column_stack(
        [np.ones(len(numbers)), (numbers - numbers.mean()) / (numbers.std() or 1)]
    )


def _fits_exactly(columns: np.ndarray, y: np.ndarray, spare: int) -> bool:
    """To the digits that a file keeps, with at least `spare` more rows than it takes."""
    solution, _, rank, _ = np.linalg.lstsq(columns, y)
    return len(y) - rank >= spare and np.abs(y - columns @ solution).max() <= 1e-4 * np.ptp(y)


def _fits_closely(columns: np.ndarray, y: np.ndarray) -> bool:
    """As a column does that was rounded, or has a few stale cells. It takes more rows to tell."""
    spread = np.ptp(np.quantile(y, [0.05, 0.95]))
    if len(y) < 15 + 3 * columns.shape[1] or not spread:
        return False
    misses = np.abs(y - columns @ np.linalg.lstsq(columns, y)[0])
    usual = misses <= np.quantile(misses, 0.95)
    misses = np.abs(y - columns @ np.linalg.lstsq(columns[usual], y[usual])[0])
    return bool(np.quantile(misses, 0.95) <= _ROUNDING * spread)
