"""`margins` and `slopes`: a model on the scale of its counts."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from coursekit.analysis import margins as averages
from coursekit.analysis.grids import Value
from coursekit.analysis.margins import Margins, Question
from coursekit.errors import plural
from coursekit.result import Result
from coursekit.tables.cautions import dispersion_notes
from coursekit.tables.labels import Labels, ModelNaming
from coursekit.tables.notes import interval_note
from coursekit.tables.numbers import amount_cells, checked_digits, estimate_cells, p_text, percent
from coursekit.tables.table import Table


def margins(
    model: Result,
    variable: str,
    *,
    values: Value | Iterable[Value] | None = None,
    by: str | Sequence[str] | None = None,
    data: pd.DataFrame | None = None,
    per: float | None = None,
    compare: str | None = None,
    pairs: bool = False,
    groups: str | None = None,
    level: float = 0.95,
    labels: Labels | None = None,
    digits: int | None = None,
) -> Table:
    """The average prediction, with every row set to each value of `variable` in turn.

    Args:
        model: A model from `ck.fit`, of any family and with any kind of standard error.
        variable: The predictor to set.
        values: The values to set it to. By default each category or, for a measurement, its
            10th, 50th and 90th percentiles.
        by: Other predictors. The averages are then within each of their categories.
        data: Other rows to average over than the fitted ones.
        per: Gives total events over total exposure (or trials), per this many units.
        compare: "difference" or "ratio" sets each value against the first.
        pairs: Compares all pairs instead, with Bonferroni's adjustment for their number.
        groups: With random effects, "average" over the groups (the default), or "typical".
        level: The confidence level.
        labels: Words for variables and their levels, as in `model.table`.
        digits: The number of decimals in the estimates and their intervals.

    The table's `.data` has `estimate`, `std_error`, `conf_low` and `conf_high`, all on the scale
    of the estimate, and `p_value` for a comparison.

    >>> model = ck.fit("deaths ~ smoker * age", ck.load("doll_hill"), exposure="person_years")
    >>> ck.margins(model, "smoker", per=10_000).estimate.round(2).tolist()
    [30.06, 42.67]
    >>> ck.margins(model, "smoker", per=10_000, compare="difference").estimate.round(2).tolist()
    [12.61]
    """
    question = Question.of(model, variable, by, data, per, level, groups)
    naming, digits = ModelNaming([model], labels), checked_digits(digits)
    return _table(
        averages.margins(question, values, compare, pairs), data is not None, naming, digits
    )


def slopes(
    model: Result,
    variable: str,
    *,
    by: str | Sequence[str] | None = None,
    data: pd.DataFrame | None = None,
    per: float | None = None,
    groups: str | None = None,
    level: float = 0.95,
    labels: Labels | None = None,
    digits: int | None = None,
) -> Table:
    """The average marginal effect: how fast the expected count rises with `variable`.

    Each row's slope is taken at its own values, and the slopes are averaged. A category gets its
    differences from the reference level. The other arguments are those of `ck.margins`.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> slope = ck.slopes(model, "year").estimate.item()
    >>> bool(np.isclose(slope, model.params["year"] * model.fittedvalues.mean()))
    True
    """
    question = Question.of(model, variable, by, data, per, level, groups)
    naming, digits = ModelNaming([model], labels), checked_digits(digits)
    return _table(averages.slopes(question), data is not None, naming, digits)


def _table(found: Margins, has_other_rows: bool, naming: ModelNaming, digits: int | None) -> Table:
    question, numbers = found.question, found.numbers
    subject, variable = _subject(question, naming), naming.column(question.variable)
    title, heading = {
        "mean": (f"{subject}, by {variable}", "Average"),
        "difference": (f"{subject}: differences by {variable}", "Difference"),
        "ratio": (f"{subject}: ratios by {variable}", "Ratio"),
        "slope": (f"{subject}: slope for {variable}", "Slope"),
    }[found.kind]
    cells = estimate_cells if found.kind == "ratio" else amount_cells
    rows = []
    headings, columns = _line_columns(found, naming)
    for row, *line in zip(numbers.itertuples(), *columns, strict=True):
        rows.append([*line, *cells(row.estimate, row.conf_low, row.conf_high, digits=digits)])
        if "p_value" in numbers:
            rows[-1].append(p_text(row.p_value))
    header = [*headings, heading, f"{percent(question.level)} CI"]
    if "p_value" in numbers:
        header.append("p")
    data = pd.concat([found.lines, numbers], axis=1)
    notes = list(_notes(found, has_other_rows, variable))
    return Table(title, header, rows, notes, data, text_columns=found.lines.shape[1])


def _line_columns(found: Margins, naming: ModelNaming) -> tuple[list[str], list[list[str]]]:
    """The headings and the cells of the columns that say what each line is about."""
    question, values = found.question, found.lines.to_numpy(object).T
    headings = [naming.column(name) for name in question.by]
    columns = [naming.levels(name, values[place]) for place, name in enumerate(question.by)]
    # The variable's values, and those that they are set against, share their words.
    own = values[len(question.by) :]
    words, count = naming.levels(question.variable, own.ravel()), len(found.lines)
    columns += [words[start : start + count] for start in range(0, len(words), count)]
    headings += [naming.column(question.variable), "versus"][: len(own)]
    return headings, columns


def _subject(question: Question, naming: ModelNaming) -> str:
    design = question.model.design
    outcome = naming.name(design.response.text)
    if question.log_per is not None:
        amount = f"{np.exp(question.log_per):,.10g}"
        unit = f" {naming.name(design.denominator)}" if design.denominator else ""
        return f"Predicted {outcome} per {amount}{unit}"
    return f"Predicted risk of {outcome}" if design.is_yes_or_no else f"Average predicted {outcome}"


def _notes(found: Margins, has_other_rows: bool, variable: str) -> Iterator[str]:
    question, numbers = found.question, found.numbers
    model, population = question.model, question.population
    rows = f"{len(population.index):,} {'given' if has_other_rows else 'fitted'} rows"
    if len(population.index) == 1:
        rows = "one given row"
    if np.ptp(population.weights):
        rows += ", with their weights"
    if question.by:
        rows += ", within each subgroup"
    if found.kind == "slope":
        yield f"Each row's own change per unit of {variable}, averaged over the {rows}."
    else:
        yield (
            f"Each value of {variable} is given to every row in turn, and the predictions are "
            f"averaged over the {rows}."
        )
    if model.design.exposure and question.log_per is None:
        yield "Each row keeps its own exposure. For rates, add per=."
    elif model.design.denominator and question.log_per is not None:
        size = "exposure" if model.design.exposure else "trials"
        yield f"The average is weighted by each row's {size}."
    if model.design.groups:
        if population.groups == "typical":
            yield "The predictions are for a typical group, whose own effects are zero."
        else:
            yield "The predictions are also averaged over the effects that groups may have."
    yield interval_note(model, "wald", found.uncertainty, has_tests=found.kind != "mean")
    if found.comparisons > 1:
        yield (
            f"Intervals and p-values are adjusted for {plural(found.comparisons, 'comparison')}, "
            "by Bonferroni's rule."
        )
    if numbers.estimate.isna().any():
        yield (
            "A line is not estimable where it needs a combination of the predictors that the data "
            "say nothing about."
        )
    if (numbers.estimate.notna() & numbers.conf_low.isna()).any():
        yield (
            "A line has no interval where it needs a coefficient that has no finite estimate, or "
            f"where {model.covariance.why_withheld()}."
        )
    yield from model.covariance.cautions()
    yield from dispersion_notes(model)
