"""Numbers as a journal prints them."""

import numpy as np


def fixed(value: float, decimals: int) -> str:
    if not np.isfinite(value):
        return "" if np.isnan(value) else "∞" if value > 0 else "−∞"
    # A mean such as 55/8 lies on a tie, which the fit's last digits would break either way.
    settled = round(float(value), decimals + 5)
    return f"{settled:z,.{decimals}f}".replace("-", "−")


def significant(value: float, digits: int = 3, decimals: int = 0) -> str:
    """At least this many significant digits and decimals."""
    if not np.isfinite(value) or value == 0:
        return fixed(value, 0)
    rounded = f"{value:.{digits - 1}e}"
    exponent = int(rounded.partition("e")[2])
    if not -6 < exponent < 7:
        return rounded.replace("-", "−")
    return fixed(value, max(decimals, digits - 1 - exponent))


def estimate_cells(estimate: float, low: float, high: float, ratio: bool = True) -> list[str]:
    """An estimate and its interval, with enough decimals to show the interval's width."""
    width = high - low if np.isfinite([low, high]).all() else np.inf
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 0, 10)) if 0 < width < np.inf else 0

    def text(value: float) -> str:
        if not ratio:
            return fixed(value, max(decimals, 3))
        digits, least = (2, 2) if value < 1 else (3, 0)
        return significant(value, digits, max(decimals, least)) or "?"

    interval = "" if np.isnan(low) and np.isnan(high) else f"{text(low)} to {text(high)}"
    if not np.isfinite(estimate) or (ratio and estimate == 0):
        return ["not estimable", interval]
    return [text(estimate), interval]


def amount_cells(estimate: float, low: float, high: float) -> list[str]:
    """A count, a rate or a difference, and its interval, all with the same decimals."""
    if not np.isfinite(estimate):
        return ["not estimable", ""]
    # Enough for two digits of the interval's width and, unless it is near zero, three of its own.
    width = high - low if high > low else np.inf
    step = min(width, max(abs(estimate), width if width < np.inf else 0) / 10) or 1
    decimals = int(np.clip(1 - np.floor(np.log10(step)), 0, 10))
    interval = "" if np.isnan(low) else f"{fixed(low, decimals)} to {fixed(high, decimals)}"
    return [fixed(estimate, decimals), interval]


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3 if p < 0.1 else 2)


def percent(level: float) -> str:
    return f"{100 * level:g}%"
