"""What the caller of `read` has settled, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from coursekit.errors import InputError, require_choice, require_count, unknown


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]


@dataclass(frozen=True)
class Options:
    columns: list[str]
    sheet: str | None
    header: int | None
    rows: tuple[int, int] | None
    names: list[str]
    separator: str | None
    decimal: str | None
    missing: Any
    text: list[str]
    codes: list[str]
    encoding: str | None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, ".,")
        if self.separator not in (None, *",;\t|: "):
            raise InputError(
                f"separator={self.separator!r} is not one of , ; | : a tab or a space."
            )
        if not all(isinstance(n, int) for n in (self.header or 0, *as_list(self.rows))):
            raise InputError("header= and rows= take line numbers: header=1, rows=(2, 50).")
        require_count(self.header or 0, "header")
        rows = as_list(self.rows)
        if rows and not (len(rows) == 2 and (self.header or 0) < rows[0] <= rows[1]):
            raise InputError(
                f"rows={self.rows!r} must give the first and last line of data, below the headings."
            )

    def missing_in(self, name: str) -> list[Any] | None:
        """The values declared missing in this column; None if the caller has not said."""
        given = self.missing.get(name) if isinstance(self.missing, Mapping) else self.missing
        return None if given is None else as_list(given)

    def require_columns(self, present: list[str]) -> None:
        by_column = self.missing if isinstance(self.missing, Mapping) else ()
        for name in [*self.columns, *self.text, *self.codes, *by_column]:
            if name not in present:
                raise unknown("column", name, present)
