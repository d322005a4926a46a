"""Which kind of standard error a fit gets."""

from coursekit.design.design import Design
from coursekit.design.request import Request
from coursekit.errors import InputError, require_choice
from coursekit.families.family import Family
from coursekit.fitting.estimate import Estimate
from coursekit.inference.covariance import Covariance
from coursekit.inference.dispersion import Dispersion
from coursekit.inference.few_groups import GroupCovariance
from coursekit.inference.quasi import QuasiCovariance
from coursekit.inference.sandwich import CorrectedSandwich, GEESandwich, Sandwich, SandwichHC1
from coursekit.inference.serial import NeweyWest
from coursekit.inference.survey import SurveySandwich

SANDWICHES: dict[str, type[Covariance]] = {
    "robust": CorrectedSandwich,
    "cluster": CorrectedSandwich,
    "HC0": Sandwich,
    "HC1": SandwichHC1,
    "survey": SurveySandwich,
    "GEE": GEESandwich,
    "hac": NeweyWest,
}
_CHOICES = ("model", "robust", "cluster", "hac", "HC0", "HC1")


def requested_errors(se: str | None, request: Request) -> str | None:
    """The kind of error that the arguments of `fit` ask for; None if they leave it open."""
    se = None if se is None else _spelt_as_usual(se)
    if se == "hac":
        _check_series(request)
        return se
    if request.lags is not None or (request.time is not None and request.correlation is None):
        raise InputError(
            'time= and lags= are for one series, with se="hac". Within clusters, time= goes with '
            'correlation="ar1".'
        )
    if se == "cluster" and request.cluster is None:
        raise InputError('se="cluster" needs the column of groups: add cluster="its name".')
    if se in ("HC0", "HC1"):
        if request.strata is not None:
            raise InputError(f"{se} errors take no notice of strata. Leave out se=, or strata=.")
        return se
    if request.is_survey:
        if se == "model":
            raise InputError(
                "Model-based errors are wrong for survey weights. Leave out se=, and the errors "
                "will follow the survey's design."
            )
        return "survey"
    if request.correlation is not None:
        return "GEE"
    return se if request.cluster is None else "cluster"


def default_errors(design: Design, family: Family) -> str:
    # A yes or no varies less than any family of counts expects (Zou 2004).
    has_residuals = design.nobs > len(design.parts["count"].kept)
    is_risk = design.is_yes_or_no and family.is_proportional
    return "robust" if is_risk and has_residuals and not design.groups else "model"


def require_suited_to_groups(design: Design, family: Family, se: str) -> None:
    """Random effects rest on a likelihood, and so do their errors."""
    if not design.groups:
        return
    term = f"(1 | {design.groups[0].name})"
    if not family.has_likelihood:
        raise InputError(
            f"Random effects need a likelihood, and {family.name} has none. Use "
            f'family="negbin1", whose variance has the same form; or cluster= in place of {term}.'
        )
    if design.is_survey:
        raise InputError(
            "Random effects cannot take a survey's design, which would need a weight for each "
            f"group as well as each row. Use cluster= in place of {term}."
        )
    for grouping in design.groups:
        if design.is_yes_or_no and grouping.count == design.nobs:
            raise InputError(
                f"Each group of {grouping.name} is one yes or no, which cannot show how much the "
                f"groups vary. Take (1 | {grouping.name}) out of the formula."
            )
    if se != "model":
        raise InputError(
            f"{term} already allows for related rows, and its errors come from the likelihood. "
            "Keep it and leave out se=, cluster= and correlation=; or keep those and leave it out."
        )


def covariance_for(se: str, estimate: Estimate, dispersion: Dispersion) -> Covariance:
    if dispersion.df <= 0 and (se != "model" or not estimate.family.has_likelihood):
        raise InputError(
            "The model has a coefficient for every row that has a count, so no residuals are "
            "left from which to estimate the spread. Use fewer terms."
        )
    if se != "model":
        return SANDWICHES[se](estimate, dispersion)
    if estimate.design.groups:
        return GroupCovariance(estimate, dispersion)
    return (Covariance if estimate.family.has_likelihood else QuasiCovariance)(estimate, dispersion)


def _spelt_as_usual(se: str) -> str:
    if isinstance(se, str):
        if se.upper() in ("HC2", "HC3", "CR2", "SANDWICH"):
            raise InputError(
                f"There is no kind of standard error {se!r}. Use 'robust', which is HC2 for rows "
                "and CR2 for clusters; or 'HC0' or 'HC1' for the uncorrected ones."
            )
        if "newey" in se.lower():
            raise InputError(f"There is no kind of standard error {se!r}. Did you mean 'hac'?")
        se = {"hc0": "HC0", "hc1": "HC1", "hac": "hac"}.get(se.lower(), se)
    require_choice("kind of standard error", se, _CHOICES)
    return se


def _check_series(request: Request) -> None:
    if request.time is None:
        raise InputError('se="hac" needs the order of the rows: add time="the column of times".')
    if request.cluster is not None or request.weights is not None or request.strata is not None:
        raise InputError(
            'se="hac" is for one series with a row for each time, so it takes no cluster=, '
            "weights= or strata=. For many series, leave out se= and time=, and keep cluster=."
        )
