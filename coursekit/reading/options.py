"""What the caller of `read` has settled, checked once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar, cast

from coursekit.errors import InputError, listing, require_choice, unknown

# The values that mean missing: in every column, or by column.
Marker = str | float
Missing = Sequence[Marker] | Mapping[str, Sequence[Marker]] | None
T = TypeVar("T")


def as_list(value: Iterable[T] | None) -> list[T]:
    """A caller may give one value where a list is expected."""
    if value is None:
        return []
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [cast(T, value)]


@dataclass
class Options:
    columns: Sequence[str]
    sheet: str | None
    header: int | None
    rows: tuple[int, int] | None
    names: Sequence[str]
    separator: str | None
    decimal: str | None
    missing: Missing
    text: Sequence[str]
    codes: Sequence[str]
    encoding: str | None

    def __post_init__(self) -> None:
        self.columns, self.names = list(dict.fromkeys(as_list(self.columns))), as_list(self.names)
        self.text, self.codes = as_list(self.text), as_list(self.codes)
        if self.decimal is not None:
            require_choice("decimal mark", self.decimal, ".,")
        if self.separator not in (None, *",;\t|: "):
            raise InputError(f"separator={self.separator!r} is not , ; | : a tab or a space.")
        rows = as_list(self.rows)
        if not all(isinstance(line, int) and line >= 0 for line in (self.header or 0, *rows)):
            raise InputError("header= and rows= take line numbers: header=1, rows=(2, 50).")
        if rows and not (len(rows) == 2 and 0 < rows[0] <= rows[1]):
            raise InputError(f"rows={self.rows!r} must give the first and last line of data.")

    def missing_in(self, name: str) -> list[Marker] | None:
        """The values declared missing in this column; None if the caller has not said."""
        given = self.missing.get(name) if isinstance(self.missing, Mapping) else self.missing
        return None if given is None else as_list(given)

    def choose(self, what: str, titles: list[str]) -> str:
        """The table that sheet= names, or else the only one."""
        if not titles:
            raise InputError(f"The file does not hold a {what} with data in it.")
        if self.sheet is None and len(titles) > 1:
            raise InputError(
                f"The file has data in the {what}s {listing(map(repr, titles))}. "
                f"Choose one, as in sheet={titles[0]!r}."
            )
        require_choice(what, self.sheet or titles[0], titles)
        return self.sheet or titles[0]

    def require_columns(self, present: list[str]) -> None:
        by_column = self.missing if isinstance(self.missing, Mapping) else ()
        for name in [*self.columns, *self.text, *self.codes, *by_column]:
            if name not in present:
                raise unknown("column", name, present)
