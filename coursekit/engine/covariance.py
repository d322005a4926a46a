"""Model-based and sandwich covariances of the parameters."""

import numpy as np

from coursekit.engine.solution import Solution


def model_covariance(solution: Solution) -> np.ndarray:
    likelihood, information = solution.likelihood, solution.point.information
    if likelihood.family.name == "negbin":
        # As R's glm.nb: the expected information, in which theta and the rest are unrelated.
        mu, alpha = likelihood.family.kernel_at(solution.at)
        basis = likelihood.bases["count"]
        information = np.diag(np.diag(information))
        information[:-1, :-1] = (basis.T * (likelihood.weights * mu / (1 + alpha * mu))) @ basis
    return solution.inverse(information)


def sandwich_covariance(solution: Solution, clusters: np.ndarray | None) -> np.ndarray:
    """HC0 or, with clusters, HC1 with the usual factor for their number."""
    likelihood = solution.likelihood
    scores = likelihood.scores(solution.point.parameters)
    weighted = scores.T * likelihood.weights
    if clusters is None:
        meat = weighted @ scores
    else:
        totals = np.array([np.bincount(clusters, column) for column in weighted])
        groups, rows = totals.shape[1], likelihood.weights.sum()
        coefficients = likelihood.size - likelihood.family.kernel.has_alpha
        meat = totals @ totals.T * groups / (groups - 1) * (rows - 1) / (rows - coefficients)
    bread = model_covariance(solution)
    return bread @ meat @ bread
