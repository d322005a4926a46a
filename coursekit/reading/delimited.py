"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from coursekit.errors import InputError, plural
from coursekit.reading import layout
from coursekit.reading.cells import ALWAYS_MISSING, IDENTIFIER, MARKERS, NUMBER
from coursekit.reading.options import Options

_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def read_delimited(path: Path, options: Options) -> pd.DataFrame:
    content = _decode(path, options.encoding).replace("\0", "").encode()
    length = layout.HEAD + (options.header or 0)
    separator = options.separator or _find_separator(content, length)
    head = list(islice(_records(content, separator), length))
    if head and "".join(head[0]).rstrip(separator) == "sep=":  # a hint that is meant for Excel
        head[0] = []
    head = head[: options.rows[1]] if options.rows else head
    header = layout.find_header(head, options)
    names = layout.name_columns(head, header, options)
    first, last = options.rows or (header + 1, None)
    if first <= header:
        raise InputError(f"rows={options.rows} must start below the headings, on line {header}.")
    plain = _plain_columns(content, head[first - 1 :], names, separator, options)
    # A full-width first line fixes the number of fields, whatever follows it.
    body = b"\n".join([separator.join("0" * len(names)).encode(), _from(content, separator, first)])
    grid = pd.read_csv(
        io.BytesIO(body),
        sep=separator,
        header=0,
        names=range(len(names)),
        nrows=None if last is None else last - first + 1,
        dtype={i: object for i in range(len(names)) if i not in plain},
        na_values={i: ALWAYS_MISSING if i in plain else [""] for i in range(len(names))},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    grid = grid.astype({i: object for i in plain if grid[i].dtype.kind not in "if"})
    grid.index = pd.RangeIndex(first, first + len(grid))
    data = layout.extract(grid, names, options, comma_separated=separator == ",")
    width = max((i + 1 for i, name in enumerate(names) if name), default=1)
    suspects = data.index.intersection(grid.index[grid[width - 1].isna()])
    is_full = b'"' not in body and body.count(separator.encode()) == (len(names) - 1) * (
        len(grid) + 1
    )
    if len(suspects) and not is_full:
        _refuse_short_lines(content, separator, set(suspects), width)
    return data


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


def _records(content: bytes, separator: str) -> Iterator[list[str]]:
    lines = map(bytes.decode, io.BytesIO(content))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _from(content: bytes, separator: str, line: int) -> bytes:
    """The file from that line on. A break inside quotes does not start a line."""
    stream = io.BytesIO(content)
    records = csv.reader(map(bytes.decode, stream), delimiter=separator, skipinitialspace=True)
    for _ in islice(records, line - 1):
        pass
    return stream.read()


def _find_separator(content: bytes, length: int) -> str:
    """The one that splits most lines alike. A comma loses a tie, as it may be a decimal mark."""

    def agreement(separator: str) -> int:
        widths = Counter(map(len, islice(_records(content, separator), length)))
        lines = max((n for width, n in widths.items() if width > 1), default=0)
        return lines if 4 * lines > widths[1] else 0

    best = max("\t;|,", key=agreement)
    return best if agreement(best) else ","


def _plain_columns(
    content: bytes, sample: list[list[str]], names: list[str], separator: str, options: Options
) -> set[int]:
    """Columns that pandas can parse as numbers without hiding anything that must be judged."""
    fractions, wholes = set(), set()
    for i, name in enumerate(names):
        cells = [row[i] for row in sample if i < len(row) and row[i] not in MARKERS]
        if name in options.text or not all(map(_PLAIN.fullmatch, cells)):
            continue
        if not cells or any(map(IDENTIFIER.fullmatch, cells)) or options.decimal == ",":
            continue
        if not all(map(NUMBER[","].fullmatch, cells)):
            fractions.add(i)
        elif separator == "," and not any("." in cell for cell in cells):
            wholes.add(i)
    return fractions if not wholes or _has_leading_zero(content) else fractions | wholes


def _has_leading_zero(content: bytes) -> bool:
    raw = np.frombuffer(content, dtype=np.uint8)
    # The line break, space, quote and comma all come before "-" in ASCII.
    after = raw[2:][(raw[1:-1] == ord("0")) & (raw[:-2] <= ord(","))]
    return bool(((after >= ord("0")) & (after <= ord("9"))).any())


def _refuse_short_lines(content: bytes, separator: str, lines: set[int], width: int) -> None:
    for line, record in enumerate(_records(content, separator), 1):
        if len(record) < width and line in lines:
            raise InputError(
                f"Line {line} has {plural(len(record), 'value')} for {width} headings, so they may "
                f"be in the wrong columns. Add a {separator!r} for each empty cell."
            )
