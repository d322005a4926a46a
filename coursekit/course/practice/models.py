"""Tell models apart by a few totals, which hold no row of the data.

The totals do not change with the order of rows or terms, the reference level, the centring of a
predictor or the exposure's unit, and no optimiser has a hand in them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coursekit.course.practice import from_statsmodels
from coursekit.course.practice.feedback import wrong_type
from coursekit.course.practice.specification import Part, Specification
from coursekit.inference.serial import NeweyWest
from coursekit.model import Model

Signature = Mapping[str, Any]
_SANDWICH_ERRORS = ("robust", "cluster", "HC0", "HC1")


def signature(model: object) -> Signature:
    return _totals(_specification(model))


def column_totals(model: object) -> list[list[float]]:
    """Each column's mean and spread. Unlike the signature, these change with a predictor's unit."""
    specified = _specification(model)
    matrix = np.column_stack([part.matrix for part in specified.parts.values()])
    means = np.average(matrix, axis=0, weights=specified.weights)
    spreads = np.sqrt(np.average((matrix - means) ** 2, axis=0, weights=specified.weights))
    return np.column_stack([means, spreads]).tolist()


def columns_not_in(columns: list[list[float]], others: list[list[float]]) -> list[list[float]]:
    return [column for column in columns if not any(_close(column, other) for other in others)]


def differences(given: Signature, wanted: Signature, any_se: bool = False) -> list[str]:
    """A sentence for each way in which the models differ; none if they are equivalent."""
    found = []
    if _family(given) != _family(wanted):
        found.append(f"The **family** is not the one asked for: yours is `{given['family']}`.")
    if given["rows"] != wanted["rows"]:
        more = "more" if given["rows"] > wanted["rows"] else "fewer"
        return [
            *found,
            f"Your model uses {given['rows']:,} **rows**, {more} than it should. Check the data "
            "set, any filter, and whether a predictor has missing values. If a row stands for "
            "several people, check the weights and their kind.",
        ]
    if not _close(given["counts"], wanted["counts"]):
        advice = "Check the rows, any weights, and the column left of the `~`."
        return [*found, f"The **counts** differ. {advice}"]
    for name, part in given["parts"].items():
        if name in wanted["parts"]:
            where = f"The {name} part" if len(given["parts"]) > 1 else "Your model"
            found += _part_differences(where, part, wanted["parts"][name])
    if _family(given) == _family(wanted) or "trials" not in {*given, *wanted}:
        found += _structure_differences(given, wanted)
    if given.get("correlation") != wanted.get("correlation"):
        return [
            *found,
            "The **working correlation** is not the one asked for. Check `correlation=`.",
        ]
    return found if any_se else found + _error_differences(given, wanted)


def _specification(model: object) -> Specification:
    if isinstance(model, Model):
        design = model.design
        parts = {name: Part(p.matrix, p.basis, p.offset) for name, p in design.parts.items()}
        y, weights = design.y, design.weights
        groups = [(grouping.codes, grouping.predictor.basis) for grouping in design.groups]
        return Specification(
            model.family, model.se, y, weights, parts, design.clusters, groups, *_extras(model)
        )
    if type(model).__module__.startswith("statsmodels"):
        return from_statsmodels.specification(model)
    raise wrong_type("a fitted model, as `ck.fit(...)` returns it", model)


def _extras(model: Model) -> tuple[dict[str, np.ndarray], dict[str, str | int]]:
    """The columns and settings that only some models have, under the arguments' names."""
    sampling, columns = model.design.sampling, dict(model.design.known)
    settings: dict[str, str | int] = {}
    if sampling.strata is not None and sampling.strata.count > 1:
        units = sampling.strata.of_units
        columns["strata"] = units if sampling.clusters is None else units[sampling.clusters]
    if sampling.correlation is not None:
        settings["correlation"] = sampling.correlation
    if sampling.correlation == "ar1":  # any order that gives the same fit will do
        settings["order"] = f"{model.correlation:.4f}"
    if isinstance(model.covariance, NeweyWest) and sampling.times is not None:
        settings["lags"], columns["time"] = model.covariance.lags, sampling.times
    return columns, settings


def _structure_differences(given: Signature, wanted: Signature) -> list[str]:
    found = []
    if ("dispersion" in given["parts"]) != ("dispersion" in wanted["parts"]):
        has = "has" if "dispersion" in given["parts"] else "lacks"
        found.append(f"Your model {has} predictors of the **dispersion**. Check `dispersion=`.")
    ours, theirs = given.get("groups", []), wanted.get("groups", [])
    if len(ours) != len(theirs):
        amount = "many" if len(ours) > len(theirs) else "few"
        found.append(f"Your model has too {amount} **random effects**, such as `(1 | site)`.")
    elif not all(map(_close, ours, theirs)):
        found.append(
            "The **random effects** are not those asked for. Check the groups, on the right of "
            "the bar, and what varies between them, on its left."
        )
    if not _close(given.get("trials", []), wanted.get("trials", [])) and not found:
        found.append("The **trials** differ. Check the family, and the column in `trials=`.")
    return found


def _family(model: Signature) -> str:
    # With errors that make no use of φ, quasi-Poisson is Poisson.
    is_poisson = model["family"] == "quasipoisson" and model["se"] != "model"
    return "poisson" if is_poisson else model["family"]


def _clusters(model: Signature) -> list[float]:
    """Their number and spread. Clusters of one row each are no clusters."""
    return [] if model["clusters"][:1] == [model["rows"]] else model["clusters"]


def _error_differences(given: Signature, wanted: Signature) -> list[str]:
    accepted = _SANDWICH_ERRORS if wanted["se"] in ("robust", "cluster") else [wanted["se"]]
    if given["se"] not in accepted or bool(_clusters(given)) != bool(_clusters(wanted)):
        return [f"The **standard errors** are not of the kind asked for: {_errors_of(given)}."]
    if not _close(_clusters(given), _clusters(wanted)):
        return ["The **standard errors** are clustered on the wrong groups."]
    if given.get("lags") != wanted.get("lags"):
        return ["The **standard errors** are not those asked for. Check `lags=`."]
    if not _close(given.get("strata", []), wanted.get("strata", [])):
        return ["The **standard errors** are not those asked for. Check `strata=`."]
    is_other_order = given.get("order") != wanted.get("order")
    if is_other_order or not _close(given.get("time", []), wanted.get("time", [])):
        return ["The **standard errors** take the rows in the wrong order. Check `time=`."]
    return []


def _errors_of(model: Signature) -> str:
    if model["se"] == "model":
        return "yours are model-based"
    kind = {"cluster": "robust", "hac": "Newey–West"}.get(model["se"], model["se"])
    return f"yours are {kind} errors, {'with' if _clusters(model) else 'without'} clusters"


def _part_differences(where: str, given: Signature, wanted: Signature) -> list[str]:
    found = []
    # An intercept absorbs the exposure's unit, so offsets with and without one cannot be compared.
    if wanted["span"] is not None and _has_intercept(given) != _has_intercept(wanted):
        state = "has an" if _has_intercept(given) else "has no"
        return [f"{where} {state} intercept, unlike the one asked for. Check its **terms**."]
    if not _close(given["offset"], wanted["offset"]):
        if not any(given["offset"]):
            found.append(f"{where} has no **exposure**. Did every row have the same time at risk?")
        elif not any(wanted["offset"]):
            found.append(f"{where} has an **exposure**, and this question calls for none there.")
        else:
            found.append(
                f"{where} has the wrong **exposure**. Check the column, and that it is logged "
                "once: `exposure=` takes the log for you, and `offset()` does not."
            )
    if given["rank"] != wanted["rank"]:
        amount = "many" if given["rank"] > wanted["rank"] else "few"
        found.append(
            f"{where} has too {amount} coefficients. Check its **terms**: the predictors, the "
            "interactions, and which columns are numbers and which are categories."
        )
    elif wanted["span"] is not None and not _close(given["span"], wanted["span"]):
        found.append(
            f"{where} has the right number of coefficients, but other **terms**. "
            "Check each predictor and how it is transformed."
        )
    return found


def _has_intercept(part: Signature) -> bool:
    return bool(np.isclose(part["span"][0], 1, rtol=1e-9))


def _close(first: list[float], second: list[float]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=1e-7, atol=1e-9)


def _totals(model: Specification) -> Signature:
    y, weights, clusters = model.y, model.weights, model.clusters
    if model.se == "survey":  # the weights' unit does not matter, and they are not rows
        weights = weights * np.count_nonzero(weights) / weights.sum()
    share = weights / weights.sum()
    # How much of each of these a design explains depends only on the space that it spans.
    probes = np.column_stack([np.ones(len(y)), y, np.log1p(y), np.cos(y)]) * np.sqrt(share)[:, None]
    probes /= np.linalg.norm(probes, axis=0)

    def of_part(matrix: np.ndarray, offset: np.ndarray) -> Signature:
        weighted = matrix * np.sqrt(share)[:, None]
        solution, _, rank, _ = np.linalg.lstsq(weighted, probes)
        span = ((weighted @ solution) ** 2).sum(axis=0)
        if np.isclose(span[0], 1, rtol=1e-9):  # an intercept absorbs the exposure's unit
            offset = offset - share @ offset
        moments = np.array([np.sqrt(share @ offset**2), share @ (offset * np.log1p(y))])
        moments[np.abs(moments) < 1e-10] = 0
        return {"rank": int(rank), "span": span.tolist(), "offset": moments.tolist()}

    def of_groups(codes: np.ndarray, basis: np.ndarray) -> list[float]:
        totals = np.bincount(codes, weights * y)
        return [len(totals), float(totals.std()), *of_part(basis, np.zeros(len(y)))["span"]]

    extras: dict[str, object] = dict(model.settings)
    extras |= {n: [float(share @ c), float(share @ (c * y))] for n, c in model.columns.items()}
    if "strata" in model.columns:  # labels, whose numbers mean nothing
        extras["strata"] = of_groups(model.columns["strata"], np.ones((len(y), 1)))[:2]
    if model.groups:
        extras["groups"] = sorted(of_groups(*grouping) for grouping in model.groups)
    totals = None if clusters is None else np.bincount(clusters, weights * y)
    return extras | {
        "family": model.family,
        "se": model.se,
        "rows": round(weights.sum()),
        "counts": [float(share @ y), float(share @ np.log1p(y))],
        "parts": {name: of_part(part.basis, part.offset) for name, part in model.parts.items()},
        "clusters": [] if totals is None else [len(totals), float(totals.std())],
    }
