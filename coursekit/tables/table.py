"""A finished table: its numbers, its display and its exports."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from coursekit.errors import InputError, listing
from coursekit.tables.formats.latex import as_latex
from coursekit.tables.formats.layout import INDENT, Layout
from coursekit.tables.formats.text import as_csv, as_html, as_markdown, as_text
from coursekit.writing import write_file

__all__ = ["INDENT", "Table", "exported"]

Numbers: TypeAlias = pd.DataFrame | pd.Series


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table for reading. The unrounded numbers are in `data`, a pandas object.

    `table["p_value"]` and `table.p_value` are short for `table.data["p_value"]`.
    For anything else that pandas offers, go through `data`.
    A row of one cell is a heading.

    >>> table = ck.rates(ck.load("horse_kicks"), "deaths")
    >>> table.estimate.tolist()
    [0.7]
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    data: Numbers = field(default_factory=pd.DataFrame)
    text_columns: int = 1

    def __getitem__(self, key: object) -> Numbers:
        return self.data[key]

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.data)

    def __getattr__(self, name: str) -> Numbers:
        if name.startswith("_") or name == "data":
            raise AttributeError(name)
        columns = self.data.keys()  # or a Series' entries
        if name in columns:
            return self.data[name]
        if name.startswith("to_"):
            advice = (
                "Save it with to_csv, to_docx, to_excel, to_html, to_latex or to_markdown. The "
                "unrounded numbers are in `.data`, a pandas object, whose own exports replace a "
                "file without asking."
            )
        elif hasattr(self.data, name):
            advice = f"Its numbers are in `.data`, a pandas object: write `.data.{name}`."
        else:
            advice = f"Its numbers are in `.data`, which has {listing(map(repr, columns))}."
        raise AttributeError(f"This table has no {name!r}. {advice}")

    def __repr__(self) -> str:
        return as_text(self._layout())

    def _repr_html_(self) -> str:
        return as_html(self._layout())

    def to_html(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as HTML, also saved to `path` if one is given.

        >>> "<td" in ck.datasets().to_html()
        True
        """
        return exported('<meta charset="utf-8">\n' + self._repr_html_(), path, overwrite)

    def to_markdown(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as Markdown, also saved to `path` if one is given.

        >>> ck.datasets().to_markdown().splitlines()[2]
        '| Name | Subject | Rows | Columns |'
        """
        return exported(as_markdown(self._layout()), path, overwrite)

    def to_latex(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The table as LaTeX that needs no package, also saved to `path` if one is given.

        >>> "tabular" in ck.datasets().to_latex()
        True
        """
        return exported(as_latex(self._layout()), path, overwrite)

    def to_csv(self, path: str | Path | None = None, *, overwrite: bool = False) -> str:
        """The title, the table as shown and its notes, as CSV; also saved to `path` if given.

        >>> ck.datasets().to_csv().splitlines()[1]
        'Name,Subject,Rows,Columns'
        """
        # Excel reads UTF-8 only after a byte-order mark.
        return exported(as_csv(self._layout()), path, overwrite, encoding="utf-8-sig")

    def to_docx(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Save the title, the table as shown and its notes as a Word document.

        >>> ck.datasets().to_docx("data sets.docx")
        Saved to ...data sets.docx
        """
        from coursekit.tables.formats.word import as_docx  # slow to import

        _require_suffix(path, ".docx")
        _save(as_docx(self._layout()), path, overwrite)

    def to_excel(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Save the title, the table as shown and its notes as an Excel workbook.

        A cell that shows one number holds that number, rounded as shown. All else is text.

        >>> ck.datasets().to_excel("data sets.xlsx")
        Saved to ...data sets.xlsx
        """
        from coursekit.tables.formats.excel import as_xlsx  # slow to import

        _require_suffix(path, ".xlsx")
        _save(as_xlsx(self._layout()), path, overwrite)

    def _layout(self) -> Layout:
        return Layout(self.title, self.header, self.rows, self.notes, self.text_columns)


class _SavedText(str):
    """An export that went to a file, and so need not fill the screen."""

    def __repr__(self) -> str:
        return f"<the {len(self):,} characters that were saved>"

    def _ipython_display_(self) -> None:
        pass


def exported(text: str, path: str | Path | None, overwrite: bool, encoding: str = "utf-8") -> str:
    """What every export returns. Given a path, it saves the text there and says so."""
    if path is None:
        return text
    _save(text.encode(encoding), path, overwrite)
    return _SavedText(text)


def _save(content: bytes, path: str | Path, overwrite: bool) -> None:
    advice = "Choose another name, or pass overwrite=True to replace it."
    print(f"Saved to {write_file(path, content, overwrite=overwrite, advice=advice)}")


def _require_suffix(path: object, suffix: str) -> None:
    """Word and Excel go by a file's name, and refuse one whose contents do not match it."""
    if not isinstance(path, str | Path) or Path(path).suffix.lower() != suffix:
        raise InputError(f'Give the name of a file that ends in {suffix}, such as "table{suffix}".')
