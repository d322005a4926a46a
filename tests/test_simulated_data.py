"""The simulated data sets are what their script makes, and what the catalogue says they are."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coursekit as ck

FOLDER = Path(__file__).parents[1] / "datasets"
NAMES = ["brfss_simulated", "trial_simulated"]
SURVEY_FORMULA = "unhealthy_days ~ exercise + smoker + sex + age + income_band"


def ratios(model):
    return np.exp(model.params.iloc[1:]).tolist()


def test_the_script_reproduces_the_committed_files(tmp_path):
    subprocess.run([sys.executable, FOLDER / "simulate.py", tmp_path], check=True)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_bytes() for path in FOLDER.glob("*_simulated.csv")}
    assert len(written) == len(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_the_catalogue_says_simulated(name):
    assert "simulated" in ck.datasets().data.loc[name, "title"]
    assert ck.dictionary(name).notes[0].startswith("Simulated data")


def test_the_look_alike_is_near_the_published_summaries():
    survey = ck.load("brfss_simulated")
    days, age, income = survey.unhealthy_days, survey.age, survey.income_band
    assert (days.mean(), days.var(), days.median()) == pytest.approx((4.69, 79.79, 0), rel=0.01)
    assert (age.mean(), age.std(), age.min(), age.max()) == pytest.approx(
        (56, 16, 18, 80), rel=0.01
    )
    assert (income.mean(), income.std()) == pytest.approx((5.85, 2.11), rel=0.01)
    assert set(income) == set(range(1, 9))
    groups = [survey.exercise == "yes", survey.smoker == "current", survey.sex == "male"]
    assert np.mean(groups, axis=1) == pytest.approx([0.73, 0.34, 0.54], abs=0.01)


def test_the_look_alike_is_near_the_published_poisson_fits():
    survey = ck.load("brfss_simulated")
    assert ratios(ck.fit("unhealthy_days ~ smoker", survey)) == pytest.approx([1.68], abs=0.01)
    model = ck.fit(SURVEY_FORMULA, survey)
    assert ratios(model) == pytest.approx([0.73, 1.21, 1.52, 0.98, 0.90], abs=0.01)
    measures = (model.deviance / model.df_resid, model.dispersion, model.aic)
    assert measures == pytest.approx((11.32, 16.0, 63_891), rel=0.03)


def test_the_look_alike_is_near_the_published_negative_binomial_which_was_not_a_target():
    model = ck.fit(SURVEY_FORMULA, ck.load("brfss_simulated"), "negbin")
    assert ratios(model) == pytest.approx([0.69, 1.24, 1.56, 0.98, 0.88], abs=0.05)
    assert model.theta == pytest.approx(0.155, abs=0.02)
    assert model.aic == pytest.approx(19_878, rel=0.03)


def test_the_look_alike_has_a_ceiling_and_heaps():
    people = ck.load("brfss_simulated").unhealthy_days.value_counts()
    assert set(people.index) == set(range(31))
    for heap in (5, 10, 15, 30):
        assert people[heap] > 5 * max(people[heap - 1], people.get(heap + 1, 0))


def test_the_trial_is_balanced_and_agrees_with_its_stated_truth():
    trial = ck.load("trial_simulated")
    assert trial.arm.value_counts().tolist() == [150, 150]
    assert set(trial.weeks) == {12}
    model = ck.fit("adverse_events ~ arm + I(age / 10) + sex + severity", trial, "negbin")
    errors = (model.params.iloc[1:] - np.log([1.6, 1.1, 1, 1.12])) / model.bse.iloc[1:]
    assert errors.abs().max() < 2.5
    assert abs(model.theta - 2) < 2.5 * model.theta_se
