"""The one-line table of a hypothesis test."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from coursekit.tables.numbers import fixed, p_text
from coursekit.tables.table import Table


def hypothesis_table(
    title: str,
    symbol: str,
    test: Mapping[str, Any],
    notes: Sequence[str],
    leading: Mapping[str, str] | None = None,
) -> Table:
    cells = {**(leading or {}), symbol: fixed(test["statistic"], 2)}
    if "df" in test:
        cells["df"] = f"{test['df']:,}"
    cells["p"] = p_text(test["p_value"])
    data = pd.Series(test, dtype=object)
    return Table(title, list(cells), [list(cells.values())], notes, data, text_columns=0)
