"""Simulating, scoring and bracketing new counts."""

import numpy as np
import pytest
from grouped import grouped
from numpy.testing import assert_allclose
from scipy import special, stats

import coursekit as ck

DATA, NEW = grouped(), grouped(seed=1)
POISSON = ck.fit("y ~ x", DATA, exposure="time")
MIXED = ck.fit("y ~ x + (1 | site)", DATA, exposure="time")


def test_a_score_is_scipys():
    means = POISSON.predict(NEW).estimate
    score = POISSON.score(NEW).data
    assert score["log_score"] == pytest.approx(-stats.poisson.logpmf(NEW.y, means).mean())
    assert score["deviance"] == pytest.approx(2 * special.kl_div(NEW.y, means).sum())


def test_a_score_over_groups_integrates_their_effects():
    nodes, weights = special.roots_hermitenorm(150)
    typical = MIXED.predict(NEW, groups="typical").estimate.to_numpy()
    means = np.outer(np.exp(MIXED.group_sd["site"] * nodes), typical)
    chances = np.average(stats.poisson.pmf(NEW.y, means), axis=0, weights=weights)
    found = MIXED.score(NEW, groups="average").data["log_score"]
    assert found == pytest.approx(-np.log(chances).mean(), rel=1e-4)


def test_with_little_doubt_an_interval_is_the_poisson_quantiles():
    model = ck.fit("y ~ x", DATA.assign(n=10**6), weights="n", weight_kind="frequency")
    found = model.predict(NEW[:30], interval="prediction", level=0.9)
    assert_allclose((found.conf_low, found.conf_high), stats.poisson.interval(0.9, found.estimate))


@pytest.mark.parametrize("family", ["poisson", "negbin", "genpoisson", "betabinomial"])
def test_simulated_counts_have_the_predicted_mean_and_fall_in_the_interval(family):
    trials = "tries" if family == "betabinomial" else None
    model = ck.fit("y ~ x + (1 | site)", DATA, family, trials=trials)
    row = NEW[:1].drop(columns="site")
    mean, low, high = model.predict(row, interval="prediction").iloc[0]
    counts = model.simulate(newdata=row.loc[[0] * 10_000], seed=1)
    assert abs(counts.mean() - mean) < 4 * counts.sem()
    assert counts.between(low, high).mean() > 0.945


def test_empty_and_incomplete_rows():
    assert MIXED.predict(NEW[:0], interval="prediction").empty
    assert MIXED.simulate(newdata=NEW[:0]).empty
    gap = NEW[:2].assign(x=[0, np.nan])
    assert MIXED.simulate(newdata=gap).isna().tolist() == [False, True]
    assert MIXED.score(gap).data["nobs"] == 1
    with pytest.raises(ck.InputError, match="No row is complete"):
        MIXED.score(NEW[:0])


def test_a_count_above_its_trials_is_refused():
    model, bad = ck.fit("y ~ x", DATA, "binomial", trials="tries"), NEW.assign(y=NEW.tries + 1)
    with pytest.raises(ck.InputError, match="tries"):
        model.score(bad)
    with pytest.raises(ck.InputError, match="tries"):
        ck.fit("y ~ x", bad, "binomial", trials="tries")
