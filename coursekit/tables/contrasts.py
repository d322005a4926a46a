"""The table of ratios between two settings of the predictors."""

import numpy as np
import pandas as pd

from coursekit.analysis.contrasts import Setting, ratios
from coursekit.result import Result
from coursekit.tables.cautions import dispersion_notes
from coursekit.tables.labels import Labels, ModelNaming
from coursekit.tables.notes import interval_note
from coursekit.tables.numbers import checked_digits, estimate_cells, p_text, percent
from coursekit.tables.table import Table


def contrast(
    model: Result,
    setting: Setting,
    versus: Setting,
    *,
    at: Setting | None = None,
    part: str = "count",
    ci: str = "wald",
    level: float = 0.95,
    labels: Labels | None = None,
    digits: int | None = None,
) -> Table:
    """The ratio for `setting` against `versus`, with other predictors held fixed.

    `at` gives a value, or a list of values, for each predictor that the ratio depends on.
    `part="zero"` gives the zero part's odds ratio, and `part="dispersion"` the dispersion's ratio.
    `part="mean"` gives the ratio of overall expected counts, each averaged over the fitted rows.
    `labels` and `digits` are as in `model.table`.

    >>> model = ck.fit("attacks ~ year", ck.load("sharks"), exposure="population")
    >>> ck.contrast(model, {"year": 1990}, {"year": 1980}).estimate.round(2).tolist()
    [1.37]
    """
    found = ratios(model, setting, versus, {} if at is None else at, part, ci, level)
    places, numbers = found.places, found.numbers
    naming, digits = ModelNaming([model], labels), checked_digits(digits)
    columns = [naming.levels(name, (place[name] for place in places)) for name in places[0]]
    cells = [
        [
            *where,
            *estimate_cells(row.estimate, row.conf_low, row.conf_high, digits=digits),
            p_text(row.p_value),
        ]
        for row, *where in zip(numbers.itertuples(), *columns, strict=True)
    ]
    measure, meaning = _measure(model, part)
    notes = [*meaning, interval_note(model, ci, found.uncertainty), *found.doubts]
    notes += dispersion_notes(model)
    is_finite = (numbers.estimate > 0) & (numbers.estimate < np.inf)
    if (is_finite & numbers.p_value.isna() & (numbers.std_error != 0)).any():
        notes.append(f"A ratio has no interval where {model.covariance.why_withheld()}.")
    title = _title(setting, versus, naming)
    data = pd.concat([pd.DataFrame(places, index=range(len(places))), numbers], axis=1)
    header = [*map(naming.column, places[0]), measure, f"{percent(level)} CI", "p"]
    return Table(title, header, cells, notes, data, text_columns=len(places[0]))


def _title(setting: Setting, versus: Setting, naming: ModelNaming) -> str:
    words = {name: naming.levels(name, [setting[name], versus[name]]) for name in setting}
    return " against ".join(
        ", ".join(f"{naming.column(name)} = {words[name][place]}" for name in side)
        for place, side in enumerate((setting, versus))
    )


def _measure(model: Result, part: str) -> tuple[str, list[str]]:
    """What the ratio is called, and any note on what it is a ratio of."""
    family = model.distribution
    if part == "mean":
        groups = ", and over groups" if model.design.groups else ""
        return "Ratio of means", [f"Each mean is averaged over the fitted rows{groups}."]
    if part == "zero":
        return "Odds ratio", [f"The odds are those of {family.zero_event}."]
    if part == "dispersion":
        parameter = family.parameters[part]
        return f"Ratio of {parameter.symbol}", [f"In this family, {parameter.meaning}."]
    if family.zero_event:
        return model.measure, [
            'This is the count part\'s ratio. For overall means, use part="mean".'
        ]
    if family.changes_zeros:
        return model.measure, [
            f"This is the ratio of {family.count_part_meaning}. "
            'For the means of counts above zero, use part="mean".'
        ]
    return model.measure, ["This is the ratio in a typical group."] if model.design.groups else []
