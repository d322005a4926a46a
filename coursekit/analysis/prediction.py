"""Expected counts, rates and probabilities, with delta-method intervals."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from coursekit.design.build import Design, require_finite_offset, require_frame
from coursekit.design.columns import Values
from coursekit.errors import InputError, plural, require_choice, require_count
from coursekit.fitting.families import Family, Linear
from coursekit.result import Result
from coursekit.rows import row_name
from coursekit.working import working

_INFINITE = 140.0  # stands for an infinite predictor
_OPEN = 0.2  # the share of that for one that could be anything: large, but outweighed by infinity
_STEP = 1e-5
Quantity = Callable[[Linear], np.ndarray]


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to predict for: each part's basis and offset."""

    result: Result
    bases: Mapping[str, np.ndarray]
    offsets: Mapping[str, Any]

    @classmethod
    def fitted(cls, result: Result) -> "Rows":
        parts = result.design.parts
        offsets = {name: part.offset for name, part in parts.items()}
        return cls(result, {name: part.basis for name, part in parts.items()}, offsets)

    @classmethod
    def new(
        cls,
        result: Result,
        frame: Mapping[str, Values],
        index: pd.Index,
        offsets: Mapping[str, Any],
    ) -> "Rows":
        design = result.design
        bases = {
            n: p.to_basis(design.codings[n].matrix(frame, index)) for n, p in design.parts.items()
        }
        return cls(result, bases, offsets)

    def linear(self) -> dict[str, Any]:
        solution = self.result.solution
        parameters, blocks = solution.point.parameters, solution.likelihood.blocks
        at = {n: basis @ parameters[blocks[n]] + self.offsets[n] for n, basis in self.bases.items()}
        return solution.at | at

    def evaluate(self, quantity: Quantity) -> tuple[np.ndarray, np.ndarray]:
        """A function of the predictors, and each row's gradient in the parameters.

        The gradient is NaN where the value rests on an infinite estimate; the value is NaN
        where the data leave it open.
        """
        solution, at = self.result.solution, self.linear()
        limits = {name: solution.row_limits(name, b, at[name]) for name, b in self.bases.items()}

        def at_limits(open_side: float) -> dict[str, Any]:
            signs = {n: np.nan_to_num(np.sign(limit), nan=open_side) for n, limit in limits.items()}
            return at | {n: np.where(s, s * _INFINITE, at[n]) for n, s in signs.items()}

        with np.errstate(all="ignore"):
            above = at_limits(_OPEN)
            value = quantity(above)
            if any(np.isnan(limit).any() for limit in limits.values()):
                other = quantity(at_limits(-_OPEN))
                # Beyond these, a mean is 0 and a probability 0 or 1 either way.
                agree = np.isclose(*np.clip([value, other], -60, 60))
                value = np.where(agree, value, np.nan)
            columns = []
            for name in solution.likelihood.blocks:
                up, down = (quantity(above | {name: above[name] + h}) for h in (_STEP, -_STEP))
                slope = np.where(up == down, 0.0, (up - down) / (2 * _STEP))
                if name in limits:
                    slope[(limits[name] != 0) & (np.abs(slope) > 1e-6)] = np.nan
                columns.append(slope[:, None] * self.bases.get(name, 1.0))
        return value, np.hstack(columns)


def log_mean(family: Family) -> Quantity:
    return lambda at: family.log_factor(at) + at["count"]


@working("Predicting")
def predict(
    result: Result,
    newdata: pd.DataFrame | None,
    kind: str,
    per: float | None,
    k: int | None,
    level: float,
) -> pd.DataFrame:
    require_choice("kind of prediction", kind, ["count", "rate", "probability", "mu", "zero_part"])
    if kind == "count" and (per is None) != (k is None):
        kind = "rate" if k is None else "probability"
    if (per is not None and kind != "rate") or (k is not None and kind != "probability"):
        raise InputError('per= goes with kind="rate", and k= with kind="probability". Give one.')
    family = result.solution.likelihood.family
    needs_exposure = kind != "zero_part" and not (kind == "rate" and family.is_proportional)
    rows, index, complete = _rows_for(result, newdata, needs_exposure)

    quantity, inverse = log_mean(family), np.exp
    shift: Any = 0.0
    if kind == "rate":
        shift = _log_unit(result, per) - rows.offsets["count"]
    elif kind == "probability":
        result.require_distribution("probabilities")
        if k is None:
            raise InputError("Say which count's probability you want, as in predict(new, k=0).")
        quantity, inverse = _logit_probability(family, require_count(k, "k")), expit
    elif kind == "mu":
        quantity = _predictor("count")
    elif kind == "zero_part":
        if not family.zero_event:
            raise InputError(f"{result.family} has no zero part. For P(Y = 0), ask for k=0.")
        quantity, inverse = _predictor("zero"), expit

    value, gradient = rows.evaluate(quantity)
    if kind == "mu" and result.solution.logarithmic:  # the intercept is minus infinity
        value = value - np.inf
    margin = result.uncertainty(gradient, value).margin(level)
    value = np.where(np.isnan(margin) & (np.abs(value) > 100), np.copysign(np.inf, value), value)
    numbers = np.full((len(index), 3), np.nan)
    with np.errstate(over="ignore"):
        numbers[complete] = inverse(np.array([value, value - margin, value + margin]) + shift).T
    _warn_if_open(np.isnan(value), index[complete])
    return pd.DataFrame(numbers, index, ["estimate", "conf_low", "conf_high"])


def probabilities(result: Result, newdata: pd.DataFrame | None, up_to: int | None) -> pd.DataFrame:
    result.require_distribution("probabilities")
    rows, index, complete = _rows_for(result, newdata, needs_exposure=True)
    largest = int(result.design.y.max()) if up_to is None else require_count(up_to, "up_to")
    if (largest + 1) * len(index) > 50_000_000:
        raise InputError(f"{len(index):,} rows by {largest + 1:,} counts is too many. Lower up_to.")
    family = result.solution.likelihood.family
    at = {name: np.reshape(value, (-1, 1)) for name, value in rows.linear().items()}
    table = np.full((len(index), largest + 1), np.nan)
    table[complete] = np.exp(family.log_pmf(np.arange(largest + 1.0), at))
    is_open = np.isnan(rows.evaluate(log_mean(family))[0])
    table[np.flatnonzero(complete)[is_open]] = np.nan
    _warn_if_open(is_open, index[complete])
    return pd.DataFrame(table, index, pd.RangeIndex(largest + 1, name=result.design.response.text))


def needed_columns(design: Design, needs_exposure: bool) -> list[str]:
    variables = []
    for name, coding in design.codings.items():
        variables += coding.side.variables
        variables += coding.side.offsets if needs_exposure or name != "count" else []
    return list(dict.fromkeys(column for variable in variables for column in variable.columns))


def _rows_for(
    result: Result, newdata: pd.DataFrame | None, needs_exposure: bool
) -> tuple[Rows, pd.Index, np.ndarray]:
    """The complete rows, the index of all rows, and which of them are complete."""
    design = result.design
    with_offset = [name for name in design.parts if needs_exposure or name != "count"]
    offsets: dict[str, Any] = {"count": 0.0}
    if newdata is None:
        offsets |= {name: design.parts[name].offset for name in with_offset}
        rows = Rows(result, Rows.fitted(result).bases, offsets)
        return rows, design.index, np.ones(len(design.y), bool)
    require_frame(newdata, "newdata")
    frame, complete = design.read_new(newdata, needed_columns(design, needs_exposure))
    index = newdata.index[complete]
    for name in with_offset:
        offsets[name] = offset = design.codings[name].offset(frame, len(index))
        may_be_unexposed = name == "count" and result.distribution.is_proportional
        unexposed = (offset == -np.inf) & may_be_unexposed
        require_finite_offset(np.where(unexposed, 0, offset), design.codings[name].side, index)
    return Rows.new(result, frame, index, offsets), newdata.index, complete


def _predictor(name: str) -> Quantity:
    return lambda at: at[name]


def _logit_probability(family: Family, k: int) -> Quantity:
    def logit(at: Linear) -> np.ndarray:
        log_p = np.minimum(family.log_pmf(float(k), at) if k else family.log_zero(at), 0)
        return log_p - np.log(-np.expm1(log_p))

    return logit


def _log_unit(result: Result, per: float | None) -> float:
    if result.design.exposure is None:
        raise InputError("The model has no exposure, so it has no rates. Refit with exposure=.")
    if per is not None and not (isinstance(per, Real) and 0 < per < np.inf):
        raise InputError(f"per={per!r} must be a number above zero, such as per=1000.")
    return float(np.log(per or 1))


def _warn_if_open(is_open: np.ndarray, index: pd.Index) -> None:
    if is_open.any():
        warnings.warn(
            f"The prediction is NaN for {plural(is_open.sum(), 'row')}, starting with "
            f"{row_name(index, int(is_open.argmax()))}: the fitted data say nothing about that "
            "combination of predictors.",
            stacklevel=4,
        )
