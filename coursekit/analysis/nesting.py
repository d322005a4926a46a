"""Whether two fits share their rows, and whether one model lies inside the other."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coursekit.errors import InputError, listing
from coursekit.fitting.families import POISSON
from coursekit.result import Result


def require_models(*models: object) -> None:
    if not models:
        raise InputError("No model was given. Pass one or more models from ck.fit.")
    for model in models:
        if not isinstance(model, Result):
            raise InputError(f"Expected a model from ck.fit, not a {type(model).__name__}.")


def require_same_rows(models: Sequence[Result]) -> None:
    require_models(*models)
    for model in models[1:]:
        row_order(models[0], model)


def row_order(first: Result, second: Result) -> Any:
    """The order that lines up the second fit's rows with the first's; an error if none does."""
    a, b = first.design, second.design
    order: Any = slice(None)
    same = len(a.y) == len(b.y)
    if same and not a.index.equals(b.index):
        if a.index.is_unique and b.index.is_unique and a.index.isin(b.index).all():
            order = b.index.get_indexer(a.index)
        else:  # one table may have been cleaned and renumbered, but not both be the same table
            same = a.rows_given != b.rows_given or not (a.dropped or b.dropped)
    if same and np.array_equal(a.y, b.y[order]) and np.array_equal(a.weights, b.weights[order]):
        return order
    if a.response != b.response:
        raise InputError(
            f"One model is for {a.response.text} and the other for {b.response.text}. "
            "Only models of the same counts can be compared."
        )
    gaps = sorted(set(a.missing) ^ set(b.missing))
    raise InputError(
        f"The models were fitted to different rows ({first.nobs:,} and {second.nobs:,} "
        "observations), so their likelihoods cannot be compared. "
        + (
            f"Drop the rows that lack {listing(gaps)}, then"
            if gaps
            else "Take one table, in one order, and"
        )
        + " fit both to it."
    )


def boundaries_between(small: Result, large: Result) -> list[str]:
    """What `small` holds at the edge of its range in `large`; an error if it is not nested."""
    order = row_order(large, small)
    inner, outer = small.distribution, large.distribution
    if inner.quasi != outer.quasi:
        raise InputError(
            "Quasi-Poisson has no likelihood, so it can be tested only against another "
            "quasi-Poisson fit. To test for overdispersion, use ck.overdispersion_test."
        )
    edges = []
    if inner.kernel == POISSON != outer.kernel:
        edges.append("overdispersion")
    if (inner.zeros, outer.zeros) == ("plain", "inflated"):
        edges.append("zero-inflation")
    if (inner.kernel != outer.kernel) + (inner.zeros != outer.zeros) != len(edges):
        raise _not_nested(f"{inner.name} is not a special case of {outer.name}")
    for name, part in small.design.parts.items():
        container = large.design.parts[name]
        for column, regressor in zip(part.basis.T, part.estimated, strict=True):
            if not container.spans(column[order]):
                raise _not_nested(f"the larger one lacks {regressor.name}")
        if not container.spans(part.offset[order] - container.offset):
            raise _not_nested("their exposures differ")
    if len(edges) == 2:
        raise InputError(
            f"{inner.name} lies on two boundaries of {outer.name} at once, where the usual "
            "p-value is wrong. Test in two steps, through negbin or zip, or use ck.compare."
        )
    if "zero-inflation" in edges and len(large.design.parts["zero"].kept) > 1:
        raise InputError(
            "Without structural zeros the zero part's slopes have no meaning, so the usual "
            'p-value is wrong. Test against zero="~ 1", or use ck.compare for the AICs.'
        )
    return edges


def _not_nested(reason: str) -> InputError:
    return InputError(f"The models are not nested: {reason}. Use ck.compare for their AICs.")
