"""Find the highest peak of a likelihood: starting values, rival peaks and boundaries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coursekit.errors import ConvergenceError
from coursekit.fitting.families import FAMILIES, POISSON, Family
from coursekit.fitting.far_rows import search_past_far_rows
from coursekit.fitting.likelihood import Likelihood, Point
from coursekit.fitting.newton import Climb, climb
from coursekit.fitting.solution import Solution, examine

_NO_GAIN = 1e-7  # a richer model that gains less log-likelihood than this is on its boundary
_NO_INFLATION = -40.0  # a logit at which structural zeros are gone, to working precision


def maximise(likelihood: Likelihood) -> Solution:
    """The maximum likelihood solution, or an error: never a fit that stopped short."""
    name = likelihood.family.name
    likelihood, (point, converged) = search_past_far_rows(
        likelihood, lambda target: _Search(target).best(target.family)
    )
    if not converged:
        advice = "The data may not support this model: try fewer terms, or a simpler family."
        if np.ptp(likelihood.parts["count"].offset) > 40:
            advice = "The offset is huge: write offset(log(t)), not offset(t), or use exposure=."
        raise ConvergenceError(
            f"The {name} fit did not reach a maximum of the likelihood, so "
            f"there is no answer to show. {advice}"
        )
    return examine(likelihood, point)


class _Search:
    """Fits a family's simpler relatives first: they are its starting points and its boundaries."""

    def __init__(self, target: Likelihood) -> None:
        self.target = target
        self._found: dict[str, tuple[Likelihood, Climb]] = {}

    def best(self, family: Family) -> tuple[Likelihood, Climb]:
        if family.name not in self._found:
            self._found[family.name] = self._search(self._likelihood(family))
        return self._found[family.name]

    def _likelihood(self, family: Family) -> Likelihood:
        parts = {n: p for n, p in self.target.parts.items() if n == "count" or family.zero_event}
        return replace(self.target, family=family, parts=parts)

    def _search(self, likelihood: Likelihood) -> tuple[Likelihood, Climb]:
        climbs: list[Climb] = []

        def repeats_a_climb(point: Point) -> bool:
            return any(done.converged and _is_near(point, done.point) for done in climbs)

        for start in self._starts(likelihood):
            climbs.append(climb(likelihood, start, give_up=repeats_a_climb))
        for start in _rival_starts(likelihood, _highest(climbs).point):
            climbs.append(climb(likelihood, start, give_up=repeats_a_climb))
        best = _highest(climbs)
        if "alpha" in likelihood.blocks:
            best = _finish_if_logarithmic(likelihood, best)
        choice = likelihood, best
        for boundary in self._boundaries(likelihood):
            if boundary[1].converged and not _merit(choice[1]) > _merit(boundary[1]) + _NO_GAIN:
                choice = boundary
        return choice

    def _boundaries(self, likelihood: Likelihood) -> Iterator[tuple[Likelihood, Climb]]:
        """The fits with no overdispersion, and with no structural zeros."""
        family = likelihood.family
        if family.kernel.has_alpha:
            yield self.best(family.relative(kernel=POISSON))
        if family.zeros == "inflated" and likelihood.parts["zero"].spans(
            np.ones(len(likelihood.y))
        ):
            plain, (point, converged) = self.best(family.relative(zeros="plain"))
            inflated = self._likelihood(plain.family.relative(zeros="inflated"))
            zero = inflated.parts["zero"]
            none = zero.coordinates(np.full(len(plain.y), _NO_INFLATION - zero.offset.max()))
            parameters = np.insert(point.parameters, plain.blocks["count"].stop, none)
            yield inflated, Climb(inflated(parameters), converged)

    def _starts(self, likelihood: Likelihood) -> Iterator[np.ndarray]:
        family = likelihood.family
        if family.zeros == "plain" and not family.kernel.has_alpha:
            yield _least_squares_start(likelihood)
            return
        count = likelihood.blocks["count"]
        if family.kernel.has_alpha:
            simpler, (point, _) = self.best(family.relative(kernel=POISSON))
            yield np.append(point.parameters, _log_alpha_by_moments(likelihood, simpler, point))
        if family.zeros == "inflated":
            # A mixture can have several peaks: come from many structural zeros, and from few.
            plain = self.best(family.relative(zeros="plain"))[1].point.parameters
            # Inflation takes over some of the spread, but alpha must not start on its plateau.
            found = max([-2.0, *plain[count.stop :]])
            log_alpha = np.full(int(family.kernel.has_alpha), found)
            hurdle = self._hurdle()
            any_zero = -hurdle[count.stop :]
            lower = likelihood.parts["zero"].coordinates(np.full(len(likelihood.y), -2.5))
            yield np.concatenate([plain[count], any_zero + lower, log_alpha])
            yield np.concatenate([hurdle[count], any_zero, log_alpha - 1])
        elif not family.kernel.has_alpha:
            poisson = self.best(FAMILIES["poisson"])[1].point.parameters
            yield np.pad(poisson, (0, likelihood.size - len(poisson)))

    def _hurdle(self) -> np.ndarray:
        """A logit fit to the zeros and a fit to the other counts, kept off their plateaus."""
        likelihood, (point, _) = self.best(FAMILIES["hurdle_poisson"])
        at = likelihood.linear(point.parameters)
        limits = {"count": (at["count"][likelihood.y > 0].max() - 15, None), "zero": (-5, 5)}
        return np.concatenate(
            [
                part.coordinates(np.clip(at[name], *limits[name]) - part.offset)
                for name, part in likelihood.parts.items()
            ]
        )


def _highest(climbs: list[Climb]) -> Climb:
    return climbs[0] if len(climbs) == 1 else max(climbs, key=_merit)


def _merit(result: Climb) -> float:
    """The log-likelihood; a climb that was cut short must be clearly higher to count."""
    llf = result.point.llf
    return llf - 1e-4 * (not result.converged) if np.isfinite(llf) else -np.inf


def _is_near(point: Point, peak: Point) -> bool:
    gap = point.parameters - peak.parameters
    return np.abs(gap).max() < 0.3 and gap @ peak.information @ gap < 0.5 and point.llf < peak.llf


def _rival_starts(likelihood: Likelihood, peak: Point) -> Iterator[np.ndarray]:
    """More starts, for the two kinds of peak that can have a higher one behind them."""
    # A Poisson fit that bends to meet one huge count looks as if it needed no overdispersion.
    if "alpha" in likelihood.blocks and peak.parameters[-1] <= likelihood.log_alpha_range[0]:
        yield np.append(peak.parameters[:-1], 1.0)
    # A zero part that rests on few rows may peak again with its slopes turned round.
    if likelihood.family.zeros != "inflated" or not np.isfinite(peak.information).all():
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


def _least_squares_start(likelihood: Likelihood) -> np.ndarray:
    """One weighted least-squares step from means halfway between the counts and the crude rate."""
    y, weights, part = likelihood.y, likelihood.weights, likelihood.parts["count"]
    exposure = np.exp(part.offset - part.offset.max())
    mu = (y + exposure * (weights @ y) / (weights @ exposure)) / 2 + 1e-10 * likelihood.unit
    root = np.sqrt(weights * mu)
    weighted = part.basis.T * root
    working = np.log(mu) - part.offset + (y - mu) / mu
    return np.linalg.lstsq(weighted @ weighted.T, weighted @ (root * working))[0]


def _log_alpha_by_moments(likelihood: Likelihood, simpler: Likelihood, point: Point) -> float:
    at = simpler.linear(point.parameters)
    mean, variance = simpler.family.mean(at), simpler.family.variance(at)
    excess = likelihood.weights @ ((likelihood.y - mean) ** 2 / (variance + 0.01) - 1)
    per_alpha = likelihood.weights @ mean ** (likelihood.family.kernel.power - 1)
    return float(np.log(max(excess, 0.3 * likelihood.weights.sum()) / per_alpha))


def _finish_if_logarithmic(likelihood: Likelihood, result: Climb) -> Climb:
    """Where alpha runs off as mu vanishes, follow the ridge to the end of alpha's range."""
    parameters, highest = result.point.parameters.copy(), likelihood.log_alpha_range[1]
    distance = highest - parameters[-1]
    if not 0 < distance < highest - np.log(1e4) or likelihood.family.is_proportional:
        return result
    count = likelihood.parts["count"]
    parameters[likelihood.blocks["count"]] -= count.coordinates(
        np.full(len(count.offset), distance)
    )
    parameters[-1] = highest
    limit = climb(likelihood, parameters, free=np.eye(likelihood.size)[:, :-1])
    return limit if _merit(limit) > _merit(result) - _NO_GAIN else result
