"""Categories and their labels. A label is never turned into a float."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import compress
from numbers import Integral, Real
from typing import Literal, TypeGuard

import numpy as np
import pandas as pd

from coursekit.errors import InputError, listing

LARGEST_EXACT = 2**53  # from here on, a float cannot hold every whole number
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
# "declared" levels are in an order that someone chose, and "text" is in alphabetical order.
# "numbers" are labels that are mostly numbers, such as IDs, kept as they were written.
Kind = Literal["declared", "text", "numbers"]


@dataclass(frozen=True)
class Factor:
    """Categories as codes into `levels`; -1 is missing."""

    codes: np.ndarray
    levels: tuple[str, ...]
    kind: Kind = "declared"

    def __getitem__(self, rows: np.ndarray | slice) -> "Factor":
        return replace(self, codes=self.codes[rows])

    def __len__(self) -> int:
        return len(self.codes)

    def with_levels(self, levels: tuple[str, ...]) -> "Factor":
        """The same values coded against other levels; a value not among them becomes missing."""
        if levels == self.levels and len(set(levels)) == len(levels):
            return self
        position = {level: code for code, level in enumerate(levels)}
        recode = np.array([*(position.get(level, -1) for level in self.levels), -1])
        return Factor(np.asarray(recode[self.codes]), levels, self.kind)

    def observed_levels(self) -> tuple[str, ...]:
        sizes = np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]
        return tuple(compress(self.levels, sizes.tolist()))

    def label_for(self, value: object) -> str:
        """The label that a value names. Text names itself; the number 1.5 also names "1.50"."""
        label = level_label(value)
        if self.kind != "numbers" or not is_number(value):
            return label
        if _is_rounded(value):
            raise InputError(
                f"{value!r} is held as a float, which has lost the last digits of so long a label. "
                "Give it as text or as a whole number."
            )
        spellings = self._spellings.get(plain_number(label), [label])
        if len(spellings) > 1:
            raise InputError(
                f"The number {label} could mean {listing(map(repr, spellings), last='or')}, "
                "which are different labels. Give it as text, in quotes."
            )
        return spellings[0]

    @cached_property
    def _spellings(self) -> dict[float | None, list[str]]:
        by_number: dict[float | None, list[str]] = defaultdict(list)
        for level in self.levels:
            if (number := plain_number(level)) is not None:
                by_number[number].append(level)
        return dict(by_number)


Values = np.ndarray | Factor


def level_label(value: object) -> str:
    """One spelling for a value whatever its dtype: 1960, 1960.0 and "1960" are one level."""
    if not is_number(value):
        return unicodedata.normalize("NFC", " ".join(str(value).split()))
    if isinstance(value, Integral) or (math.isfinite(value) and value == int(value)):
        return str(int(value))
    # As in R, 15 digits make 0.1 + 0.2 the level 0.3. A large number may need more.
    return f"{float(value):.15g}" if abs(float(value)) < 1e6 else str(value)


def plain_number(label: str) -> float | None:
    """The number that a label spells, with every digit if it is whole; None for "007" or "1,5"."""
    if not _NUMBER.fullmatch(label):
        return None
    return int(label) if label.lstrip("+-").isdigit() else float(label)


def as_factor(values: Values) -> Factor:
    if isinstance(values, Factor):
        return values
    codes, distinct = pd.factorize(values, sort=True)
    factor = Factor(codes, tuple(map(level_label, distinct)))
    return factor.with_levels(tuple(dict.fromkeys(factor.levels)))


def combined_codes(columns: Sequence[np.ndarray], in_order: bool = False) -> np.ndarray:
    """0, 1, 2, ... for the combinations of these columns: as they first occur, or `in_order`."""
    combined = pd.factorize(columns[0], sort=in_order)[0]
    for column in columns[1:]:
        codes, distinct = pd.factorize(column, sort=in_order)
        combined = pd.factorize(combined * len(distinct) + codes, sort=in_order)[0]
    return combined


def is_number(value: object) -> TypeGuard[float]:
    return not isinstance(value, str | bool) and isinstance(value, Real | Decimal)


def _is_rounded(value: object) -> bool:
    return isinstance(value, float) and LARGEST_EXACT <= abs(value) < math.inf
