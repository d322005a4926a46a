"""Expected counts, rates and probabilities, with delta-method intervals."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from coursekit.analysis.rows import GROUP_CHOICES, Evaluated, NewData, Quantity, Rows
from coursekit.errors import InputError, plural, require_choice, require_count, require_per
from coursekit.families.distribution import Distribution
from coursekit.families.family import Family
from coursekit.families.parameters import Linear, Numbers, as_columns
from coursekit.inference.covariance import Uncertainty
from coursekit.result import Result
from coursekit.rows import row_name
from coursekit.working import working

KINDS = ("count", "rate", "probability", "mu", "zero_part", "dispersion")
COLUMNS = ["estimate", "conf_low", "conf_high"]
_MOST_PROBABILITIES = 50_000_000


@working("Predicting")
def predict(
    result: Result,
    newdata: pd.DataFrame | None,
    kind: str,
    per: float | None,
    k: int | None,
    level: float | None,
    groups: str | None,
) -> pd.DataFrame:
    """`level=None` leaves the intervals out."""
    kind = _full_kind(kind, per, k)
    is_per_unit = kind == "rate" and result.distribution.kernel_gives_zeros
    with_denominator = not (is_per_unit or kind in ("zero_part", "dispersion"))
    new = NewData.read(result, newdata, groups, with_denominator)
    rows = new.rows
    quantity, inverse = _quantity(rows, kind, k)
    found = rows.evaluate(quantity)
    value = found.value
    if kind == "mu":
        limits = result.solution.logarithmic_limits(rows.bases["count"])
        value = np.where(limits, limits, value)
    margin = np.full(len(value), np.nan)
    if level is not None:
        margin = uncertainty_of(result, found._replace(value=value)).margin(level)
    value = np.where(np.isnan(margin) & (np.abs(value) > 100), np.copysign(np.inf, value), value)

    ceilings = rows.log_ceilings if kind in ("count", "rate", "mu") else np.inf
    numbers = np.array([value, *limits_under(value, margin, ceilings)])
    if kind == "rate":
        numbers += log_unit(result, per) - rows.log_denominators
    with np.errstate(over="ignore"):
        table = pd.DataFrame(new.spread_out(inverse(numbers).T), new.index, COLUMNS)
    warn_if_open(np.isnan(value), rows.index)
    table = table if level is not None else table[["estimate"]]
    return table.rename_axis(columns=GROUP_CHOICES.get(new.groups or ""))


@working("Finding probabilities")
def probabilities(
    result: Result, newdata: pd.DataFrame | None, up_to: int | None, groups: str | None
) -> pd.DataFrame:
    result.require_distribution("probabilities")
    new = NewData.read(result, newdata, groups)
    largest = int(result.design.y.max()) if up_to is None else require_count(up_to, "up_to")
    if (largest + 1) * len(new.index) > _MOST_PROBABILITIES:
        raise InputError(
            f"{len(new.index):,} rows by {largest + 1:,} counts is too many. Lower up_to."
        )
    rows = new.rows
    table = np.exp(rows.distribution().log_pmf(np.arange(largest + 1.0), as_columns(rows.linear())))
    is_open = np.isnan(rows.log_means().value)
    table[is_open] = np.nan
    warn_if_open(is_open, rows.index)
    name = result.design.response.text
    name += f", {GROUP_CHOICES[new.groups]}" if new.groups else ""
    return pd.DataFrame(new.spread_out(table), new.index, pd.RangeIndex(largest + 1, name=name))


def uncertainty_of(result: Result, found: Evaluated) -> Uncertainty:
    """With the doubt about the rows' own groups, if they have any."""
    uncertainty = result.uncertainty(found.gradient, found.value)
    return uncertainty._replace(
        std_error=np.sqrt(uncertainty.std_error**2 + found.group_variance),
        test_error=np.sqrt(uncertainty.test_error**2 + found.group_variance),
    )


def limits_under(logs: np.ndarray, margins: np.ndarray, log_ceilings: Numbers) -> np.ndarray:
    """The two ends of an interval for a log mean. Under a ceiling, it is made for the logit."""
    sides = np.array([[-1], [1]])
    if np.all(log_ceilings == np.inf):
        return logs + sides * margins
    with np.errstate(divide="ignore", invalid="ignore"):
        room = -np.expm1(logs - log_ceilings)
        logits = logs - log_ceilings - np.log(room) + sides * margins / room
        return log_ceilings - np.logaddexp(0, -logits)


def log_unit(result: Result, per: float | None) -> float:
    if result.design.denominator is None and not result.design.known:
        raise InputError("The model has no exposure, so it has no rates. Refit with exposure=.")
    require_per(per)
    return float(np.log(per or 1))


def warn_if_open(is_open: np.ndarray, index: pd.Index) -> None:
    if is_open.any():
        warnings.warn(
            f"The prediction is NaN for {plural(is_open.sum(), 'row')}, starting with "
            f"{row_name(index, int(is_open.argmax()))}: the fitted data say nothing about that "
            "combination of predictors.",
            stacklevel=5,
        )


def _full_kind(kind: str, per: float | None, k: int | None) -> str:
    """`per=` alone asks for a rate, and `k=` alone for a probability."""
    require_choice("kind of prediction", kind, KINDS)
    if kind == "count" and (per is None) != (k is None):
        kind = "rate" if k is None else "probability"
    if (per is not None and kind != "rate") or (k is not None and kind != "probability"):
        raise InputError('per= goes with kind="rate", and k= with kind="probability". Give one.')
    return kind


def _quantity(
    rows: Rows, kind: str, k: int | None
) -> tuple[Quantity, Callable[[np.ndarray], np.ndarray]]:
    """What is predicted, on the scale of its interval, and the way back from that scale."""
    result = rows.result
    if kind == "probability":
        result.require_distribution("probabilities")
        if k is None:
            raise InputError("Say which count's probability you want, as in predict(new, k=0).")
        return _logit_probability(rows.distribution(), require_count(k, "k")), expit
    if kind == "mu":
        return rows.distribution(Family(result.solution.family.kernel)).log_mean, np.exp
    if kind == "zero_part":
        if not result.distribution.zero_event:
            raise InputError(f"{result.family} has no zero part. For P(Y = 0), ask for k=0.")
        return lambda at: at["zero"], expit
    if kind == "dispersion":
        dispersion = result.distribution.kernel.dispersion
        if dispersion is None:
            raise InputError(f"{result.family} has no dispersion parameter to predict.")
        zeros = np.zeros(len(rows.index))
        return lambda at: dispersion.sign * at.get("dispersion", -np.inf) + zeros, np.exp
    return rows.distribution().log_mean, np.exp


def _logit_probability(distribution: Distribution, k: int) -> Quantity:
    def logit(at: Linear) -> np.ndarray:
        log_p = distribution.log_pmf(float(k), at) if k else distribution.log_zero(at)
        log_p = np.minimum(log_p, 0)
        return log_p - np.log(-np.expm1(log_p))

    return logit
