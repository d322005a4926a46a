"""The formula functions that make categories. No two levels ever share a label."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from coursekit.design.labels import Factor, is_number, level_label
from coursekit.design.operations import Value, as_list, categories, is_per_row, numbers
from coursekit.errors import unknown


def factor(x: Value, levels: Value | None = None) -> Factor:
    found = categories(x)
    if levels is None:
        return found
    if is_per_row(levels):
        raise ValueError("to cross two columns, use interaction(); levels= takes a list")
    labels = tuple(found.label_for(level) for level in as_list(levels))
    if len(set(labels)) < len(labels):
        raise ValueError("a level is listed twice")
    return found.with_levels(labels)


def reference_level(found: Factor, given: Value, may_be_position: bool, name: str) -> str:
    """The observed level that `given` names or, as statsmodels allows, counts up to from 0."""
    if is_per_row(given) or len(as_list(given)) != 1:
        raise ValueError("the reference must be one level, with quotes round it if it is text")
    levels, label = found.observed_levels(), found.label_for(as_list(given)[0])
    if label in levels:
        return label
    if may_be_position and is_number(given) and given in range(-len(levels), len(levels)):
        return levels[int(given)]
    raise unknown(f"level of {name} called", label, levels)


def cut(x: Value, breaks: Value, right: bool = True, include_lowest: bool = False) -> Factor:
    if is_per_row(breaks) or len(edges := np.unique(numbers(breaks))) < 2 or np.isnan(edges).any():
        raise ValueError("give the break points, as in breaks=c(0, 18, 65, 120)")
    values = numbers(x)
    if not is_per_row(x) or values.ndim > 1:
        raise ValueError("it needs a column, with one value in each row")
    codes = np.searchsorted(edges, values, side="left" if right else "right") - 1
    labels = [f"({a},{b}]" if right else f"[{a},{b})" for a, b in pairwise(_break_labels(edges))]
    if include_lowest:
        end = 0 if right else -1
        codes[values == edges[end]] = end % len(labels)
        labels[end] = f"[{labels[end][1:-1]}]"
    return Factor(np.where(codes < len(labels), codes, -1), tuple(labels))


def _break_labels(edges: np.ndarray) -> list[str]:
    """Six digits, or as many as show each typed break exactly and keep computed ones apart."""
    is_typed = [edge.is_integer() or float(f"{edge:.12g}") == edge for edge in edges]
    labels = [f"{edge:g}" for edge in edges]
    for digits in range(7, 18):
        shown = np.array(labels, dtype=float)
        if len(set(labels)) == len(labels) and (shown == edges)[is_typed].all():
            break
        labels = [np.format_float_positional(e, digits, fractional=False, trim="-") for e in edges]
    return labels


def combinations(factors: Sequence[Factor]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    """Each row's combination of levels, and the combinations, the first factor changing fastest."""
    codes = np.column_stack([found.codes for found in reversed(factors)])
    is_known = (codes >= 0).all(axis=1)
    distinct, inverse = np.unique(codes[is_known], axis=0, return_inverse=True)
    rows = np.full(len(codes), -1)
    rows[is_known] = inverse.ravel()
    return rows, [
        tuple(found.levels[code] for found, code in zip(factors, reversed(row), strict=True))
        for row in distinct.tolist()
    ]


def combination_labels(combined: list[tuple[str, ...]], sep: Value) -> dict[tuple[str, ...], str]:
    """R's labels, such as `a.b`, unless two would be the same: 1.1 with 2, and 1 with 1.2."""
    if not isinstance(sep, str):
        raise ValueError("sep= takes text, in quotes")
    labels = [level_label(sep.join(levels)) for levels in combined]
    if len(set(labels)) < len(labels):
        labels = [repr(levels) for levels in combined]
    return dict(zip(combined, labels, strict=True))
