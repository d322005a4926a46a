"""What a table shows, apart from its numbers and from any one format."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

INDENT = "\u2003"  # starts the first cell of a row that belongs under the row above


@dataclass(frozen=True)
class Layout:
    """A row of one cell is a heading. The first `text_columns` columns are set to the left."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]
    text_columns: int

    def padded(self, row: Sequence[str]) -> list[str]:
        """A cell for every column, each on one line."""
        cells = [re.sub(r"[\r\n\t]+", " ", cell) for cell in row]
        return cells + [""] * (len(self.header) - len(row))

    def grid(self) -> list[list[str]]:
        return [self.padded(row) for row in [self.header, *self.rows]]

    def sides(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.header))]

    def is_heading(self, row: Sequence[str]) -> bool:
        return len(row) == 1 < len(self.header)

    def widths(self) -> list[int]:
        """The characters in each column's longest cell. A heading may run across the columns."""
        rows = [self.padded(row) for row in [self.header, *self.rows] if not self.is_heading(row)]
        return [max(map(len, column)) for column in zip(*rows, strict=True)]
