"""A quick part of benchmarks/error_rates.py: a true null is rejected at most 8% of the time."""

import pytest
from null_studies import Case, Study, assumptions
from related_studies import GEEStudy, GroupStudy, SeriesStudy, StratifiedStudy

MOST = 0.08
REPEATS = 400
EIGHT_CLUSTERS_IN_FOUR_ARMS = Study((2, 2, 2, 2), 3, cluster_size=10, cluster_spread=0.5)
THREE_ROWS_IN_ONE_ARM = Study((30, 3), 20, "negbin")
RARE_EVENTS = Study((500, 500), 0.01, exposure_spread=2.5)

CASES = [
    Case(THREE_ROWS_IN_ONE_ARM, "poisson", "robust"),
    Case(Study((5, 5), 5, slope=True), "poisson", "robust"),
    Case(Study((15, 15), 3, "skewed"), "poisson", "robust"),
    Case(Study((15, 15), 0.5, "binary"), "poisson"),
    Case(Study((15, 15), 3, "zip", slope=True), "zip", "robust"),
    Case(EIGHT_CLUSTERS_IN_FOUR_ARMS, "poisson"),
    Case(Study((25, 25), 3, cluster_size=4, cluster_spread=0.7, size_spread=1.3), "poisson"),
    Case(Study((15, 15), 2, weight_spread=1), "poisson"),
    Case(Study((5, 5), 4, "negbin1", empty_arms=5), "quasipoisson"),
    Case(Study((100, 100), 0.02, exposure_spread=2), "quasipoisson"),
    Case(RARE_EVENTS, "poisson", tests=assumptions),
    Case(Study((5, 5), 5, "negbin"), "negbin", tests=assumptions),
    Case(GroupStudy((3, 3), 3, cluster_size=10, sd=0.7), "poisson"),
    Case(GEEStudy((3, 3), 3, cluster_size=10, cluster_spread=0.5), "poisson"),
    Case(
        StratifiedStudy((4, 4), 3, cluster_size=8, cluster_spread=0.5, weight_spread=0.7), "poisson"
    ),
    Case(SeriesStudy((12, 12), 20, autocorrelation=0.7, lags=3), "poisson", "hac"),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_true_null_is_seldom_rejected(case):
    rates = case.rates(REPEATS)
    assert {name: rate for name, (rate, _) in rates.items() if rate > MOST} == {}
    # Withholding everything would pass too.
    assert max(given for _, given in rates.values()) > 0.7


@pytest.mark.parametrize("study", [EIGHT_CLUSTERS_IN_FOUR_ARMS, THREE_ROWS_IN_ONE_ARM], ids=str)
def test_the_simulation_catches_the_uncorrected_sandwich(study):
    rejected, _ = Case(study, "poisson", "HC0").rates(200)["count arm"]
    assert rejected > 0.15


def test_one_treated_cluster_gets_no_test():
    study = Study((39, 1), 3, cluster_size=5, cluster_spread=0.5)
    assert Case(study, "poisson").rates(50)["count arm"] == (0, 0)
