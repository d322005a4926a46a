"""Stata, SPSS, SAS and R files, which know their columns' types and labels."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit.design.columns import level_label
from coursekit.errors import listing
from coursekit.reading.cells import is_text
from coursekit.reading.options import Options

READSTAT = {
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def suffix(path: Path) -> str:
    return path.suffix.lower().strip()  # BRFSS is published as "LLCP2022.XPT ", with the space


def read_statistical(path: Path, options: Options) -> pd.DataFrame:
    import pyreadstat

    reader = getattr(pyreadstat, READSTAT[suffix(path)])
    _, about = reader(path, encoding=options.encoding, metadataonly=True)
    options.require_columns(about.column_names)
    data, about = reader(
        path,
        encoding=options.encoding,
        usecols=options.columns or None,
        dates_as_pandas_datetime=True,
    )
    value_labels = about.variable_value_labels
    # SAS keeps value labels in a catalogue, which is a file of its own.
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    catalogue = next(filter(Path.is_file, beside), None)
    if catalogue and suffix(path) in (".sas7bdat", ".xpt"):
        formats = pyreadstat.read_sas7bcat(catalogue, encoding=options.encoding)[1].value_labels
        value_labels = {n: formats[f] for n, f in about.variable_to_label.items() if f in formats}
    return _label(data, about.column_names_to_labels, value_labels, options)


def read_r(path: Path, options: Options) -> pd.DataFrame:
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, **_R_CLASSES}
    encoding = options.encoding or "utf-8"
    convert = rdata.conversion.SimpleConverter(classes, default_encoding=encoding).convert
    with warnings.catch_warnings():
        # A tibble or a labelled vector is read as the plain class beneath it.
        warnings.filterwarnings("ignore", "Missing constructor|Wrong extension|Unknown file type")
        saved = rdata.parser.parse_data(path.read_bytes()).object
        objects = _pairs(saved) or {path.stem: saved}
        frames = [name for name in objects if "row.names" in _pairs(objects[name].attributes)]
        frame = objects[options.choose("data frame", frames)]
        row_names, names = (convert(_pairs(frame.attributes)[a]) for a in ("row.names", "names"))
        columns = {"row_name": row_names} if row_names.dtype.kind == "U" else {}
        labels, value_labels = {}, {}
        for name, vector in zip(names.tolist(), frame.value, strict=True):
            columns |= _r_columns(name, convert(vector))
            attributes = _pairs(vector.attributes)
            if "label" in attributes:
                labels[name] = str(convert(attributes["label"])[0])
            if "labels" in attributes:
                words = convert(_pairs(attributes["labels"].attributes)["names"]).tolist()
                codes = np.asarray(convert(attributes["labels"])).tolist()
                value_labels[name] = dict(zip(codes, words, strict=True))
    options.require_columns(list(columns))
    return _label(pd.DataFrame(columns), labels, value_labels, options)


def _pairs(pair: Any) -> dict[str, Any]:
    """Attributes, and the objects of an RData file, are stored as linked lists of tagged pairs."""
    found = {}
    while pair is not None and pair.info.type.name == "LIST":
        symbol = pair.tag.referenced_object or pair.tag
        value, pair = pair.value
        found[symbol.value.value.decode()] = value
    return found


def _r_columns(name: str, values: ArrayLike) -> dict[str, ArrayLike]:
    """A column may be a matrix, as scale() and poly() leave."""
    if getattr(values, "ndim", 1) == 1:
        column = pd.Series(values)
        return {name: column.mask(column.isna()).array}  # R's NA is a NaN that makes numpy warn
    matrix = pd.DataFrame(values if np.ma.isMaskedArray(values) else np.asarray(values))
    return {name if matrix.shape[1] == 1 else f"{name}.{i + 1}": matrix[i] for i in matrix}


def _factor(codes: np.ndarray, attributes: Mapping[str, Any]) -> pd.Categorical:
    levels = ["<NA>" if level is None else level for level in attributes["levels"].tolist()]
    is_ordered = "ordered" in attributes["class"]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, levels, is_ordered)


def _without_missing_codes(values: ArrayLike, attributes: Mapping[str, Any]) -> pd.Series:
    column = pd.Series(values)
    if "na_range" in attributes:
        column = column.mask(column.between(*np.asarray(attributes["na_range"])))
    return column.mask(column.isin(np.asarray(attributes.get("na_values", []))))


_R_CLASSES = {
    "factor": _factor,
    "ordered": _factor,
    "haven_labelled_spss": _without_missing_codes,
    "Date": lambda days, _: pd.to_datetime(pd.Series(days), unit="D"),
    "POSIXct": lambda seconds, _: pd.to_datetime(pd.Series(seconds), unit="s"),
    "integer64": lambda x, _: pd.arrays.IntegerArray(x.view("i8"), x.view("i8") == -(2**63)),
}


def _label(
    data: pd.DataFrame,
    labels: Mapping[str, str | None],
    value_labels: dict[str, dict[float | str, str]],
    options: Options,
) -> pd.DataFrame:
    """A column becomes categorical only if every value in it has a label."""
    data = data[options.columns] if options.columns else data
    data.index += 1  # as these programs number their rows
    kept, partial = {}, []
    for name in data:
        column = data[name]
        if is_text(column):
            data[name] = column = column.mask(column == "")
        elif column.dtype == object:  # whole numbers or truth values, with gaps
            is_truth = pd.api.types.infer_dtype(column) == "boolean"
            data[name] = column = column.astype("boolean") if is_truth else column.infer_objects()
        if name not in value_labels:
            continue
        meanings = value_labels[name]
        declared = options.missing_in(name) or []
        column = column.mask(column.isin([c for c, word in meanings.items() if word in declared]))
        data[name] = column = column.mask(column.isin(declared))
        found = sorted(column.dropna().unique())
        named = [code for code in found if code in meanings]
        if found and named == found and name not in options.codes:
            times = Counter(meanings[code] for code in found)
            levels = [
                meanings[c] if times[meanings[c]] == 1 else f"{meanings[c]} ({level_label(c)})"
                for c in found
            ]
            data[name] = pd.Categorical(column, found).rename_categories(levels)
            continue
        kept[name] = meanings
        if named and name not in options.codes:
            codes = listing((f"{level_label(c)} = {meanings[c]}" for c in named), most=4)
            partial.append(f"{name} ({codes})")
    if partial:
        warnings.warn(
            f"Only some values have labels in {listing(partial, most=5)}, so the codes were kept. "
            "A fit would take them at face value: recode any that are not amounts. The labels "
            'are in data.attrs["value_labels"]. Naming a column in codes=[...] ends this warning.',
            stacklevel=4,
        )
    data.attrs = {"labels": {n: labels[n] for n in data if labels.get(n)}, "value_labels": kept}
    return data
