"""Ratios between two settings of the predictors."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.analysis.averages import Population, log_averages, read_settings
from coursekit.analysis.dependence import require_free_to_move, same_at_both_ends
from coursekit.analysis.grids import listed
from coursekit.analysis.nesting import require_models
from coursekit.design.columns import Factor, Values, as_factor
from coursekit.errors import InputError, listing, require_choice, unknown
from coursekit.inference.covariance import Uncertainty
from coursekit.result import Result
from coursekit.working import working

Setting = Mapping[str, object]


class Ratios(NamedTuple):
    places: list[dict[str, object]]  # where each ratio is taken
    numbers: pd.DataFrame
    uncertainty: Uncertainty
    doubts: list[str]


@working("Comparing")
def ratios(
    model: Result, setting: Setting, versus: Setting, at: Setting, part: str, ci: str, level: float
) -> Ratios:
    require_models(model)
    require_choice("part", part, [*model.design.parts, "mean"])
    doubts = list(_check_settings(model, setting, versus, at, part))
    values = [listed(value) for value in at.values()]
    places = [dict(zip(at, chosen, strict=True)) for chosen in product(*values)]
    if not places:
        raise InputError("at= holds an empty list. Give each predictor at least one value.")
    if part == "mean" and ci == "profile":
        raise InputError(
            'A ratio of overall means is no one coefficient to profile. Use ci="wald".'
        )
    pairs = [log_ratio(model, {**where, **setting}, {**where, **versus}, part) for where in places]
    rows, estimates = (np.concatenate(column) for column in zip(*pairs, strict=True))
    uncertainty = model.uncertainty(rows, estimates)
    numbers = pd.DataFrame(model.infer(rows, estimates, True, ci, level, uncertainty))
    numbers.loc[~rows.any(axis=1), "std_error"] = 0.0
    return Ratios(places, numbers, uncertainty, doubts)


def _check_settings(
    model: Result, setting: Setting, versus: Setting, at: Setting, part: str
) -> Iterator[str]:
    """Raise for settings that define no ratio, and yield a note for each that is doubtful."""
    if not all(isinstance(given, Mapping) for given in (setting, versus, at)) or not setting:
        raise InputError('Give each setting as a dictionary: {"smoker": "yes"}, {"smoker": "no"}.')
    codings = [c for name, c in model.design.codings.items() if part in (name, "mean")]
    terms = [
        {c for v in term for c in v.columns} for coding in codings for term in coding.side.terms
    ]
    predictors = sorted(set().union(*terms))
    where = "" if part in ("count", "mean") else f" in the {part} part"
    for name in [*setting, *versus, *at]:
        if name not in predictors:
            raise unknown("predictor" + where, name, predictors)
    if set(setting) != set(versus) or set(setting) & set(at):
        raise InputError("The two settings must name the same predictors, and at= only others.")
    for name, value in [*setting.items(), *versus.items()]:
        if pd.api.types.is_list_like(value) or pd.isna(value):
            raise InputError(f"Give {name} one value in each setting. Lists belong in at=.")
    interacting = set().union(*(term for term in terms if term & set(setting)))
    partners = interacting - {*setting, *at}
    if partners and part != "mean":
        raise InputError(
            f"This ratio depends on {listing(sorted(partners))}, through an interaction. "
            f"Say where to take it, as in at={{{min(partners)!r}: [...]}}."
        )
    held = set(predictors) - {*setting, *at}
    moves = {n: (setting[n], versus[n]) for n in setting if setting[n] != versus[n]}
    unmoved = same_at_both_ends(model.design, moves, held)
    require_free_to_move(model.design, moves, held, "give it a value in both settings", unmoved)
    for other in sorted(held):
        for name in setting:
            if not _is_product(model.design.frame[other], model.design.frame[name]):
                continue
            doubt = f"{other} is zero throughout one level of {name}"
            advice = "If it is a product made by hand, give it a value in both settings."
            if set(at) - interacting and part != "mean":  # the ratio was expected to vary
                raise InputError(f"{doubt}, and at= does not change it. {advice}")
            yield f"{doubt}, and is held fixed here. {advice}"


def _is_product(column: Values, groups: Values) -> bool:
    """Whether a column looks like an interaction made by hand: zero in all of one group."""
    if isinstance(column, Factor) or np.isin(column, (0, 1)).all():
        return False
    if not isinstance(groups, Factor) and not np.isin(groups, (0, 1)).all():
        return False
    codes = as_factor(groups).codes
    # A few zeros in a small group may be chance.
    return bool(((np.bincount(codes, column != 0) == 0) & (np.bincount(codes) >= 4)).any())


def log_ratio(
    model: Result, top: Setting, bottom: Setting, part: str
) -> tuple[np.ndarray, np.ndarray]:
    """The log ratio's gradient in the parameters, as one row, and its estimate."""
    settings = pd.DataFrame([top, bottom])
    if part == "mean":
        logs, gradients = log_averages(Population.fitted(model), settings)
        with np.errstate(invalid="ignore"):
            return gradients[:1] - gradients[1:], logs[:1] - logs[1:]
    # A part's own ratio is the same in every row, so one row will do.
    design, twice = model.design, np.zeros(2, int)
    frame = {name: column[twice] for name, column in design.frame.items()}
    frame |= read_settings(design, settings)
    above, below = design.codings[part].matrix(frame, design.index[twice])
    return model.combinations(part, design.parts[part].to_basis((above - below)[None]))
