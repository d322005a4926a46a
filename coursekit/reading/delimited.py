"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from coursekit.errors import InputError, plural
from coursekit.reading import layout
from coursekit.reading.cells import IDENTIFIER, MARKERS, NUMBER, Clues
from coursekit.reading.options import Options

_PLAIN = {mark: re.compile(rf"-?[0-9]+([{mark}][0-9]+)?([eE][-+]?[0-9]+)?") for mark in ".,"}


def read_delimited(path: Path, options: Options) -> pd.DataFrame:
    content = _decode(path, options.encoding).replace("\0", "").encode()
    length = layout.HEAD + (options.header or 0)
    separator = options.separator or _find_separator(content, length)
    head = list(islice(_records(io.BytesIO(content), separator), length))
    if head and "".join(head[0]).rstrip(separator) == "sep=":  # a hint that is meant for Excel
        head[0] = []
    head = head[: options.rows[1]] if options.rows else head
    widths = Counter(len(row) for row in head if len(row) > 1)
    usual = max(widths, key=widths.__getitem__, default=1)
    header = layout.find_header([row[:usual] for row in head], options)
    names = layout.name_columns(head, header, options)
    first, last = layout.data_lines(header, options)
    headed = len(head[header - 1]) if header and not options.names else len(names)

    def refuse_long_lines(records: Iterable[list[str]]) -> None:
        for line, record in enumerate(records, first):
            if any(record[headed:]) or (len(record) > max(headed, usual) and any(record)):
                advice = f"Put quotes round any value with {separator!r} in it, or check header=."
                raise _ragged(line, record, headed, advice)

    sample = head[first - 1 :]
    refuse_long_lines(sample)
    plain, decimal = _plain_columns(content, sample, names, separator, options)
    body = _from(content, separator, first)
    try:
        grid = _parse(body, len(names), separator, plain, decimal, last and last - first + 1)
    except pd.errors.ParserError:
        refuse_long_lines(_records(io.BytesIO(body), separator))
        raise
    grid.index += first
    among_numbers = {cell for row in sample for i, cell in enumerate(row) if i in plain}
    clues = Clues(separator == ",", decimal, frozenset(MARKERS & among_numbers))
    data = layout.extract(grid, names, options, clues)
    _refuse_short_lines(body, separator, grid, data.index, names)
    return data


def _parse(
    body: bytes, width: int, separator: str, plain: set[int], decimal: str | None, rows: int | None
) -> pd.DataFrame:
    """One row for each line, with the plain columns as numbers and the others as written."""
    # A full first line fixes the number of fields, whatever follows it.
    grid = pd.read_csv(
        io.BytesIO(separator.join("0" * width).encode() + b"\n" + body),
        sep=separator,
        decimal=decimal or ".",
        header=0,
        names=range(width),
        nrows=rows,
        dtype={i: object for i in range(width) if i not in plain},
        na_values={i: MARKERS if i in plain else [""] for i in range(width)},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=separator == " " or b' "' in body,  # slow, and `tidy` does the rest
        low_memory=False,
    )
    return grid.astype({i: object for i in plain if grid[i].dtype.kind not in "if"})


def _decode(path: Path, encoding: str | None) -> str:
    try:
        return path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try encoding='cp1252'.") from None
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its "
            "encoding: encoding='cp1252' for a western European Windows file, or "
            "encoding='utf-16' for Excel's Unicode Text."
        ) from error


def _records(stream: io.BytesIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True)


def _from(content: bytes, separator: str, line: int) -> bytes:
    """The file from that line on. A break inside quotes does not start a line."""
    stream = io.BytesIO(content)
    for _ in islice(_records(stream, separator), line - 1):
        pass
    return stream.read()


def _find_separator(content: bytes, length: int) -> str:
    """The one that splits most lines alike. A comma loses a tie, as it may be a decimal mark."""

    def agreement(separator: str) -> int:
        widths = Counter(map(len, islice(_records(io.BytesIO(content), separator), length)))
        lines = max((n for width, n in widths.items() if width > 1), default=0)
        return lines if 4 * lines > widths[1] else 0

    best = max("\t;|,", key=agreement)
    return best if agreement(best) else ","


def _plain_columns(
    content: bytes, sample: list[list[str]], names: list[str], separator: str, options: Options
) -> tuple[set[int], str | None]:
    """Columns that pandas can parse without hiding an ambiguity, and their decimal mark."""
    columns = {}
    for i, name in enumerate(names):
        cells = [row[i] for row in sample if i < len(row) and row[i] not in MARKERS]
        if cells and name not in options.text and not any(map(IDENTIFIER.fullmatch, cells)):
            columns[i] = cells

    def written(pattern: re.Pattern[str]) -> set[int]:
        return {i for i, cells in columns.items() if all(map(pattern.fullmatch, cells))}

    proof = {mark: written(_PLAIN[mark]) - written(NUMBER[other]) for mark, other in (".,", ",.")}
    decimal = options.decimal or next((mark for mark in proof if proof[mark]), None)
    if decimal == separator or (decimal is None and separator != ","):
        return set(), decimal
    mark = decimal or "."
    # Until the mark is proved, 1.000 may be a thousand.
    plain = written(_PLAIN[mark] if decimal else re.compile("-?[0-9]+"))
    if plain > proof[mark] and _has_leading_zero(content):
        return proof[mark], decimal
    return plain, decimal


def _has_leading_zero(content: bytes) -> bool:
    raw = np.frombuffer(content, dtype=np.uint8)
    # The line break, space, quote and comma all come before "-" in ASCII.
    after = raw[2:][(raw[1:-1] == ord("0")) & (raw[:-2] <= ord(","))]
    return bool(((after >= ord("0")) & (after <= ord("9"))).any())


def _refuse_short_lines(
    body: bytes, separator: str, grid: pd.DataFrame, lines: pd.Index, names: list[str]
) -> None:
    """pandas pads a short line with missing values, wherever the gap really is."""
    width = max((i + 1 for i, name in enumerate(names) if name), default=1)
    suspects = set(lines.intersection(grid.index[grid[width - 1].isna()]))
    if not suspects:
        return
    if b'"' not in body and body.count(separator.encode()) == (len(names) - 1) * len(grid):
        return
    for line, record in enumerate(_records(io.BytesIO(body), separator), grid.index[0]):
        if len(record) < width and line in suspects:
            advice = f"Add a {separator!r} for each empty cell."
            if line == lines[-1] != lines[0]:
                advice += f" If it is a note, add rows=({lines[0]}, {lines[-2]})."
            raise _ragged(line, record, width, advice)


def _ragged(line: int, record: list[str], width: int, advice: str) -> InputError:
    return InputError(
        f"Line {line}, with {record[0]!r}, has {plural(len(record), 'value')} for "
        f"{plural(width, 'heading')}. {advice}"
    )
