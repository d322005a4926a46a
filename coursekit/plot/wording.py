"""The words that stand for columns and their levels in a figure."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from coursekit.data import WORDING, ColumnWording
from coursekit.design.coding import Piece
from coursekit.design.columns import level_label, matching_headings, select
from coursekit.design.design import require_frame
from coursekit.design.formula import Variable
from coursekit.errors import InputError
from coursekit.result import Result
from coursekit.tables.coefficients import model_names
from coursekit.tables.labels import Labels, level_words, names_in, read_labels, with_words

__all__ = ["Labels", "Wording", "capitalised", "in_sentence", "label", "model_titles"]

_UNIT = re.compile(r" \((?!simulated)[^()]*\)$")
_TRUTH = {"True": "yes", "False": "no"}


def label(data: pd.DataFrame, column: str) -> str:
    """A column's label in words, for a figure of your own.

    >>> ck.plot.label(ck.load("bike_hires"), "temp_c")
    'Temperature (°C)'
    """
    require_frame(data, "data")
    return Wording(data.attrs, {column: select(data, column).to_numpy()}).column(column)


class Wording:
    """Takes words from `labels`, else from what came with the data, else from the column's name."""

    def __init__(
        self,
        attrs: Mapping[str, object],
        columns: Mapping[str, object],
        labels: Labels | None = None,
        expressions: Iterable[str] = (),
    ) -> None:
        self._labels: dict[str, str] = {}
        self._words: dict[str, dict[str, str]] = {}
        self._units: dict[str, Sequence[str]] = {}
        for name, values in columns.items():
            about: ColumnWording = _find(attrs.get(WORDING), name) or ColumnWording()
            if about and _is_rescaled(values, about):
                about = {"label": _UNIT.sub("", about["label"])}
            if text := _find(attrs.get("labels"), name) or about.get("label"):
                self._labels[name] = str(text)
            if "per" in about:
                self._units[name] = about["per"]
            self._words[name] = level_words(about.get("words", {}))
            self._words[name] |= level_words(_find(attrs.get("value_labels"), name) or {})
        given = read_labels(labels, [*columns, *expressions])
        self._labels |= given.names
        for name in given.names:
            self._units.pop(name, None)
        for name, words in given.levels.items():
            self._words.setdefault(name, {}).update(words)

    @classmethod
    def of(cls, models: Sequence[Result], labels: Labels | None) -> Self:
        columns = {n: v for model in reversed(models) for n, v in model.design.frame.items()}
        return cls(models[0].design.attrs, columns, labels, names_in(models))

    def column(self, name: str) -> str:
        return self._labels.get(name) or capitalised(name.replace("_", " ").strip() or name)

    def without_unit(self, name: str) -> str:
        return _UNIT.sub("", self.column(name))

    def level(self, name: str, value: object) -> str:
        text = level_label(value)
        return self._words.get(name, {}).get(text, _TRUTH.get(text, text))

    def variable(self, variable: Variable) -> str:
        """A column, or an expression with each of its columns in words."""
        return self._expression(variable.text, variable.columns)

    def piece(self, piece: Piece) -> str:
        """One variable's share in a coefficient, such as "Smoking: smoker vs non-smoker"."""
        variable = piece.variable
        if variable.text in self._labels or piece.subject in self._labels:
            name = self._labels.get(variable.text) or self._labels[piece.subject]
        elif piece.level is None and piece.position is not None:
            name = ", ".join(map(self.column, variable.columns))
        else:
            name = self._expression(piece.subject, variable.columns)
        levels = [piece.level, piece.reference]
        if piece.level is None and piece.position is not None:
            return f"{name}, curve term {piece.position + 1}"
        if piece.level is None:
            if set(self._words.get(variable.text, {})) != {"0", "1"}:
                return name
            levels = ["1", "0"]  # a number that only codes two groups
        words = [self.level(piece.subject, level) for level in levels if level is not None]
        return f"{name}: {' vs '.join(words)}"

    def per(self, exposure: str, amount: float) -> str:
        """Such as "per 1,000 person-years"."""
        words = in_sentence(self.column(exposure))
        one, many = self._units.get(exposure, (f"unit of {words}", words))
        return f"per {one}" if amount == 1 else f"per {amount:,.10g} {many}"

    def _expression(self, text: str, columns: Sequence[str]) -> str:
        if text in self._labels:
            return self._labels[text]
        if text.strip("`") in columns:
            return self.column(text.strip("`"))
        in_words = with_words(text, columns, lambda name: in_sentence(self.without_unit(name)))
        return capitalised(in_words)


def model_titles(models: Sequence[Result], names: Sequence[str] | None) -> list[str]:
    if names is not None and not pd.api.types.is_list_like(names):
        raise InputError(f"names= needs a list of {len(models)} different names, one a model.")
    return model_names(models, None if names is None else [str(name) for name in names])


def capitalised(text: str) -> str:
    """Left alone where the case may be the meaning, as in pH or x."""
    word = text.partition(" ")[0]
    return text[0].upper() + text[1:] if word.islower() and len(word) > 1 else text


def in_sentence(text: str) -> str:
    """Left alone where it starts with an abbreviation, such as HIV."""
    return text[:1].lower() + text[1:] if text.partition(" ")[0][1:].islower() else text


def _find(by_heading: object, name: str) -> Any:
    """A column's entry in a part of `attrs`, which may hold anything.

    A formula may spell a column in another case than the data do.
    """
    if not isinstance(by_heading, Mapping):
        return None
    found = matching_headings(list(by_heading), name)
    return by_heading[found[0]] if found else None


def _is_rescaled(values: object, about: ColumnWording) -> bool:
    if "range" not in about or not isinstance(values, np.ndarray) or values.dtype.kind not in "if":
        return False
    low, high = about["range"]
    has_new_fractions = about["is_whole"] and (values % 1 > 0).any()
    return bool(has_new_fractions or (values < low).any() or (values > high).any())
