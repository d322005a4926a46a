"""The order in which a reader expects to see levels. A fit's reference level does not use it."""

import re
from collections.abc import Iterable

from coursekit.design.labels import Factor, plain_number

_BELOW = re.compile(r"(<=?|≤|(under|below|up to|(less|fewer|younger) than)\b)\s*(?=\D?\d)")
_ABOVE = re.compile(r"(>=?|≥|(over|above|at least|(more|greater|older) than)\b)\s*(?=\D?\d)")
# A minus sign counts only at the start: in "25-30" it is a dash.
_NUMBER = re.compile(r"((?:^-)?[0-9]+(?:\.[0-9]+)?)")
_THOUSANDS_MARK = re.compile(r"(?<=[0-9]),(?=[0-9]{3}(?![0-9]))")


def shown_levels(factor: Factor) -> tuple[str, ...]:
    """The levels that have rows: in their declared order if they have one, else a natural one."""
    levels = factor.observed_levels()
    return levels if factor.kind == "declared" else natural_order(levels)


def natural_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Sort labels alphabetically, but by the size of the numbers in them.

    >>> natural_order(["25-30", "30-35", "<25", ">35", "unknown"])
    ('<25', '25-30', '30-35', '>35', 'unknown')
    >>> natural_order(["week 10", "week 2"])
    ('week 2', 'week 10')
    """
    return tuple(sorted(labels, key=_place))


def _place(label: str) -> tuple[list[str | float], int, list[str | float], str]:
    """Up to the first number; whether it lies below or above that; the rest; and the label."""
    if (number := plain_number(label)) is not None:
        return ["", number], 0, [""], label
    text, side = label.casefold().replace("−", "-"), 0
    # In an interval such as (50,100], the comma parts the ends.
    text = text[1:] if text.startswith(("(", "[")) else _THOUSANDS_MARK.sub("", text)
    if text.startswith("-inf"):
        return ["", -float("inf")], 0, [""], label
    for bound, its_side in ((_BELOW, -1), (_ABOVE, 1)):
        if found := bound.search(text):
            text, side = text[: found.start()] + text[found.end() :], its_side
    pieces = _NUMBER.split(text.lstrip("$€£"))
    # Words and numbers take turns, so like is always compared with like.
    parts = [float(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
    return parts[:2], side, parts[2:], label
