"""Code a side's terms as columns, by R's rule for contrasts, for fitted and new rows alike."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.design.expansion import MOST_COLUMNS
from coursekit.design.expressions import Evaluator, require_fitted_levels
from coursekit.design.formula import CATEGORY_FUNCTIONS, Side, Term, Variable, term_name
from coursekit.design.labels import Factor, Values, as_factor
from coursekit.errors import InputError
from coursekit.rows import row_name

MOST_CELLS = 200_000_000


class Piece(NamedTuple):
    """One variable's share in a column: itself, one of its levels, or one of its basis columns."""

    variable: Variable
    position: int | None = None
    level: str | None = None
    reference: str | None = None

    @property
    def name(self) -> str:
        if self.level is not None:
            return f"{self.variable.text}[{'' if self.reference is None else 'T.'}{self.level}]"
        return self.variable.text + ("" if self.position is None else f"[{self.position + 1}]")

    @property
    def subject(self) -> str:
        """The variable as a reader would name it: `built`, not `factor(built)`."""
        return self.variable.subject


class Regressor(NamedTuple):
    """One column of a design matrix."""

    term: Term
    pieces: tuple[Piece, ...]

    @property
    def name(self) -> str:
        return ":".join(piece.name for piece in self.pieces) or "Intercept"

    @property
    def is_within_level(self) -> bool:
        """Whether it belongs to one level of a factor, and does not set it against another."""
        return any(p.level is not None and p.reference is None for p in self.pieces)

    @property
    def is_baseline(self) -> bool:
        """Whether it is an intercept, or stands for one in a model without."""
        return len(self.pieces) <= 1 and (not self.pieces or self.is_within_level)


@dataclass(frozen=True, eq=False)
class Coding:
    """The levels, knots and columns that the fitted rows gave to one side of the formula.

    `learn` makes one. After that it is only applied, so new rows cannot change it.
    """

    side: Side
    evaluate: Evaluator
    levels: Mapping[Variable, tuple[str, ...]]
    regressors: tuple[Regressor, ...]

    @classmethod
    def learn(
        cls, side: Side, evaluate: Evaluator, frame: Mapping[str, Values], index: pd.Index
    ) -> tuple["Coding", np.ndarray]:
        """The coding of these rows, and their design matrix."""
        values = {v: _evaluated(v, evaluate, frame, index) for v in side.variables}
        levels = {
            variable: _learn_levels(variable, value)
            for variable, value in values.items()
            if isinstance(value, Factor)
        }
        regressors = tuple(_lay_out(side, values, levels, len(index)))
        _require_distinct_names(regressors)
        coding = cls(side, evaluate, levels, regressors)
        return coding, coding._columns(values, len(index))

    @staticmethod
    def offset_of(
        side: Side, evaluate: Evaluator, frame: Mapping[str, Values], rows: int
    ) -> np.ndarray:
        """The sum of the offsets: minus infinity where exposure is zero, NaN where negative."""
        total = np.zeros(rows)
        for offset in side.offsets:
            values = np.asarray(evaluate(offset, frame))
            if values.ndim > 1:
                raise InputError(f"{offset.text} has several columns, but an offset is one.")
            with np.errstate(invalid="ignore"):
                total += values
        return total

    def offset(self, frame: Mapping[str, Values], rows: int) -> np.ndarray:
        return self.offset_of(self.side, self.evaluate, frame, rows)

    def matrix(self, frame: Mapping[str, Values], index: pd.Index) -> np.ndarray:
        """The design matrix of any rows."""
        values = {v: _evaluated(v, self.evaluate, frame, index) for v in self.side.variables}
        for variable, value in values.items():
            if isinstance(value, Factor):
                require_fitted_levels(value, self.levels[variable], variable.text)
        return self._columns(values, len(index))

    def _columns(self, values: Mapping[Variable, Values], rows: int) -> np.ndarray:
        values = {
            variable: value.with_levels(self.levels[variable])
            if isinstance(value, Factor)
            else value
            for variable, value in values.items()
        }

        def column_of(piece: Piece) -> np.ndarray:
            value = values[piece.variable]
            if isinstance(value, Factor):
                return value.codes == piece.position
            return value if piece.position is None else value[:, piece.position]

        matrix = np.empty((rows, len(self.regressors)), order="F")
        for column, regressor in zip(matrix.T, self.regressors, strict=True):
            column[:] = column_of(regressor.pieces[0]) if regressor.pieces else 1
            for piece in regressor.pieces[1:]:
                column *= column_of(piece)
        return matrix


def _evaluated(
    variable: Variable, evaluate: Evaluator, frame: Mapping[str, Values], index: pd.Index
) -> Values:
    values = evaluate(variable, frame)
    if isinstance(values, Factor) or values.dtype == bool:
        values = as_factor(values)
        has_value = values.codes >= 0
    else:
        has_value = np.isfinite(values)
        if values.ndim > 1:
            has_value = np.asarray(has_value.all(axis=1))
    if not has_value.all():
        raise _no_value(variable, row_name(index, int(has_value.argmin())))
    return values


def _learn_levels(variable: Variable, values: Factor) -> tuple[str, ...]:
    levels = values.observed_levels()
    if len(levels) == 1:
        raise InputError(
            f"{variable.text} is {levels[0]!r} in every row used, so there is nothing to "
            "compare it with. Take it out of the formula."
        )
    # Before the levels are handled one by one: an ID column has very many.
    _require_size(((variable,),), [len(levels)], len(values))
    return levels


def _lay_out(
    side: Side,
    values: Mapping[Variable, Values],
    levels: Mapping[Variable, tuple[str, ...]],
    rows: int,
) -> Iterator[Regressor]:
    terms = side.terms
    if not terms:
        raise InputError(f"'~ {side.text}' has nothing to estimate. Keep the intercept.")
    has_constant = () in terms
    choices = []
    for place, term in enumerate(terms):
        options = []
        for variable in term:
            value = values[variable]
            if variable in levels:
                # Contrasts are enough when an earlier term holds the rest of this one.
                rest = set(term) - {variable}
                uses_contrasts = has_constant and (
                    not rest or any(rest <= set(earlier) for earlier in terms[:place])
                )
                has_constant = True
                reference = levels[variable][0] if uses_contrasts else None
                pieces = [Piece(variable, *item, reference) for item in enumerate(levels[variable])]
                options.append(pieces[1:] if uses_contrasts else pieces)
            elif isinstance(value, np.ndarray) and value.ndim == 2:
                options.append([Piece(variable, i) for i in range(value.shape[1])])
            else:
                options.append([Piece(variable)])
        choices.append(options)
    _require_size(terms, [prod(map(len, options)) for options in choices], rows)
    for term, options in zip(terms, choices, strict=True):
        # As in R, the first variable changes fastest.
        yield from (Regressor(term, pieces[::-1]) for pieces in product(*options[::-1]))


def _no_value(variable: Variable, row: str) -> InputError:
    if variable.function == "cut":
        return InputError(
            f"{variable.text} has no band for {row}. Widen the breaks: a band leaves out its "
            "lower end or, with right=FALSE, its upper end."
        )
    if variable.function in CATEGORY_FUNCTIONS:
        return InputError(
            f"{variable.text} has no level for {row}. Correct that row, or change the term "
            "(levels= must list every value)."
        )
    return InputError(
        f"{variable.text} has no finite value in {row}. "
        "Correct that row, or change the term (a log needs values above zero)."
    )


def _require_distinct_names(regressors: tuple[Regressor, ...]) -> None:
    name, times = Counter(regressor.name for regressor in regressors).most_common(1)[0]
    if times > 1:
        raise InputError(f"Two coefficients would be called {name!r}. Rename a column or a level.")


def _require_size(terms: tuple[Term, ...], widths: list[int], rows: int) -> None:
    if sum(widths) > MOST_COLUMNS or rows * sum(widths) > MOST_CELLS:
        raise InputError(
            f"The design needs {rows:,} rows by at least {sum(widths):,} columns, "
            f"{max(widths):,} of them from {term_name(terms[int(np.argmax(widths))])}; the limits "
            f"are {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Use fewer levels or rows. "
            "A column of IDs belongs in cluster=, or in a random intercept such as (1 | id)."
        )
