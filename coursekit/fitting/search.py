"""Find the highest peak of a likelihood: starting values, rival peaks and boundaries."""

from collections.abc import Iterator

import numpy as np

from coursekit.errors import ConvergenceError
from coursekit.families.family import Family, Submodel
from coursekit.families.parameters import Linear, Numbers
from coursekit.families.zeros import Hurdle, Inflated
from coursekit.fitting.far_rows import search_past_far_rows
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.newton import Climb, climb
from coursekit.fitting.solution import Solution, examine

_NO_GAIN = 1e-7  # a richer model that gains less log-likelihood than this is on its boundary
_NO_INFLATION = -40.0  # a logit at which structural zeros are gone, to working precision
_CLEAR = 0.15  # the standard error of a log or a logit that is plainly finite
_ROUGH = 0.1  # a tolerance for a fit that is only a start for another


class Search:
    """Fits a family's simpler relatives first: they are its starting points and its boundaries."""

    def __init__(self, target: Likelihood) -> None:
        self.target = target
        self._found: dict[Family, Climb] = {}
        self._rough: dict[Family, Point] = {}

    @classmethod
    def maximise(cls, likelihood: Likelihood) -> Solution:
        """The maximum likelihood solution, or an error: never a fit that stopped short."""
        point, converged = search_past_far_rows(likelihood, lambda t: cls(t).best(t.family))
        if not converged:
            family = likelihood.family
            advice = f"The data may not support this model: {family.kernel.advice_if_unfitted}."
            if np.ptp(likelihood.parts["count"].offset) > 40:
                advice = (
                    "The offset is huge: write offset(log(t)), not offset(t), or use exposure=."
                )
            raise ConvergenceError(
                f"The {family.name} fit did not reach a maximum of the likelihood, so "
                f"there is no answer to show. {advice}"
            )
        return examine(point)

    def best(self, family: Family) -> Climb:
        if family not in self._found:
            self._found[family] = self._search(self.target.for_family(family))
        return self._found[family]

    def rough(self, family: Family) -> Point:
        """A point near a peak, which is all that a start for a richer family needs."""
        if family in self._found:
            return self._found[family].point
        if family not in self._rough:
            likelihood = self.target.for_family(family)
            start = next(self.starts(likelihood))
            self._rough[family] = climb(likelihood, start, tolerance=_ROUGH).point
        return self._rough[family]

    def starts(self, likelihood: Likelihood) -> Iterator[np.ndarray]:
        family = likelihood.family
        if family in self._rough:
            yield self._rough[family].parameters
        elif family.kernel.dispersion:
            simpler = self.rough(family.with_kernel(family.base_kernel)).at
            yield likelihood.parameters_near(simpler | start_dispersion(likelihood, simpler))
        elif not isinstance(family, Inflated):
            yield _least_squares_start(likelihood)
        if isinstance(family, Inflated):
            yield from self._inflated_starts(likelihood)

    def _search(self, likelihood: Likelihood) -> Climb:
        climbs: list[Climb] = []

        def repeats_a_climb(point: Point) -> bool:
            return any(done.converged and _is_near(point, done.point) for done in climbs)

        for start in self.starts(likelihood):
            climbs.append(climb(likelihood, start, give_up=repeats_a_climb))
        for start in _rival_starts(_highest(climbs).point):
            climbs.append(climb(likelihood, start, give_up=repeats_a_climb))
        best = _finish_if_logarithmic(_highest(climbs))
        for submodel in likelihood.family.submodels():
            if not submodel.is_boundary or _is_clear_of(submodel, best):
                continue
            boundary = self._on_boundary(likelihood, submodel)
            if boundary and boundary.converged and not _merit(best) > _merit(boundary) + _NO_GAIN:
                best = boundary
        return best

    def _on_boundary(self, likelihood: Likelihood, submodel: Submodel) -> Climb | None:
        """The fit with no overdispersion, or no structural zeros, if the model includes that."""
        part = likelihood.parts.get(submodel.part)
        if part is None:
            return self.best(submodel.family)
        # With predictors, the dispersion reaches its boundary by diverging, as any part does.
        if submodel.part != "zero" or not part.spans(np.ones(len(likelihood.y))):
            return None
        plain = self.best(submodel.family)
        inflated = self.target.for_family(Inflated(plain.likelihood.family.kernel))
        none = part.coordinates(np.full(len(likelihood.y), _NO_INFLATION - part.offset.max()))
        parameters = np.insert(plain.point.parameters, inflated.blocks["zero"].start, none)
        return Climb(inflated(parameters), plain.converged)

    def _inflated_starts(self, likelihood: Likelihood) -> Iterator[np.ndarray]:
        """A mixture can have several peaks: come from few structural zeros, and from many."""
        plain = self.rough(Family(likelihood.family.kernel)).at
        # A logit fit to the zeros and a fit to the other counts, kept off their plateaus.
        hurdle = self.rough(Hurdle(likelihood.family.base_kernel)).at
        floor = np.asarray(hurdle["count"])[likelihood.y > 0].max() - 15
        offset = likelihood.parts["zero"].offset
        any_zero = 2 * offset - np.clip(hurdle["zero"], -5, 5)
        # Inflation takes over some of the spread, but the dispersion must not start on its plateau.
        spread = np.maximum(plain.get("dispersion", -2.0), -2.0)
        yield likelihood.parameters_near(
            {"count": plain["count"], "zero": any_zero - 2.5, "dispersion": spread}
        )
        yield likelihood.parameters_near(
            {
                "count": np.maximum(hurdle["count"], floor),
                "zero": any_zero,
                "dispersion": spread - 1,
            }
        )


def _least_squares_start(likelihood: Likelihood) -> np.ndarray:
    """One weighted least-squares step from a first guess at each row's predictors."""
    y, family, part = likelihood.y, likelihood.family, likelihood.parts["count"]
    kernel, weights = family.base_kernel, likelihood.weights * family.reaches_count_part(y)
    guess = kernel.first_guess(y, weights, part.offset, likelihood.known)
    score, curvature = kernel.count_derivatives(y, {**likelihood.known, "count": guess})
    target = weights * (score - curvature * (guess - part.offset))
    start = np.zeros(likelihood.size)
    if family.zero_event:  # a hurdle
        share = np.clip(np.average(y > 0, weights=likelihood.weights), 0.1, 0.9)
        logits = np.log(share / (1 - share)) + ((y > 0) - share) / (share * (1 - share))
        start = likelihood.parameters_near({"zero": logits})
    information = part.weighted_gram(-weights * curvature)
    found = np.linalg.lstsq(information, target @ part.basis)[0]
    if family.is_proportional and part.has_intercept and part.near is None:
        # Most of what is left is in the level, which the totals give exactly. It saves a step.
        fitted_total = weights @ kernel.mean({"count": part.basis @ found + part.offset})
        found[0] += np.log(weights @ y / fitted_total) / part.transform[0, 0]
    start[likelihood.blocks["count"]] = found
    return start


def start_dispersion(likelihood: Likelihood, simpler_at: Linear) -> dict[str, Numbers]:
    """The dispersion's predictor by the method of moments, from a fit that has none."""
    family, weights = likelihood.family, likelihood.weights
    simpler = family.with_kernel(family.base_kernel)
    squares = (likelihood.y - simpler.mean(simpler_at)) ** 2 / (simpler.variance(simpler_at) + 0.01)
    excess = weights @ squares / weights.sum() - 1
    return {"dispersion": family.kernel.dispersion_start(excess, weights, simpler_at)}


def _highest(climbs: list[Climb]) -> Climb:
    return climbs[0] if len(climbs) == 1 else max(climbs, key=_merit)


def _merit(result: Climb) -> float:
    """The log-likelihood; a climb that was cut short must be clearly higher to count."""
    llf = result.point.llf
    if not np.isfinite(llf):
        return -np.inf
    return llf if result.converged else llf - 1e-4


def _is_near(point: Point, peak: Point) -> bool:
    gap = point.parameters - peak.parameters
    return np.abs(gap).max() < 0.3 and gap @ peak.information @ gap < 0.5 and point.llf < peak.llf


def _is_clear_of(submodel: Submodel, result: Climb) -> bool:
    """Whether a part is so well determined that the fit without it need not be tried."""
    block, information = result.likelihood.blocks.get(submodel.part), result.point.information
    if block is None or block.start == block.stop or not result.converged:
        return False
    if np.linalg.eigvalsh(information[block, block])[0] < 1 / _CLEAR**2:
        return False
    return bool(np.linalg.pinv(information, hermitian=True).diagonal()[block].max() < _CLEAR**2)


def _rival_starts(peak: Point) -> Iterator[np.ndarray]:
    """More starts, for the two kinds of peak that can have a higher one behind them."""
    likelihood = peak.likelihood
    # A Poisson fit that bends to meet one huge count looks as if it needed no overdispersion.
    for place, (lowest, _) in likelihood.bounds.items():
        if peak.parameters[place] <= lowest:
            yield np.where(np.arange(likelihood.size) == place, 1.0, peak.parameters)
    # A zero part that rests on few rows may peak again with its slopes turned round.
    if not isinstance(likelihood.family, Inflated) or not np.isfinite(peak.information).all():
        return
    zero, block = likelihood.parts["zero"], likelihood.blocks["zero"]
    if not zero.kept:
        return
    weakest = np.linalg.eigvalsh(peak.information[block, block])[0]
    if 1e-6 < weakest < 10:
        rare = zero.coordinates(-4 - zero.offset)
        for tilt in 2 * np.eye(len(rare))[1:5]:
            for side in (-1, 1):
                start = peak.parameters.copy()
                start[block] = rare + side * tilt
                yield start


def _finish_if_logarithmic(result: Climb) -> Climb:
    """Where the dispersion runs off as mu vanishes, follow the ridge to the end of its range."""
    likelihood, parameters = result.likelihood, result.point.parameters.copy()
    family, place = likelihood.family, likelihood.constant_dispersion
    if place is None or family.kernel_gives_zeros or not family.kernel.has_logarithmic_limit:
        return result
    highest = likelihood.dispersion_range[1]
    if not np.log(1e4) < parameters[place] < highest:
        return result
    fall = np.full(len(likelihood.y), highest - parameters[place])
    parameters[likelihood.blocks["count"]] -= likelihood.parts["count"].coordinates(fall)
    parameters[place] = highest
    limit = climb(likelihood, parameters, free=np.delete(np.eye(likelihood.size), place, axis=1))
    return limit if _merit(limit) > _merit(result) - _NO_GAIN else result
