"""Whether two fits share their rows, and whether one model lies inside the other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coursekit.design.groups import Grouping
from coursekit.errors import InputError, listing
from coursekit.families.family import Family, Submodel
from coursekit.result import Result

Order = np.ndarray | slice


class Nesting(NamedTuple):
    """How a smaller model lies inside a larger one."""

    order: Order  # lines up the smaller one's rows with the larger one's
    boundaries: int  # how many of the larger one's parameters it holds at an end of their range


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


def row_order(first: Result, second: Result) -> Order:
    """The order that lines up the second fit's rows with the first's; an error if none does."""
    a, b = first.design, second.design
    order: Order = slice(None)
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


def nesting(small: Result, large: Result) -> Nesting:
    """An error if `small` is not a special case of `large`, or one that cannot be tested."""
    order = row_order(large, small)
    if small.distribution.has_likelihood != large.distribution.has_likelihood:
        raise InputError(
            "Quasi-Poisson has no likelihood, so it can be tested only against another "
            "quasi-Poisson fit. To test for overdispersion, use ck.overdispersion_test."
        )
    steps = _steps_down(large.distribution, small.distribution)
    if steps is None:
        raise _not_nested(f"{small.family} is not a special case of {large.family}")
    for name, values in small.design.known.items():
        if not np.array_equal(values[order], large.design.known[name]):
            raise _not_nested(f"their {name} differ")
    _require_columns_inside(small, large, order)
    added_effects = _added_effects(small, large, order)
    edges = [step for step in steps if step.is_boundary]
    if len(edges) == 2:
        raise InputError(
            f"{small.family} lies on two boundaries of {large.family} at once, where the usual "
            "p-value is wrong. Test in two steps, through negbin or zip, or use ck.compare."
        )
    for edge in edges:
        if edge.part in large.design.parts and len(large.design.parts[edge.part].kept) > 1:
            lacking = "structural zeros" if edge.part == "zero" else "overdispersion"
            raise InputError(
                f"Without {lacking} the {edge.part} part's slopes have no meaning, so the usual "
                f'p-value is wrong. Test against {edge.part}="~ 1", or use ck.compare for the AICs.'
            )
    return Nesting(order, len(edges) + added_effects)


def _steps_down(large: Family, small: Family) -> list[Submodel] | None:
    """The parameters to switch off, in turn, to get from one family to the other."""
    if large == small:
        return []
    for submodel in large.submodels():
        if (rest := _steps_down(submodel.family, small)) is not None:
            return [submodel, *rest]
    return None


def _require_columns_inside(small: Result, large: Result, order: Order) -> None:
    for name in small.distribution.parameters:
        part, container = small.design.parts.get(name), large.design.parts.get(name)
        if part is None:
            if container is not None and not container.spans(np.ones(len(large.design.y))):
                raise _not_nested(f"the larger one's {name} part lacks an intercept")
            continue
        if container is None:
            raise _not_nested(f"the larger one's {name} has no predictors")
        for column, regressor in zip(part.basis.T, part.estimated, strict=True):
            if not container.spans(column[order]):
                raise _not_nested(f"the larger one lacks {regressor.name}")
        if not container.spans(part.offset[order] - container.offset):
            raise _not_nested("their exposures differ")


def _added_effects(small: Result, large: Result, order: Order) -> int:
    """How many more random effects a row has in the larger model. Each has a variance of zero."""

    def holds(outer: Grouping, inner: Grouping) -> bool:
        has_columns = all(outer.predictor.spans(c[order]) for c in inner.predictor.basis.T)
        return has_columns and outer.has_same_groups(inner.codes[order])

    for inner in small.design.groups:
        if not any(holds(outer, inner) for outer in large.design.groups):
            raise _not_nested(f"the larger one lacks ({inner.term.side.text} | {inner.name})")
    return sum(g.width for g in large.design.groups) - sum(g.width for g in small.design.groups)


def _not_nested(reason: str) -> InputError:
    return InputError(f"The models are not nested: {reason}. Use ck.compare for their AICs.")
