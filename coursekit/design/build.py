"""Check the rows, drop those that cannot be used, and build every input from the rest."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from coursekit.design.coding import Coding
from coursekit.design.columns import Column, Values, read_column, select
from coursekit.design.counts import require_possible, require_trials
from coursekit.design.design import Design, read_outcome, require_finite_offset, require_frame
from coursekit.design.expressions import Evaluator
from coursekit.design.formula import Side
from coursekit.design.groups import build_grouping, read_groups, require_distinct
from coursekit.design.predictor import Predictor
from coursekit.design.request import Request
from coursekit.design.sampling import SamplingColumns
from coursekit.design.sides import ModelFormula, default_zero_side, exposure_text, parse_model
from coursekit.design.weights import read_weights
from coursekit.errors import InputError, listing
from coursekit.families.family import Family
from coursekit.rows import row_name


class _Selection:
    """The rows that are still in the fit, and why the others are not."""

    def __init__(self, index: pd.Index, missing: Mapping[str, np.ndarray]) -> None:
        self._index = index
        self.missing = {name: int(gaps.sum()) for name, gaps in missing.items() if gaps.any()}
        self.used = np.ones(len(index), bool)
        self.dropped: dict[str, int] = {}
        if self.missing:
            self.drop(np.logical_or.reduce(list(missing.values())), "missing values")
        self._require_rows()

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        """`unwanted` has an entry for each row that is still used."""
        if unwanted.any():
            self.dropped[reason] = int(unwanted.sum())
            self.used[self.used] = ~unwanted
            self._require_rows()

    @property
    def rows(self) -> np.ndarray | slice:
        return self.used if self.dropped else slice(None)

    @property
    def index(self) -> pd.Index:
        return self._index[self.rows]

    def of(self, columns: Mapping[str, Column]) -> dict[str, Values]:
        return {name: column.values[self.rows] for name, column in columns.items()}

    def _require_rows(self) -> None:
        if not self.used.any():
            cause = "Check the data."
            if self.missing:
                cause = f"Values are missing in {listing(self.missing)}."
            raise InputError(f"No rows are left to fit. {cause}")


def build_design(
    formula: str, data: pd.DataFrame, family: Family, request: Request, allow_fractions: bool
) -> Design:
    require_frame(data, "data")
    model = parse_model(formula, data, family, request)
    columns = _read_columns(data, model, request)
    group_columns = read_groups(data, model.groups)
    sampling = SamplingColumns.read(
        data, cluster=request.cluster, strata=request.strata, time=request.time
    )
    weight_kind = "survey" if request.is_survey and request.weights else request.weight_kind
    weights = read_weights(data, request.weights, weight_kind, [*columns, *group_columns]).values
    copies = np.ones(len(data)) if request.is_survey else weights

    missing = {name: column.missing for name, column in (columns | group_columns).items()}
    if request.weights is not None:
        missing[request.weights] = np.isnan(weights)
    selection = _Selection(data.index, missing | sampling.missing)
    if request.weights is not None:
        selection.drop(weights[selection.rows] == 0, "zero weight")
    y, offset = _counts(model, columns, selection, copies, request.trials, allow_fractions)
    frame, index, copies = selection.of(columns), selection.index, copies[selection.rows]
    require_possible(y, family, model.response.text, index)
    known = _known(family, y, frame, request.trials, model.response.text)

    sides = dict(model.sides)
    if family.zero_event and "zero" not in sides:
        sides["zero"] = default_zero_side(family, sides["count"])
    learned = {
        part: _learn(sides[part], frame, index, copies, offset if part == "count" else None)
        for part in family.parameters
        if part in sides
    }
    groups = tuple(
        build_grouping(term, selection.of(group_columns), *_learn(term.side, frame, index, copies))
        for term in model.groups
    )
    require_distinct(groups)
    weights = weights[selection.rows]
    return Design(
        request=request,
        formula=model,
        y=y,
        weights=weights / weights.mean() if request.is_survey else weights,
        known=known,
        sampling=sampling.on_rows(selection.used, index, request),
        codings={part: coding for part, (coding, _) in learned.items()},
        parts={part: predictor for part, (_, predictor) in learned.items()},
        groups=groups,
        frame=frame,
        index=index,
        rows_given=len(data),
        dropped=selection.dropped,
        missing=selection.missing,
        notes=tuple(note for c in (group_columns | columns).values() for note in c.notes),
        attrs=dict(data.attrs),
    )


def _read_columns(data: pd.DataFrame, model: ModelFormula, request: Request) -> dict[str, Column]:
    sides = [*model.sides.values(), *(term.side for term in model.groups)]
    predictors = [variable for side in sides for variable in side.variables]
    numeric = [model.response, *(offset for side in sides for offset in side.offsets)]
    everything = [model.response, *predictors, *numeric]
    roles = {name: "predictor" for variable in everything for name in variable.columns}
    roles |= {name: "number" for variable in numeric for name in variable.columns}
    roles |= {name: "category" for variable in everything for name in variable.categories}
    roles |= {name: "number" for name in (request.exposure, request.trials) if name is not None}
    chosen = {name: select(data, name) for name in roles}
    # Everything after this tells columns apart by the names typed, so each may have only one.
    spellings: dict[object, str] = {}
    for name, series in chosen.items():
        if (first := spellings.setdefault(series.name, name)) != name:
            raise InputError(f"{first!r} and {name!r} are the same column. Spell it one way.")
    return {name: read_column(chosen[name], role) for name, role in roles.items()}


def _counts(
    model: ModelFormula,
    columns: Mapping[str, Column],
    selection: _Selection,
    copies: np.ndarray,
    trials: str | None,
    allow_fractions: bool,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The counts, once the rows that had no chance of an event are dropped.

    If none are dropped, the count part's offset comes too, to save working it out again.
    """
    frame, index, side = selection.of(columns), selection.index, model.sides["count"]
    evaluate = Evaluator(copies[selection.rows])
    y = read_outcome(model.response, evaluate(model.response, frame), index, allow_fractions)
    offset = Coding.offset_of(side, evaluate, frame, len(y))
    if trials is not None:
        ceilings = require_trials(np.asarray(frame[trials]), y, trials, model.response.text, index)
        is_empty, reason = ceilings == 0, "zero trials"
    else:
        is_empty, reason = offset == -np.inf, "zero exposure and a zero count"
        if is_empty.any() and y[is_empty].any():
            row = int((is_empty & (y > 0)).argmax())
            raise InputError(
                f"The exposure ({listing(map(exposure_text, side.offsets))}) is zero in "
                f"{row_name(index, row)}, yet the count is {y[row]:.15g}. "
                "Correct it or drop the row."
            )
    selection.drop(is_empty, reason)
    if not y.any():
        raise InputError(
            f"Every count in {model.response.text} is zero, so there is no rate to model."
        )
    if is_empty.any():
        return y[~is_empty], None
    return y, None if evaluate.has_learned else offset


def _known(
    family: Family, y: np.ndarray, frame: Mapping[str, Values], trials: str | None, outcome: str
) -> dict[str, np.ndarray]:
    """What the family needs to know of each row besides its predictors."""
    if not family.kernel.has_trials:
        return {}
    if trials is None and y.max() > 1:
        raise InputError(
            f"{family.name} is for counts out of a maximum, and {outcome} goes above 1. "
            'Name the column that has each row\'s maximum: trials="its name".'
        )
    ceilings = np.ones(len(y)) if trials is None else np.round(np.asarray(frame[trials]))
    if (y == ceilings).all():
        raise InputError(f"Every trial in {outcome} has an event, so there are no odds to model.")
    if family.kernel.dispersion and ceilings.max() == 1:
        raise InputError(
            "With one trial a row, the chance fixes the variance, and no dispersion can be "
            f'estimated. Use family="{family.base_kernel.name}".'
        )
    return {"trials": ceilings}


def _learn(
    side: Side,
    frame: Mapping[str, Values],
    index: pd.Index,
    copies: np.ndarray,
    offset: np.ndarray | None = None,
) -> tuple[Coding, Predictor]:
    evaluate = Evaluator(copies)
    if offset is None:
        offset = Coding.offset_of(side, evaluate, frame, len(index))
    require_finite_offset(offset, side, index)
    coding, matrix = Coding.learn(side, evaluate, frame, index)
    predictor = Predictor.of(coding.regressors, matrix, offset)
    if not predictor.kept:
        raise InputError(f"'~ {side.text}' is zero in every row. Keep the intercept.")
    return coding, predictor
