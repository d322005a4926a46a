"""A model's rate ratios, alone or beside those of other models."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pandas as pd

from coursekit.analysis.nesting import require_same_rows
from coursekit.errors import InputError
from coursekit.result import Result
from coursekit.tables import notes
from coursekit.tables.cautions import cautions
from coursekit.tables.groups import groups_note, variation_cells, variation_heading
from coursekit.tables.labels import Labels, ModelNaming
from coursekit.tables.numbers import (
    TidyRow,
    checked_digits,
    estimate_cells,
    fixed,
    p_text,
    percent,
    significant,
)
from coursekit.tables.table import INDENT, Table


class Line(NamedTuple):
    """A row of a table: `label` under the variable `group` (if any), in `section` (if any)."""

    section: str
    group: str
    label: str
    # The variable and level of each piece, which keep two rows apart whatever they are called.
    meaning: tuple[tuple[str, str | int | None], ...] = ()


def model_table(
    model: Result,
    exponentiate: bool,
    ci: str,
    level: float,
    labels: Labels | None,
    digits: int | None,
) -> Table:
    naming, digits = ModelNaming([model], labels, model.design.labels), checked_digits(digits)
    tidy = model.tidy(exponentiate, ci, level)
    cells = {}
    baselines = {(part, r.name) for part, r in model.coefficients if r.is_baseline}
    for line, row in lines(model, tidy, naming, exponentiate):
        if row is None:
            cells[line] = ["1" if exponentiate else "0", "reference", ""]
        else:
            # That a baseline differs from 1 is no finding.
            is_untested = exponentiate and (row.part, row.term) in baselines
            p_value = "" if is_untested else p_text(row.p_value)
            cells[line] = [*_estimate_cells(row, exponentiate, digits), p_value]
    measure = "Ratio" if len(model.design.parts) > 1 else model.measure
    header = ["", measure if exponentiate else "Coefficient", f"{percent(level)} CI", "p"]
    title = f"{model.distribution.title} regression of {naming.name(model.design.response.text)}"
    facts = [notes.rows_note(model.design, naming)]
    if model.design.groups:
        facts.append(groups_note(model, naming))
    facts += [notes.interval_note(model, ci, model.coefficient_uncertainty), notes.fit_note(model)]
    under = [" ".join(facts), *notes.reading_notes(model, naming), *cautions(model)]
    if exposure := model.design.exposure:
        title += f", with exposure {naming.name(exposure)}"
    elif trials := model.design.request.trials:
        title += f", out of {naming.name(trials)}"
    rows = _nest(cells)
    if model.design.groups:
        rows.append([variation_heading(model)])
        variation = variation_cells(model, naming, digits)
        rows += [[label, value, "", ""] for label, value in variation.items()]
    return Table(title, header, rows, under, tidy)


def compare(
    *models: Result,
    names: Sequence[str] | None = None,
    ci: str = "wald",
    level: float = 0.95,
    labels: Labels | None = None,
    digits: int | None = None,
) -> Table:
    """Models of the same rows side by side: ratios with intervals, AIC and dispersion.

    `names` heads the columns. `labels` and `digits` are as in `model.table`.

    >>> sharks = ck.load("sharks")
    >>> poisson = ck.fit("attacks ~ year", sharks, exposure="population")
    >>> negbin = ck.fit("attacks ~ year", sharks, "negbin", exposure="population")
    >>> ck.compare(poisson, negbin).aic.round(1).tolist()
    [288.8, 270.1]
    """
    require_same_rows(models)
    titles, digits = model_names(models, names), checked_digits(digits)
    naming = ModelNaming(models, labels, models[0].design.labels)
    cells: dict[Line, list[str]] = {}
    two_parts = any(len(model.design.parts) > 1 for model in models)
    for column, model in enumerate(models):
        for line, row in lines(model, model.tidy(True, ci, level), naming, True, two_parts):
            text = "reference"
            if row is not None:
                estimate, interval = _estimate_cells(row, True, digits)
                text = f"{estimate} ({interval})" if interval else estimate
            cells.setdefault(line, [""] * len(models))[column] = text

    measures = ["nobs", "parameter_count", "llf", "aic", "bic", "dispersion", "theta", "alpha"]
    data = pd.DataFrame([{m: getattr(model, m) for m in measures} for model in models], titles)
    dispersion_names = set(map(notes.dispersion_name, models))
    dispersion_name = dispersion_names.pop() if len(dispersion_names) == 1 else "Dispersion"
    fit = {
        "Parameters": [str(count) for count in data.parameter_count],
        "Log-likelihood": [fixed(llf, 1) or "none" for llf in data.llf],
        "AIC": [fixed(aic, 1) or "none" for aic in data.aic],
        dispersion_name: [fixed(model.spread.value, 2) for model in models],
    }
    for column, model in enumerate(models):
        if parameter := notes.dispersion_parameter(model):
            symbol = "α (NB1)" if parameter[0] == "α" else parameter[0]
            fit.setdefault(symbol, [""] * len(models))[column] = significant(parameter[1])
    variation = [variation_cells(model, naming, digits) for model in models]
    rows = _nest(cells)
    if with_groups := [model for model in models if model.design.groups]:
        rows.append([variation_heading(with_groups[0])])
        for label in dict.fromkeys(label for own in variation for label in own):
            rows.append([label, *(own.get(label, "") for own in variation)])
    rows += [["Fit"], *([name, *row] for name, row in fit.items() if any(row))]
    method = "profile-likelihood" if ci == "profile" else "Wald"
    rows_used = notes.rows_note(models[0].design, naming)
    under = [f"{rows_used} {percent(level)} {method} intervals in brackets."]
    under += _shared_notes(models, titles, naming)
    measures_shown = {model.measure for model in models}
    measure = "Ratio" if two_parts or len(measures_shown) > 1 else models[0].measure
    title = f"{measure}s for {naming.name(models[0].design.response.text)}"
    return Table(title, ["", *titles], rows, under, data)


def model_names(models: Sequence[Result], names: Sequence[str] | None) -> list[str]:
    if names is not None:
        if isinstance(names, str) or len(set(names)) != len(names) or len(names) != len(models):
            raise InputError(f"names= needs a list of {len(models)} different names, one a model.")
        return [str(name) for name in names]
    some_have_groups = len({bool(model.design.groups) for model in models}) > 1
    titles = [_short_title(model, some_have_groups) for model in models]
    if len(set(titles)) == len(titles):
        return titles
    return [f"({number}) {title}" for number, title in enumerate(titles, 1)]


def _short_title(model: Result, mention_groups: bool) -> str:
    if model.design.groups and mention_groups:
        return f"{model.distribution.title}, random effects"
    if model.se == "model":
        return model.distribution.title
    return f"{model.distribution.title}, {'Newey–West' if model.se == 'hac' else model.se}"


def lines(
    model: Result,
    tidy: pd.DataFrame,
    naming: ModelNaming,
    exponentiate: bool,
    sections: bool = False,
) -> Iterator[tuple[Line, TidyRow | None]]:
    """Each coefficient's line with its row of `tidy`; reference levels come with None."""
    titles, baselines = _section_titles(model, exponentiate), _baselines(model)
    if len(model.design.parts) == 1 and not sections:
        titles["count"] = ""
    for (part, regressor), row in zip(model.coefficients, tidy.itertuples(), strict=True):
        section, pieces = titles[part], regressor.pieces
        meaning = tuple((p.subject, p.position if p.level is None else p.level) for p in pieces)
        if not pieces:
            label = f"Intercept (baseline {baselines[part]})" if exponentiate else "Intercept"
            yield Line(section, "", label), row
        elif len(pieces) == 1 and pieces[0].level is not None:
            variable, reference = pieces[0].variable, pieces[0].reference
            group = naming.variable(variable)
            if reference is not None:
                label = naming.level(variable, reference)
                yield Line(section, group, label, ((variable.subject, reference),)), None
            elif exponentiate:
                group += f" (baseline {baselines[part]} of each level)"
            yield Line(section, group, naming.level(variable, pieces[0].level), meaning), row
        else:
            yield Line(section, "", " × ".join(map(naming.piece, pieces)), meaning), row


def _section_titles(model: Result, exponentiate: bool) -> dict[str, str]:
    family = model.distribution
    ratios, logs = (
        ("odds ratios", "log odds")
        if model.measure == "Odds ratio"
        else ("rate ratios", "log rates")
    )
    odds = "odds ratios for" if exponentiate else "log odds of"
    titles = {
        "count": f"Count part: {ratios if exponentiate else logs}",
        "zero": f"Zero part: {odds} {family.zero_event}",
    }
    if dispersion := family.kernel.dispersion:
        scale = "ratios of" if exponentiate else "log"
        titles["dispersion"] = (
            f"Dispersion part: {scale} {dispersion.symbol} ({dispersion.meaning})"
        )
    return titles


def _baselines(model: Result) -> dict[str, str]:
    """What each part's intercept is, once exponentiated."""
    of_count = "rate" if model.design.exposure else "mean"
    baselines = {
        name: parameter.symbol for name, parameter in model.distribution.parameters.items()
    }
    baselines["count"] = {"Risk ratio": "risk", "Odds ratio": "odds"}.get(model.measure, of_count)
    return baselines | {"zero": "odds"}


def _estimate_cells(row: TidyRow, exponentiate: bool, digits: int | None) -> list[str]:
    if exponentiate and np.isfinite(row.std_error) and row.estimate in (0, np.inf):
        return ["out of range", ""]
    return estimate_cells(row.estimate, row.conf_low, row.conf_high, exponentiate, digits)


def _nest(cells: Mapping[Line, list[str]]) -> list[list[str]]:
    """Gather lines under their sections and variables, in order of first appearance."""

    def block(line: Line) -> tuple[str, str, str]:
        return line.section, line.group, "" if line.group else line.label

    blocks = list(dict.fromkeys(map(block, cells)))
    blocks.sort(key=lambda found: not found[2].startswith("Intercept"))
    ordered = sorted(cells, key=lambda line: (line.section, blocks.index(block(line))))
    rows = []
    for section, in_section in groupby(ordered, lambda line: line.section):
        if section:
            rows.append([section])
        for group, in_group in groupby(in_section, lambda line: line.group):
            members, indent = list(in_group), INDENT if group else ""
            if group:
                rows.append([group, *[""] * len(cells[members[0]])])
            rows += [[indent + line.label, *cells[line]] for line in members]
    return rows


def _shared_notes(models: Sequence[Result], titles: list[str], naming: ModelNaming) -> list[str]:
    """Each note once, with the names of its models unless it holds for all."""
    owners: dict[str, list[str]] = {}
    for model, title in zip(models, titles, strict=True):
        own = []
        if exposure := model.design.exposure:
            own.append(f"Exposure: {naming.name(exposure)}.")
        if model.design.groups:
            own.append(groups_note(model, naming))
        if not model.covariance.trusts_likelihood:
            own.append(f"Uses {model.covariance.description}.")
        for note in [*own, *notes.reading_notes(model, naming), *cautions(model)]:
            owners.setdefault(note, []).append(title)
    return [note if who == titles else f"[{'; '.join(who)}] {note}" for note, who in owners.items()]
