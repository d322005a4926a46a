"""Stata, SPSS, SAS and R files, which know their columns' types and labels."""

import sys
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coursekit.design.columns import level_label
from coursekit.errors import InputError, listing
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


def read_rds(path: Path, options: Options) -> pd.DataFrame:
    try:
        import rdata
    except ImportError:
        raise InputError(
            f'Reading R files needs the extra "r". Run: "{sys.executable}" -m pip install rdata'
        ) from None

    def moments(unit: Any) -> Any:
        return lambda x, _: pd.to_datetime(np.ma.filled(x.astype(float), np.nan), unit=unit)

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": moments("D"),
        "POSIXct": moments("s"),
        "integer64": lambda x, _: np.where(x.view("i8") == -(2**63), np.nan, x.view("i8")),
    }
    converter = rdata.conversion.SimpleConverter(
        classes, default_encoding=options.encoding or "utf-8"
    )
    with warnings.catch_warnings():
        # A tibble or a labelled vector is read as the plain class beneath it.
        warnings.filterwarnings("ignore", "Missing constructor")
        parsed = rdata.parser.parse_data(path.read_bytes(), extension=".rds")
        data = converter.convert(parsed)
        if not isinstance(data, pd.DataFrame):
            raise InputError(f"{path.name} does not hold a data frame. Save one with saveRDS().")
        data.columns = [str(name) for name in data.columns]
        labels, value_labels = {}, {}
        for name, column in zip(data, parsed.object.value, strict=True):
            attributes = _attributes(column)
            if "label" in attributes:
                labels[name] = str(converter.convert(attributes["label"])[0])
            if "labels" in attributes:
                words = converter.convert(_attributes(attributes["labels"])["names"])
                codes = np.asarray(converter.convert(attributes["labels"])).tolist()
                value_labels[name] = dict(zip(codes, map(str, words), strict=True))
    options.require_columns(data.columns.tolist())
    data = data.astype(dict.fromkeys(data.select_dtypes("string"), "str"))
    data = data.astype(dict.fromkeys(data.select_dtypes("number"), float))
    if data.index.dtype.kind not in "iu":
        data = data.reset_index(names="row_name", allow_duplicates=True)
    return _label(data, labels, value_labels, options)


def _attributes(r_object: Any) -> dict[str, Any]:
    """An R object's attributes, which are stored as a linked list of tagged pairs."""
    found, pair = {}, r_object.attributes
    while pair is not None and pair.tag is not None:
        symbol = pair.tag.referenced_object or pair.tag
        value, pair = pair.value
        found[symbol.value.value.decode()] = value
    return found


def _label(
    data: pd.DataFrame,
    labels: Mapping[str, str | None],
    value_labels: dict[str, dict[Any, str]],
    options: Options,
) -> pd.DataFrame:
    """A column becomes categorical only if every value in it has a label."""
    data = data[list(dict.fromkeys(options.columns))] if options.columns else data
    kept, partial = {}, []
    for name in data:
        column = data[name]
        if column.dtype == "str":
            data[name] = column = column.mask(column == "")
        elif column.dtype == object:  # whole numbers with gaps
            data[name] = column = column.infer_objects()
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
