"""Average predictions with everyone set to each value of a predictor, and average slopes.

The errors are by the delta method, and take the rows that are averaged over as given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.analysis import grids
from coursekit.analysis.averages import Population, log_average_denominators, log_averages
from coursekit.analysis.dependence import require_free_to_move
from coursekit.analysis.grids import Value
from coursekit.analysis.nesting import require_models
from coursekit.analysis.prediction import limits_under, log_unit
from coursekit.analysis.rows import group_choice
from coursekit.design.columns import Factor, combined_codes, level_label, matching_headings
from coursekit.design.design import Design, require_frame
from coursekit.design.ordering import shown_levels
from coursekit.design.weights import new_weights
from coursekit.errors import InputError, require_choice, require_level, unknown
from coursekit.inference.covariance import Uncertainty
from coursekit.result import Result
from coursekit.working import working

MOST_LINES = 2_000
MOST_SUBGROUPS = 100
_STEP = 1e-4  # of a predictor's standard deviation


@dataclass(frozen=True)
class Question:
    """What is asked of `margins` or `slopes`, checked."""

    model: Result
    variable: str
    by: tuple[str, ...]
    population: Population
    log_per: float | None
    level: float

    @classmethod
    def of(
        cls,
        model: Result,
        variable: str,
        by: str | Sequence[str] | None,
        data: pd.DataFrame | None,
        per: float | None,
        level: float,
        groups: str | None,
    ) -> "Question":
        require_models(model)
        require_level(level)
        design = model.design
        variable = _predictor(design, variable, "")
        listed = [] if by is None else grids.listed(by)
        advice = "To average over other rows, pass them as data=."
        subgroups = tuple(_predictor(design, n, advice) for n in listed)
        if variable in subgroups or len(set(subgroups)) < len(subgroups):
            raise InputError(f"by= names other predictors than {variable}, each of them once.")
        if groups == "own":
            raise InputError(
                'An average over rows is for groups="average" or "typical". For each group by '
                "itself, use model.predict or model.group_effects."
            )
        population = Population.fitted(model, group_choice(model, groups, "average") or "average")
        if data is not None:
            population = _other_rows(population, data, variable)
        held = set(design.needed_columns(with_denominator=False)) - {variable}
        require_free_to_move(design, [variable], held, "use ck.contrast, and set both")
        log_per = None if per is None else log_unit(model, per)
        return cls(model, variable, subgroups, population, log_per, level)

    def subgroups(self) -> Iterator[tuple[dict[str, Value], Population]]:
        """Each combination of the `by` columns that occurs, with its rows."""
        population = self.population
        if not self.by:
            yield {}, population
            return
        columns = [population.frame[name] for name in self.by]
        in_order = [
            c.with_levels(shown_levels(c)).codes if isinstance(c, Factor) else c for c in columns
        ]
        codes = combined_codes(in_order, in_order=True)
        if codes.max() >= MOST_SUBGROUPS:
            raise InputError(
                f"by= makes {codes.max() + 1:,} subgroups, and the limit is {MOST_SUBGROUPS}. To "
                "look at chosen values of a number, pass data=your_rows.assign(age=70)."
            )
        for code in range(codes.max() + 1):
            rows = np.flatnonzero(codes == code)
            values = [
                c.levels[c.codes[rows[0]]] if isinstance(c, Factor) else c[rows[0]].item()
                for c in columns
            ]
            yield dict(zip(self.by, values, strict=True)), population.only(rows)


class Margins(NamedTuple):
    """`lines` says what each row of `numbers` is about."""

    question: Question
    kind: str  # "mean", "difference", "ratio" or "slope"
    lines: pd.DataFrame
    numbers: pd.DataFrame
    uncertainty: Uncertainty
    comparisons: int = 1  # how many each interval and p-value is adjusted for


@working("Averaging predictions")
def margins(question: Question, values: object, compare: str | None, pairs: bool) -> Margins:
    model, variable = question.model, question.variable
    if compare is not None:
        require_choice("way to compare", compare, ["difference", "ratio"])
    elif pairs:
        raise InputError('pairs=True needs compare="difference" or compare="ratio".')
    chosen = _values(model.design, variable, values)
    couples = [(later, 0) for later in range(1, len(chosen))]
    if pairs:
        couples = [(later, earlier) for earlier, later in combinations(range(len(chosen)), 2)]
    if compare and not couples:
        raise InputError(f"A comparison needs two values of {variable}, and there is one.")
    subgroups = list(question.subgroups())
    if len(subgroups) * max(len(couples), len(chosen)) > MOST_LINES:
        raise InputError(f"That makes over {MOST_LINES:,} lines. Choose fewer, with values=.")

    settings, found = pd.DataFrame({variable: chosen}), []
    for _, population in subgroups:
        logs, gradients = log_averages(population, settings, exact=True)
        sizes = log_average_denominators(population, settings)
        shift = 0.0 if question.log_per is None else question.log_per - sizes
        ceilings = sizes if model.design.known else np.full(len(chosen), np.inf)
        found.append((logs + shift, gradients, ceilings + shift))
    logs, gradients, ceilings = (np.concatenate(column) for column in zip(*found, strict=True))
    if compare is None:
        lines = pd.DataFrame([{**where, variable: v} for where, _ in subgroups for v in chosen])
        return _means(question, lines, logs, gradients, ceilings)

    records = [
        [*where.values(), chosen[a], chosen[b]] for where, _ in subgroups for a, b in couples
    ]
    lines = pd.DataFrame(records, columns=[*question.by, variable, "versus"])
    starts = len(chosen) * np.arange(len(subgroups))
    first, second = (starts[:, None, None] + np.array(couples)).reshape(-1, 2).T
    with np.errstate(invalid="ignore", over="ignore"):
        if compare == "difference":
            logs, gradients = np.exp(logs), np.exp(logs)[:, None] * gradients
        estimates, rows = logs[first] - logs[second], gradients[first] - gradients[second]
    return _tested(question, compare, lines, rows, estimates, len(couples) if pairs else 1)


@working("Averaging slopes")
def slopes(question: Question) -> Margins:
    """For a category, the differences from its reference level."""
    design, variable = question.model.design, question.variable
    if grids.is_category(design, variable):
        return margins(question, None, "difference", pairs=False)
    if variable not in question.population.frame:
        raise InputError(
            f"data= needs {variable}, since each row's slope is taken at its own value."
        )
    _require_smooth(question)
    subgroups = list(question.subgroups())
    found = np.array([_average_slope(question, population) for _, population in subgroups])
    lines = pd.DataFrame([where for where, _ in subgroups], index=range(len(subgroups)))
    return _tested(question, "slope", lines, found[:, 1:], found[:, 0])


def _means(
    question: Question,
    lines: pd.DataFrame,
    logs: np.ndarray,
    gradients: np.ndarray,
    ceilings: np.ndarray,
) -> Margins:
    uncertainty = question.model.uncertainty(gradients, logs)
    with np.errstate(over="ignore", invalid="ignore"):
        low, high = np.exp(limits_under(logs, uncertainty.margin(question.level), ceilings))
        means = np.exp(logs)
        numbers = {"estimate": means, "std_error": means * uncertainty.std_error}
    numbers |= {"conf_low": low, "conf_high": high}
    return Margins(question, "mean", lines, pd.DataFrame(numbers), uncertainty)


def _tested(
    question: Question,
    kind: str,
    lines: pd.DataFrame,
    rows: np.ndarray,
    estimates: np.ndarray,
    comparisons: int = 1,
) -> Margins:
    """Ratios come as logs. Bonferroni's rule allows for the number of comparisons."""
    model, level = question.model, 1 - (1 - question.level) / comparisons
    uncertainty = model.uncertainty(rows, estimates)
    numbers = model.infer(rows, estimates, kind == "ratio", "wald", level, uncertainty)
    numbers["p_value"] = np.minimum(numbers["p_value"] * comparisons, 1)
    if kind == "ratio":
        numbers["std_error"] = numbers["estimate"] * numbers["std_error"]
    order = ["estimate", "std_error", "conf_low", "conf_high", "p_value"]
    return Margins(question, kind, lines, pd.DataFrame(numbers)[order], uncertainty, comparisons)


def _average_slope(question: Question, population: Population, step: float = _STEP) -> np.ndarray:
    """The slope and then its gradient, by central differences."""
    x = np.asarray(population.frame[question.variable])
    spread = np.asarray(question.model.design.frame[question.variable]).std() or 1.0
    # A shorter step near zero keeps a logarithm or a root defined.
    steps = step * np.where(x == 0, spread, np.clip(np.abs(x), 1e-6 * spread, spread))
    shares = population.weights / population.weights.sum() / (2 * steps)
    total = np.zeros(1 + question.model.solution.likelihood.size)
    for side in (1, -1):
        logs, gradients, _ = population.rows({question.variable: x + side * steps}).log_means()
        gradients[logs < -100] = 0
        weighted = side * shares * np.exp(logs)
        total += np.append(weighted.sum(), weighted @ gradients)
    if question.log_per is None:
        return total
    if question.variable in question.model.design.denominator_columns:
        raise InputError(f"{question.variable} is what per= divides by. Leave out one of the two.")
    size = log_average_denominators(population, pd.DataFrame(index=[0]))[0]
    return total * np.exp(question.log_per - size)


def _require_smooth(question: Question) -> None:
    """Refuse a predictor that the model uses in steps, which have no slope."""
    design, name, population = question.model.design, question.variable, question.population
    refusal = InputError(
        f"The model uses {name} in steps, so it has no slope. Compare chosen values instead: "
        f'ck.margins(model, {name!r}, values=[...], compare="difference").'
    )
    codings = [*design.codings.values(), *(grouping.coding for grouping in design.groups)]
    if name == design.request.trials or any(name in v.columns for c in codings for v in c.levels):
        raise refusal
    if any(name in v.columns and v.text != name for c in codings for v in c.side.variables):
        examples = np.unique(np.asarray(population.frame[name]), return_index=True)[1]
        sample = population.only(examples[:: len(examples) // 2_000 + 1])
        wide, narrow = (_average_slope(question, sample, step)[1:] for step in (_STEP, _STEP / 4))
        if np.linalg.norm(wide - narrow) > 0.01 * np.linalg.norm(wide) or not wide.any():
            raise refusal


def _predictor(design: Design, name: object, advice: str) -> str:
    """The model's own spelling of one of its predictors."""
    if not isinstance(name, str):
        raise InputError(f"Name a predictor in quotes, not with a {type(name).__name__}.")
    columns = design.needed_columns(with_denominator=True)
    if not columns:
        raise InputError(f"The model has no predictors. Add {name} to its formula.")
    if found := matching_headings(columns, name):
        return found[0]
    if any(name in grouping.keys for grouping in design.groups):
        advice = "It names the groups: for those, use model.group_effects()."
    raise unknown("predictor", name, columns, advice)


def _values(design: Design, variable: str, given: object) -> list[Value]:
    """The values to set, with the one that the others are compared with first."""
    if given is not None:
        return grids.given_values(design, variable, given, "values=")
    values = grids.few_values(design, variable)
    # The formula may have chosen another reference level, as relevel() does.
    levels = design.codings["count"].levels
    references = [levels[used][0] for used in levels if used.subject == variable]
    return sorted(values, key=lambda value: level_label(value) not in references[:1])


def _other_rows(fitted: Population, data: pd.DataFrame, variable: str) -> Population:
    """The user's rows, which need not have the variable that will be set."""
    require_frame(data, "data")
    design = fitted.model.design
    names = design.needed_columns(with_denominator=True)
    lacks_variable = not matching_headings(list(data), variable)
    weights = new_weights(data, design.request.weights, design.is_survey)
    wanted = [name for name in names if not (name == variable and lacks_variable)]
    frame, complete = design.read_new(data, wanted, weights > 0)
    if not complete.any():
        raise InputError("data= has no complete rows to average over.")
    return replace(fitted, frame=frame, index=data.index[complete], weights=weights[complete])
