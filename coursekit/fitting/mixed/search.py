"""Starting values for a model with random effects."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from coursekit.families.family import Family
from coursekit.families.parameters import Numbers
from coursekit.families.zeros import Inflated
from coursekit.fitting.likelihood import Likelihood
from coursekit.fitting.mixed.laplace import LaplaceLikelihood
from coursekit.fitting.search import Search, start_dispersion

_LEAST_SD = 0.15  # a start at zero could never leave it
_MOST_SD = 2.5


class MixedSearch(Search):
    """Starts from the fit without groups, and from how far each group lies from that."""

    target: LaplaceLikelihood

    @cached_property
    def _without_groups(self) -> Search:
        return Search(self.target.independent())

    def starts(self, likelihood: Likelihood) -> Iterator[np.ndarray]:
        assert isinstance(likelihood, LaplaceLikelihood)
        family = likelihood.family
        simplest = family if family.changes_zeros else Family(family.base_kernel)
        at = self._without_groups.rough(simplest).at
        if isinstance(family, Inflated):
            at["zero"] = np.clip(at["zero"], -4, 4)
        if "dispersion" in at:
            at["dispersion"] = np.clip(at["dispersion"], -2, 2)
            at["count"] = self._without_groups.rough(family.with_kernel(family.base_kernel)).at[
                "count"
            ]

        shifts, means, root, modes = self._by_moments(family.with_kernel(family.base_kernel), at)
        if not family.changes_zeros and family.kernel.dispersion:
            at |= start_dispersion(likelihood, at | {"count": at["count"] + shifts})
        start = likelihood.parameters_near(at | {"count": at["count"] + means})
        start[likelihood.blocks["groups"]] = np.tensordot(likelihood.layout.units, root)
        likelihood.start_modes_at(modes)
        yield start
        if isinstance(family, Inflated):  # the groups may explain zeros that looked structural
            rare = likelihood.parameters_near({"zero": np.asarray(at["zero"]) - 2.5})
            start = start.copy()
            start[likelihood.blocks["zero"]] = rare[likelihood.blocks["zero"]]
            yield start

    def _by_moments(
        self, family: Family, at: dict[str, Numbers]
    ) -> tuple[np.ndarray, float, np.ndarray, np.ndarray]:
        """Each row's shift by its groups' intercepts, the mean of those, Λ's blocks, and u.

        A group's intercept is about the log of its observed over its expected total. The factors
        take their turns from the coarsest, so that a nested one gets only what is left.
        """
        target, layout = self.target, self.target.layout
        weights = target.weights
        shifts, mean = np.zeros(len(weights)), 0.0
        root, modes = _LEAST_SD * np.eye(layout.width), np.zeros(layout.size)
        for factor in reversed(layout.factors):
            if not factor.groupings[0].predictor.has_intercept:
                continue
            expected = family.mean(at | {"count": at["count"] + shifts})
            observed, expected = (
                np.bincount(factor.codes, weights * v) for v in (target.y, expected)
            )
            ratios, noise = np.log((observed + 0.5) / (expected + 0.5)), 1 / (observed + 1)
            if family.kernel.has_trials:
                trials = np.bincount(factor.codes, weights * target.known["trials"])
                ratios -= np.log((trials - observed + 0.5) / (trials - expected + 0.5))
            centre = ratios.mean()
            sd = min(max(ratios.var() - noise.mean(), _LEAST_SD**2) ** 0.5, _MOST_SD)
            effects = (ratios - centre) * sd**2 / (sd**2 + noise)
            shifts, mean = shifts + centre + effects[factor.codes], mean + centre
            root[factor.first_effect, factor.first_effect] = sd
            modes[factor.places][:: factor.width] = effects / sd * factor.basis[0, 0]
        return shifts, mean, root, modes
