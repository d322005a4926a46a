"""How a student's data and the forms of their answers travel, as one line of their notebook."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd

from coursekit import data
from coursekit.errors import InputError

Packed = dict[str, Any]
_VERSION = 1


def to_text(content: Packed) -> str:
    compact = json.dumps({"version": _VERSION} | content, separators=(",", ":"))
    return base64.b64encode(zlib.compress(compact.encode())).decode()


def from_text(text: str) -> Packed:
    try:
        content = dict(json.loads(zlib.decompress(base64.b64decode(text))))
    except (ValueError, TypeError, zlib.error):
        raise InputError(
            "This cell has been changed, and your data cannot be read from it. Undo the change, "
            "or copy the cell from the notebook as you were given it."
        ) from None
    if content.get("version") != _VERSION:
        raise InputError("This notebook was made by a later coursekit. Upgrade coursekit.")
    return content


def pack_table(table: pd.DataFrame, original: pd.DataFrame | None) -> Packed:
    """The table, or only its changed columns if it has the layout of a data set of the course."""
    if (
        original is not None
        and table.index.equals(original.index)
        and table.columns.equals(original.columns)
    ):
        changed = [name for name in table if not table[name].equals(original[name])]
        return {"changes": _pack_columns(table[changed]), "original": _totals(original)}
    if table.columns.nlevels > 1 or table.index.nlevels > 1 or table.columns.has_duplicates:
        raise InputError("A table needs one heading for each column, and one label for each row.")
    packed: Packed = {"columns": _pack_columns(table)}
    if not table.index.equals(pd.RangeIndex(len(table))):
        packed["index"] = _pack_column(table.index.to_series())
    return packed


def unpack_table(name: str, packed: Packed) -> pd.DataFrame:
    if "changes" in packed:
        table = data.load(name)
        totals = _totals(table)
        if len(totals) != len(packed["original"]) or not np.allclose(
            totals, packed["original"], rtol=1e-10
        ):
            raise InputError(
                f"The data set {name!r} in your coursekit is not the one that this notebook was "
                "made from. Install the version of coursekit that your instructor uses."
            )
        for column in packed["changes"]:
            table[column["name"]] = _unpack_column(column)
        return table
    table = pd.DataFrame({column["name"]: _unpack_column(column) for column in packed["columns"]})
    return table.set_axis(_unpack_column(packed["index"])) if "index" in packed else table


def _totals(table: pd.DataFrame) -> list[float]:
    """Enough to notice that a data set differs between two versions of the package."""
    numbers = np.nan_to_num(table.select_dtypes("number").to_numpy(float))
    return [*table.shape, *(np.arange(1, len(table) + 1) @ np.abs(numbers)).tolist()]


def _pack_columns(table: pd.DataFrame) -> list[Packed]:
    return [_pack_column(column) for _, column in table.items()]


def _pack_column(column: pd.Series) -> Packed:
    if column.dtype == "category":
        levels = _pack_column(column.cat.categories.to_series())
        about = {"levels": levels, "ordered": bool(column.cat.ordered)}
        return {"name": column.name, "values": column.cat.codes.tolist()} | about
    if column.dtype.kind in "iub" and not column.hasnans:
        values = column.tolist()
    else:
        cells = column.astype(object).where(column.notna(), None)
        values = [x if isinstance(x, str | int | float | None) else str(x) for x in cells]
    return {"name": column.name, "values": values, "dtype": str(column.dtype)}


def _unpack_column(packed: Packed) -> pd.Series:
    if "levels" not in packed:
        return pd.Series(packed["values"], dtype=packed["dtype"], name=packed["name"])
    levels = _unpack_column(packed["levels"])
    values = pd.Categorical.from_codes(packed["values"], levels, packed["ordered"])
    return pd.Series(values, name=packed["name"])
