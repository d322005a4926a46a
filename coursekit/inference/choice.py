"""Which kind of standard error a fit gets."""

from coursekit.design.build import Design
from coursekit.errors import InputError, require_choice
from coursekit.fitting.families import Family
from coursekit.inference.covariance import Covariance
from coursekit.inference.quasi import QuasiCovariance
from coursekit.inference.sandwich import CorrectedSandwich, Sandwich, SandwichHC1, SurveySandwich

_SANDWICHES: dict[str, type[Covariance]] = {
    "robust": CorrectedSandwich,
    "cluster": CorrectedSandwich,
    "HC0": Sandwich,
    "HC1": SandwichHC1,
    "survey": SurveySandwich,
}


def requested_errors(se: str | None, cluster: str | None, weight_kind: str | None) -> str | None:
    """The kind of error that these arguments of `fit` ask for; None if they leave it open."""
    if isinstance(se, str) and se.upper() in ("HC0", "HC1"):
        se = se.upper()
    if isinstance(se, str) and se.upper() in ("HC2", "HC3", "CR2", "SANDWICH"):
        raise InputError(
            f"There is no kind of standard error {se!r}. Use 'robust', which is HC2 for rows and "
            "CR2 for clusters; or 'HC0' or 'HC1' for the uncorrected ones."
        )
    if se is not None:
        require_choice("kind of standard error", se, ["model", "robust", "cluster", "HC0", "HC1"])
    if se == "cluster" and cluster is None:
        raise InputError('se="cluster" needs the column of groups: add cluster="its name".')
    if se in ("HC0", "HC1"):
        return se
    if weight_kind == "survey":
        if se == "model":
            raise InputError(
                "Model-based errors are wrong for survey weights. Leave out se=, and the errors "
                "will follow the survey's design."
            )
        return "survey"
    return se if cluster is None else "cluster"


def default_errors(design: Design, family: Family) -> str:
    # A yes or no varies less than any family of counts expects (Zou 2004).
    has_residuals = design.nobs > len(design.parts["count"].kept)
    return "robust" if design.is_yes_or_no and family.is_proportional and has_residuals else "model"


def covariance_type(se: str, family: Family) -> type[Covariance]:
    if se == "model":
        return QuasiCovariance if family.quasi else Covariance
    return _SANDWICHES[se]
