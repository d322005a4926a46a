"""Numbers as a journal prints them."""

from typing import Protocol

import numpy as np

from coursekit.errors import InputError, require_count

MOST_DECIMALS = 15


class TidyRow(Protocol):
    """One row of a model's `tidy()`."""

    part: str
    term: str
    estimate: float
    std_error: float
    p_value: float
    conf_low: float
    conf_high: float


def checked_digits(digits: object) -> int | None:
    """The number of decimals that `digits=` asks for; None leaves it to the table."""
    if digits is None:
        return None
    decimals = require_count(digits, "digits")
    if decimals > MOST_DECIMALS:
        raise InputError(f"digits={digits!r} is more than the {MOST_DECIMALS} that can be shown.")
    return decimals


def fixed(value: float, decimals: int) -> str:
    if np.isnan(value):
        return ""
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    # A mean such as 55/8 lies on a tie, which the fit's last digits would break either way.
    settled = round(float(value), decimals + 5)
    return f"{settled:z,.{decimals}f}".replace("-", "−")


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """At least this many significant digits and decimals."""
    if not np.isfinite(value) or value == 0:
        return fixed(value, 0)
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    if not -6 < exponent < 7:
        return scientific.replace("-", "−")
    return fixed(value, max(decimals, digits - 1 - exponent))


def rounded(value: float, decimals: int | None) -> str:
    """With the decimals that were asked for, or else three significant digits."""
    return significant(value) if decimals is None else fixed(value, decimals)


def _ratio_text(value: float, decimals: int) -> str:
    """A ratio is never 0, however it is rounded."""
    if value >= 1e7:
        return significant(value)
    if value > 0 and round(value, decimals) == 0:
        return f"<{fixed(10.0**-decimals, decimals)}"
    return fixed(value, decimals)


def estimate_cells(
    estimate: float, low: float, high: float, ratio: bool = True, digits: int | None = None
) -> list[str]:
    """An estimate and its interval, by default with enough decimals to show its width."""
    width = high - low if np.isfinite([low, high]).all() else np.inf
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 0, 10)) if 0 < width < np.inf else 0

    def text(value: float) -> str:
        if not ratio:
            return fixed(value, max(decimals, 3) if digits is None else digits)
        if digits is not None:
            return _ratio_text(value, digits) or "?"
        figures, least = (2, 2) if value < 1 else (3, 0)
        return significant(value, figures, max(decimals, least)) or "?"

    interval = "" if np.isnan(low) and np.isnan(high) else f"{text(low)} to {text(high)}"
    if not np.isfinite(estimate) or (ratio and estimate == 0):
        return ["not estimable", interval]
    return [text(estimate), interval]


def amount_cells(estimate: float, low: float, high: float, digits: int | None = None) -> list[str]:
    """A count, a rate or a difference, and its interval, all with the same decimals."""
    if not np.isfinite(estimate):
        return ["not estimable", ""]
    decimals = _amount_decimals(estimate, high - low) if digits is None else digits
    interval = "" if np.isnan(low) else f"{fixed(low, decimals)} to {fixed(high, decimals)}"
    return [fixed(estimate, decimals), interval]


def _amount_decimals(estimate: float, width: float) -> int:
    """For two digits of the width and, unless the estimate is near zero, three of its own."""
    step = abs(estimate) / 10
    if 0 < width < np.inf:
        step = min(width, max(abs(estimate), width) / 10)
    return int(np.clip(1 - np.floor(np.log10(step or 1)), 0, 10))


def p_text(p: float) -> str:
    if p < 0.001:
        return "<0.001"
    return fixed(p, 3 if p < 0.1 else 2)


def percent(level: float) -> str:
    return f"{100 * level:g}%"
