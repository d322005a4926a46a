"""The figures from R that lesson 18 reproduces, at the precision printed."""

from test_published_figures import assert_prints_as, ratios

import coursekit as ck


def test_adjusted_visits_and_their_difference():
    formula = "visits ~ chronic + health + insurance + medicaid + sex + school_years"
    model = ck.fit(formula, ck.load("doctor_visits"), "negbin")
    assert_prints_as(ck.margins(model, "insurance").estimate, "4.418 6.285")
    gap = ck.margins(model, "insurance", compare="difference")
    assert_prints_as(gap.data[["estimate", "std_error"]], "1.867 0.218")


def test_the_saturated_model_gives_the_standardised_rates():
    model = ck.fit("deaths ~ smoker * age", ck.load("doll_hill"), exposure="person_years")
    assert_prints_as(ck.margins(model, "smoker", per=10_000).estimate, "30.06 42.67")


def test_pancreatitis_risk_ratio():
    trial = ck.load("pancreatitis")
    arms = trial.groupby("arm", observed=True)["pancreatitis"].agg(["sum", "size"])
    assert_prints_as(arms.loc[["indomethacin", "placebo"]], "27 295 52 307")
    model = ck.fit("pancreatitis ~ arm", trial, se="HC0")
    assert_prints_as(ratios(model).loc["arm[T.indomethacin]"], "0.540 0.349 0.836")
