"""Random effects: from `(1 + x | site)` in a formula to each row's group and its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coursekit.design.coding import Coding
from coursekit.design.columns import (
    Column,
    Factor,
    Values,
    as_factor,
    combined_codes,
    read_column,
    read_like,
    select,
)
from coursekit.design.formula import Side, Term, parse_side, split
from coursekit.design.predictor import Predictor
from coursekit.errors import InputError, listing
from coursekit.rows import row_name

MOST_GROUPS = 100_000  # in one column
MOST_EFFECTS = 10  # for each group


@dataclass(frozen=True)
class GroupTerm:
    """One set of effects as the formula asks for it: `side` varies between the groups."""

    name: str
    columns: tuple[str, ...]  # a group is a combination of their values
    side: Side


@dataclass(frozen=True, eq=False)
class Grouping:
    """A group term on the fitted rows."""

    term: GroupTerm
    codes: np.ndarray  # each row's group
    keys: Mapping[str, Values]  # each group's value in each of the term's columns
    coding: Coding
    predictor: Predictor

    @property
    def name(self) -> str:
        return self.term.name

    @property
    def count(self) -> int:
        return len(next(iter(self.keys.values())))

    @property
    def width(self) -> int:
        """How many effects each group has."""
        return len(self.predictor.kept)

    @property
    def parameter_count(self) -> int:
        """Their variances and covariances."""
        return self.width * (self.width + 1) // 2

    def labels(self) -> list[str]:
        """Each group's name. A nested one is called "inner in outer"."""
        factors = self._labelled_keys.values()
        columns = [[factor.levels[code] for code in factor.codes] for factor in factors]
        return [_joined(parts, " in " in self.name) for parts in zip(*columns, strict=True)]

    def has_same_groups(self, codes: np.ndarray) -> bool:
        """Whether other codes sort the rows in the same way."""
        return codes.max() + 1 == self.count == combined_codes([self.codes, codes]).max() + 1

    def read_keys(self, data: pd.DataFrame, advice: str = "") -> dict[str, Column]:
        return {
            n: read_like(select(data, n, advice), known) for n, known in self._labelled_keys.items()
        }

    def find(self, keys: Mapping[str, Values], index: pd.Index) -> np.ndarray:
        """The fitted group of each new row."""
        codes = combined_codes(
            [np.concatenate([self._labelled_keys[n].codes, _numbers(keys[n])]) for n in self.keys]
        )[self.count :]
        is_new = codes >= self.count
        if is_new.any():
            row = int(is_new.argmax())
            label = [
                as_factor(keys[name][row : row + 1]).observed_levels()[0] for name in self.keys
            ]
            raise InputError(
                f"{self.name} is {_joined(label, ' in ' in self.name)!r} in "
                f"{row_name(index, row)}, a new group, so the model has no effect for it. "
                'Ask for groups="average" or groups="typical".'
            )
        return codes

    @cached_property
    def _labelled_keys(self) -> dict[str, Factor]:
        return {name: as_factor(values) for name, values in self.keys.items()}


def separate_group_terms(text: str, headings: tuple[str, ...]) -> tuple[str, list[GroupTerm]]:
    """A right-hand side without its group terms, and those terms."""
    if "|" not in text:
        return text, []
    rest, terms = [], []
    for piece in split(text, "+"):
        first, *removed = split(piece, "-")
        found = _read_group_term(first, headings)
        if not found:
            rest.append(piece)
        elif removed:
            rest.append(" ".join(f"- {term}" for term in removed))
        terms += found
    return " + ".join(rest) or "1", list(dict.fromkeys(terms))


def read_groups(data: pd.DataFrame, terms: Sequence[GroupTerm]) -> dict[str, Column]:
    """The columns that name the groups."""
    columns = {}
    for name in dict.fromkeys(name for term in terms for name in term.columns):
        series = select(data, name)
        if len(series) > MOST_GROUPS:  # before the labels are read one by one
            _require_few_enough(name, series.nunique())
        columns[name] = read_column(series, "category")
    return columns


def build_grouping(
    term: GroupTerm, keys: Mapping[str, Values], coding: Coding, predictor: Predictor
) -> Grouping:
    codes = combined_codes([_numbers(keys[name]) for name in term.columns], in_order=True)
    count = int(codes.max()) + 1
    if count < 2:
        raise InputError(
            f"{term.name} has one group only, so nothing shows how groups vary. "
            f"Take (... | {term.name}) out of the formula."
        )
    _require_few_enough(term.name, count)
    width = len(predictor.kept)
    if width > MOST_EFFECTS:
        raise InputError(
            f"({term.side.text} | {term.name}) gives each group {width} effects, and the limit is "
            f"{MOST_EFFECTS}. The groups go on the right of the bar, as in (1 | site)."
        )
    if width > 1 and count == len(codes):
        raise InputError(
            f"Each group of {term.name} is one row, which cannot show a slope. "
            f"Write (1 | {term.name})."
        )
    one_row_each = np.empty(count, np.intp)
    one_row_each[codes] = np.arange(len(codes))
    group_keys = {name: keys[name][one_row_each] for name in term.columns}
    return Grouping(term, codes, group_keys, coding, predictor)


def require_distinct(groupings: Sequence[Grouping]) -> None:
    """Refuse two terms that give the same groups the same effect."""
    for place, grouping in enumerate(groupings):
        for earlier in groupings[:place]:
            if not earlier.has_same_groups(grouping.codes):
                continue
            if any(earlier.predictor.spans(column) for column in grouping.predictor.basis.T):
                names = listing(dict.fromkeys([earlier.name, grouping.name]))
                raise InputError(
                    f"Two terms for {names} sort the rows into the same groups and give them the "
                    "same effect, so their variances cannot be told apart. Keep one."
                )


def _read_group_term(text: str, headings: tuple[str, ...]) -> list[GroupTerm]:
    """The terms that `text` stands for; none if it is not a bar inside brackets."""
    if not (text.startswith("(") and text.endswith(")")):
        return []
    for bar in ("||", "|"):
        halves = split(text[1:-1], bar)
        if len(halves) == 2:
            break
    else:
        return []
    if not all(halves):
        raise InputError(f"{text} needs something on each side of the bar, as in (1 | site).")
    effects, groups = (parse_side(half, (), headings) for half in halves)
    if effects.offsets or groups.offsets or not effects.terms or not groups.variables:
        raise InputError(f"Cannot read {text}. Write (1 | site), or (1 + x | site) for a slope.")
    sides = [effects]
    if bar == "||":  # each effect by itself, unrelated to the others
        sides = [Side(_alone(term), (term,), ()) for term in effects.terms]
    terms = []
    for group in filter(None, groups.terms):
        for variable in group:
            if len(variable.columns) != 1 or variable.subject != variable.columns[0]:
                raise InputError(
                    f"In {text}, the groups must be columns. Make one of {variable.text}."
                )
        columns = tuple(variable.columns[0] for variable in group)
        name = _joined(columns, is_nested=len(split(halves[1], "/")) > 1)
        terms += [GroupTerm(name, columns, side) for side in sides]
    return terms


def _alone(term: Term) -> str:
    return "0 + " + ":".join(variable.text for variable in term) if term else "1"


def _joined(names: Sequence[str], is_nested: bool) -> str:
    return " in ".join(reversed(names)) if is_nested else ":".join(names)


def _numbers(values: Values) -> np.ndarray:
    return values.codes if isinstance(values, Factor) else values


def _require_few_enough(name: str, count: int) -> None:
    if count > MOST_GROUPS:
        raise InputError(
            f"{name} has {count:,} groups, and the limit for random effects is {MOST_GROUPS:,}. "
            "Use fewer groups, or allow for them with cluster=."
        )
