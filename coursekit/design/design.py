"""Everything that a fit needs, on one set of rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from coursekit.design.coding import Coding
from coursekit.design.columns import Values, read_like, select
from coursekit.design.counts import is_whole, require_amounts, require_whole
from coursekit.design.formula import Side, Variable
from coursekit.design.groups import Grouping
from coursekit.design.predictor import Predictor
from coursekit.design.request import Request
from coursekit.design.sampling import Sampling
from coursekit.design.sides import ModelFormula, exposure_text
from coursekit.errors import InputError, listing
from coursekit.rows import row_name


@dataclass(frozen=True, eq=False)
class Design:
    """Parts are named "count", "zero" and "dispersion". A constant dispersion has no part."""

    request: Request
    formula: ModelFormula
    y: np.ndarray
    weights: np.ndarray  # frequencies, or survey weights scaled to average 1
    known: Mapping[str, np.ndarray]  # "trials", if the family has them
    sampling: Sampling
    codings: Mapping[str, Coding]
    parts: Mapping[str, Predictor]
    groups: tuple[Grouping, ...]
    frame: Mapping[str, Values]
    index: pd.Index
    rows_given: int
    dropped: Mapping[str, int]  # rows, by the reason
    missing: Mapping[str, int]  # values, by column
    notes: tuple[str, ...]
    attrs: Mapping[str, object]  # whatever came with the data, in `DataFrame.attrs`

    @property
    def response(self) -> Variable:
        return self.formula.response

    @property
    def is_survey(self) -> bool:
        return self.request.is_survey

    @property
    def clusters(self) -> np.ndarray | None:
        return self.sampling.clusters

    @property
    def labels(self) -> Mapping[str, str]:
        """The variable labels that came with the file."""
        labels = self.attrs.get("labels")
        return labels if isinstance(labels, Mapping) else {}

    @cached_property
    def nobs(self) -> int:
        return int(self.copies.sum())

    @property
    def copies(self) -> np.ndarray:
        """How many observations each row is."""
        return np.ones(len(self.y)) if self.is_survey else self.weights

    @cached_property
    def has_counts(self) -> bool:
        """False for an outcome with fractions, such as an amount of money."""
        return is_whole(self.y)

    @cached_property
    def _is_zero_or_one(self) -> bool:
        return bool(self.y.max() == 1 and self.y.min() == 0) and self.has_counts

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the outcome's mean is a risk: it is 0 or 1, out of one chance."""
        has_one_chance = self.exposure is None and np.max(self.known.get("trials", 1)) == 1
        return self._is_zero_or_one and bool(has_one_chance)

    @property
    def may_be_time_to_event(self) -> bool:
        """Whether follow-up may stop at the event. Such rows vary too little, and rightly so."""
        return self._is_zero_or_one and self.exposure is not None

    @property
    def exposure(self) -> str | None:
        """The exposure as a reader would name it."""
        offsets = self.codings["count"].side.offsets
        return " × ".join(map(exposure_text, offsets)) if offsets else None

    @property
    def denominator(self) -> str | None:
        """What a count is divided by to give a rate or a proportion: its exposure or its trials."""
        return self.exposure or self.request.trials

    @property
    def denominator_columns(self) -> list[str]:
        if self.request.trials is not None:
            return [self.request.trials]
        return [name for offset in self.codings["count"].side.offsets for name in offset.columns]

    @property
    def denominators(self) -> np.ndarray:
        """Each row's exposure or trials; 1 if the model has neither."""
        if "trials" in self.known:
            return self.known["trials"]
        return np.exp(self.parts["count"].offset)

    @property
    def sides(self) -> list[Side]:
        """Every right-hand side: those of the parts, and those of the groups' effects."""
        codings = [*self.codings.values(), *(grouping.coding for grouping in self.groups)]
        return [coding.side for coding in codings]

    def needed_columns(self, with_denominator: bool) -> list[str]:
        """The columns from which a row's prediction is made, but for those that name its groups."""
        names = []
        for side in self.sides:
            has_offsets = with_denominator or side is not self.codings["count"].side
            variables = [*side.variables, *(side.offsets if has_offsets else ())]
            names += [name for variable in variables for name in variable.columns]
        return list(
            dict.fromkeys([*names, *(self.denominator_columns if with_denominator else [])])
        )

    def read_new(
        self, data: pd.DataFrame, names: Iterable[str], among: np.ndarray | None = None
    ) -> tuple[dict[str, Values], np.ndarray]:
        """These columns on the complete rows of new data, and which rows those are."""
        advice = "The new rows need each column that the model uses, exposure included."
        columns = {n: read_like(select(data, n, advice), self.frame[n]) for n in names}
        complete = np.ones(len(data), bool) if among is None else among.copy()
        for column in columns.values():
            complete &= ~column.missing
        return {name: column.values[complete] for name, column in columns.items()}, complete


def require_frame(data: object, argument: str) -> None:
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"{argument} must be a pandas DataFrame, not a {type(data).__name__}.")


def require_finite_offset(offset: np.ndarray, side: Side, index: pd.Index) -> None:
    bad = ~np.isfinite(offset)
    if bad.any():
        raise InputError(
            f"The exposure ({listing(map(exposure_text, side.offsets))}) is negative, infinite "
            f"or zero in {row_name(index, int(bad.argmax()))}. Correct it or drop the row."
        )


def read_outcome(
    response: Variable, values: Values, index: pd.Index, allow_fractions: bool
) -> np.ndarray:
    if not isinstance(values, np.ndarray) or values.ndim != 1:
        raise InputError(f"{response.text} is not a column of counts. Put one left of the ~.")
    if allow_fractions:
        return require_amounts(np.asarray(values, float), response.text, index)
    advice = (
        "If these are rates, model the counts behind them and give exposure=. If they are "
        'amounts, such as costs, use the poisson family with se="robust".'
    )
    return require_whole(np.asarray(values, float), response.text, index, advice)
