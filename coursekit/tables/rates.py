"""A table of rates, with exact limits or directly standardised."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

import numpy as np
import pandas as pd

from coursekit.analysis.rates import Rates, Standard, estimate_rates
from coursekit.design.counts import is_whole
from coursekit.design.design import require_frame
from coursekit.errors import InputError, listing, require_level
from coursekit.tables.labels import Labels, Naming
from coursekit.tables.numbers import MOST_DECIMALS, checked_digits, fixed, percent
from coursekit.tables.table import Table

MOST_SHOWN = 2_000  # groups


@dataclass(frozen=True, eq=False, repr=False)
class RateTable(Table):
    """What `rates` returns. It keeps what a plot needs to know about the numbers."""

    rates: Rates = field(kw_only=True)
    labels: Labels | None = field(kw_only=True)


def rates(
    data: pd.DataFrame,
    events: str,
    *,
    exposure: str | None = None,
    by: str | Sequence[str] | None = None,
    per: float = 1,
    standardize: str | Sequence[str] | None = None,
    standard: Standard | None = None,
    level: float = 0.95,
    digits: int | None = None,
    labels: Labels | None = None,
) -> RateTable:
    """Total events over total exposure in each group of `by`, with exact Poisson limits.

    Without `exposure`, each row counts as one unit. With expected counts as the exposure, the
    rates are standardised mortality or morbidity ratios (SMRs).

    `standardize` names columns, such as age bands. Each group then gets the rate that it would have
    in one standard population: all the data's exposure, or `standard`, a size for each level.

    `.data` has the `by` columns, `events`, `exposure`, `estimate`, `conf_low` and `conf_high`, and
    `crude` if the rates are standardised. `digits` is the number of decimals shown, and
    `labels` gives words for columns and their levels, as in `model.table`.

    >>> doctors = ck.load("doll_hill")
    >>> table = ck.rates(doctors, "deaths", exposure="person_years", by="smoker", per=10_000)
    >>> table.data.round(2)
      smoker  events  exposure  estimate  conf_low  conf_high
    0     no     101   39220.0     25.75     20.98      31.29
    1    yes     630  142247.0     44.29     40.90      47.89
    >>> ck.rates(
    ...     doctors, "deaths", exposure="person_years", by="smoker", per=10_000, standardize="age"
    ... ).estimate.round(2).tolist()
    [30.06, 42.67]
    """
    require_frame(data, "data")
    require_level(level)
    if not isinstance(events, str) or not isinstance(exposure, str | None) or exposure == "":
        raise InputError(
            'Name the columns in quotes, as in ck.rates(data, "deaths", exposure="person_years").'
        )
    if isinstance(per, bool) or not isinstance(per, Real) or not 0 < per < np.inf:
        raise InputError(f"per={per!r} must be one number above zero, such as 1000.")
    digits = checked_digits(digits)
    groups, strata = column_names(by, "by"), column_names(standardize, "standardize")
    if standard is not None and not strata:
        raise InputError(
            'standard= needs the column whose levels it lists, as in standardize="age".'
        )
    found = estimate_rates(data, events, exposure, groups, strata, standard, float(per), level)
    return _table(found, _decimals(found.numbers) if digits is None else digits, labels)


def column_names(given: object, argument: str) -> list[str]:
    if given is None:
        return []
    is_several = isinstance(given, Iterable) and not isinstance(given, str | pd.Series)
    names = list(given) if isinstance(given, Iterable) and is_several else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{argument}= takes a column's name in quotes, or a list of names.")
    return [str(name) for name in names]


def _table(found: Rates, decimals: int, labels: Labels | None) -> RateTable:
    used = [found.events, *filter(None, [found.exposure]), *found.by, *found.standardize]
    naming = Naming(labels, used)
    names = {name: naming.column(name) for name in used}
    shown = found.numbers.head(MOST_SHOWN)
    exposure = shown["exposure"].to_numpy()
    exposure_decimals = 0 if is_whole(exposure) else max(_decimals_for(exposure, 2, 0), 1)
    columns = {
        "events": [fixed(count, 0) for count in shown["events"]],
        "exposure": [fixed(amount, exposure_decimals) for amount in exposure],
        "crude": [fixed(rate, decimals) for rate in shown.get("crude", [])],
        "estimate": [fixed(rate, decimals) or "not estimable" for rate in shown["estimate"]],
        "interval": [
            "" if np.isnan(high) else f"{fixed(low, decimals)} to {fixed(high, decimals)}"
            for low, high in zip(shown["conf_low"], shown["conf_high"], strict=True)
        ],
    }
    headings = {
        "events": names[found.events],
        "exposure": names[found.exposure] if found.exposure else "Rows",
        "crude": "Crude rate",
        "estimate": "Standardised rate",
        "interval": f"{percent(found.level)} CI",
    }
    if not found.standardize:
        del columns["crude"], headings["crude"]
        headings["estimate"] = "SMR" if found.is_against_expected else "Rate"
    groups = [_group_cells(found, place, naming) for place in range(len(found.by))]
    rows = [list(row) for row in zip(*groups, *columns.values(), strict=True)]
    return RateTable(
        _title(found, names),
        [*(names[name] for name in found.by), *headings.values()],
        rows,
        _notes(found, names),
        found.numbers,
        text_columns=len(found.by),
        rates=found,
        labels=labels,
    )


def _title(found: Rates, names: Mapping[str, str]) -> str:
    events, amount = names[found.events], f"{found.per:,.10g}"
    if found.is_against_expected:
        return f"Observed over expected {events}" + ("" if found.per == 1 else f", × {amount}")
    if found.exposure is None:
        unit = "row" if found.per == 1 else f"{amount} rows"
    else:
        unit = f"{'unit of' if found.per == 1 else amount} {names[found.exposure]}"
    title = f"Rates of {events} per {unit}"
    if found.standardize:
        title += f", standardised for {listing(names[name] for name in found.standardize)}"
    return title


def _notes(found: Rates, names: Mapping[str, str]) -> list[str]:
    notes = []
    if found.is_against_expected:
        notes.append(
            "SMR: standardised mortality (or morbidity) ratio. The expected counts are taken as "
            "known."
        )
    method = "Exact Poisson limits."
    if found.standardize:
        standard = "all the groups together" if found.by else "the data themselves"
        notes.append(
            f"The standard population is {'as given' if found.has_own_standard else standard}."
        )
        method = "Fay and Feuer's gamma limits."
    notes.append(
        f"{method} They assume independent events, and are too narrow if events come in clusters, "
        "as when some people have many."
    )
    if (found.numbers["exposure"] == 0).any():
        notes.append(f"A group with no {names[found.exposure or found.events]} has no rate.")
    if len(found.numbers) > MOST_SHOWN:
        notes.append(
            f"These are the first {MOST_SHOWN:,} of {len(found.numbers):,} groups. `.data` has all."
        )
    return notes + found.notes


def _decimals(numbers: pd.DataFrame) -> int:
    """One number of decimals for the whole table, so that its columns line up."""
    sizes = numbers["estimate"].where(numbers["estimate"] > 0, numbers["conf_high"]).to_numpy()
    return _decimals_for(sizes, 3, 2)


def _decimals_for(values: np.ndarray, digits: int, least: int) -> int:
    """Enough for the median to have that many significant digits, and the smallest one fewer."""
    positive = values[values > 0]
    if not positive.size:
        return least
    typical, smallest = np.floor(np.log10([np.median(positive), positive.min()]))
    return int(min(max(least, digits - 1 - typical, digits - 2 - smallest), MOST_DECIMALS))


def _group_cells(found: Rates, place: int, naming: Naming) -> list[str]:
    """The words in one of the `by` columns."""
    name = found.by[place]
    words = naming.levels(name, (group[place] for group in found.groups[:MOST_SHOWN]))
    if found.numbers[name].dtype.kind == "M":  # a date needs no midnight after it
        return [word.removesuffix(" 00:00:00") for word in words]
    return words
