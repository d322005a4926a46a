"""Read a statsmodels fit as the `ck.fit` model that it amounts to."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from coursekit.course.practice.feedback import UnreadableError
from coursekit.course.practice.specification import Part, Specification

_FAMILIES = {
    "Logit": "binomial",
    "Poisson": "poisson",
    "NegativeBinomial": "negbin",
    "NegativeBinomialP": "negbin",
    "ZeroInflatedPoisson": "zip",
    "ZeroInflatedNegativeBinomialP": "zinb",
    "TruncatedLFPoisson": "truncated_poisson",
    "TruncatedLFNegativeBinomialP": "truncated_negbin",
}
_ERRORS = {
    "nonrobust": "model",
    "hc0": "HC0",
    "hc1": "HC1",
    "hc2": "robust",
    "hc3": "robust",
    "cluster": "HC1",
}
_USE_FIT = "Fit your model with `ck.fit(...)`, and pass that."


def specification(result: Any) -> Specification:
    if hasattr(result, "fit"):
        raise UnreadableError("This statsmodels model is not fitted yet: add `.fit()`.")
    model = getattr(result, "model", None)
    is_glm = type(model).__name__ == "GLM"
    family = _glm_family(result) if is_glm else _discrete_family(model)
    se = _ERRORS.get(getattr(result, "cov_type", "").lower())
    is_restricted = "L1" in type(result).__name__ or hasattr(result, "constraints")
    if model is None or not family or not se or is_restricted:
        raise UnreadableError(f"I cannot mark this kind of statsmodels fit. {_USE_FIT}")
    converged = (getattr(result, "mle_retvals", None) or {}).get("converged", True)
    if not (converged and getattr(result, "converged", True) and np.isfinite(result.params).all()):
        raise UnreadableError(
            "statsmodels stopped before it found the maximum, so these are not the model's "
            'estimates. Try `.fit(method="newton")` or `.fit(maxiter=500)`, or use `ck.fit(...)`.'
        )
    y = np.asarray(model.endog, float)
    # statsmodels has already taken the log of its `exposure`.
    offsets = [getattr(model, name, None) for name in ("offset", "exposure")]
    offset = sum((np.asarray(o) for o in offsets if o is not None), np.zeros(len(y)))
    parts = {"count": _part(model.exog, offset)}
    if family in ("zip", "zinb"):
        parts["zero"] = _part(model.exog_infl, np.zeros(len(y)))
    # The other classes keep a `freq_weights` that they were given, and fit without it.
    weights = np.asarray(model.freq_weights if is_glm else np.ones(len(y)), float)
    known = {"trials": np.ones(len(y))} if family == "binomial" else {}
    return Specification(family, se, y, weights, parts, _clusters(result), columns=known)


def _glm_family(result: Any) -> str | None:
    family = result.model.family
    if type(family).__name__ == "NegativeBinomial":
        raise UnreadableError(
            "A `glm` holds α at the value that it is given, and does not estimate it. "
            "Use `smf.negativebinomial`, or `ck.fit(...)`."
        )
    kind = type(family).__name__, type(family.link).__name__.lower()
    if np.any(result.model.var_weights != 1):
        return None
    is_yes_or_no = np.isin(result.model.endog, (0, 1)).all() and np.all(
        getattr(family, "n", 1) == 1
    )
    if kind == ("Binomial", "logit") and is_yes_or_no and result.scale == 1:
        return "binomial"
    if kind != ("Poisson", "log"):
        return None
    if result.scale == 1:
        return "poisson"
    if not np.isclose(result.scale, result.pearson_chi2 / result.df_resid, rtol=1e-4):
        raise UnreadableError(
            'Quasi-Poisson takes φ from the Pearson statistic: write `.fit(scale="X2")`.'
        )
    return "quasipoisson"


def _discrete_family(model: Any) -> str | None:
    if type(model).__name__ == "HurdleCountModel":
        raise UnreadableError(
            f"`HurdleCountModel` is another model: its zero part is not logistic. {_USE_FIT}"
        )
    counts = getattr(model, "model_main", model)
    is_ours = (
        getattr(counts, "loglike_method", "nb2") == "nb2"
        and getattr(counts, "parameterization", 2) == 2
        and getattr(model, "inflation", "logit") == "logit"
        and getattr(model, "truncation", 0) == 0
    )
    return _FAMILIES.get(type(model).__name__) if is_ours else None


def _part(columns: ArrayLike, offset: np.ndarray) -> Part:
    matrix = np.asarray(columns, float).reshape(len(offset), -1)
    lengths = np.linalg.norm(matrix, axis=0)
    return Part(matrix, matrix / np.where(lengths, lengths, 1), offset)


def _clusters(result: Any) -> np.ndarray | None:
    if result.cov_type.lower() != "cluster":
        return None
    groups = np.asarray(result.cov_kwds["groups"]).squeeze()
    if groups.ndim != 1:
        raise UnreadableError(f"I can mark clusters of one kind only. {_USE_FIT}")
    return pd.factorize(groups)[0]
