"""Lesson 16 is a template: its cells must work with other files, and with slips in the settings."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import coursekit as ck

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
LESSON = nbformat.read(NOTEBOOKS / "16_your_own_data.ipynb", 4)
CELLS = [cell.source for cell in LESSON.cells if cell.cell_type == "code"]


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run the lesson with some settings changed, on the sample or on `frame` saved as a file."""
    monkeypatch.chdir(NOTEBOOKS)
    figures = {}

    def show(description):
        figures[description] = plt.gcf()
        plt.close("all")

    monkeypatch.setattr(ck.plot, "show", show)

    def run(frame=None, file="mine.csv", **settings):
        if frame is not None:
            save = frame.to_excel if file.endswith(".xlsx") else frame.to_csv
            save(path := tmp_path / file, index=False)
            settings = {"PATH": path, "EXPOSURE": None, "ADJUST_FOR": []} | settings
        names = {}
        with plt.rc_context():
            for source in CELLS:
                exec(source, names)
                if source.startswith("# SETTINGS"):
                    names |= {name: value for name, value in settings.items() if name in names}
        assert set(settings) <= set(names)
        names["draft"] = " ".join(names["draft"].split())
        return names | {"figures": figures}

    return run


def drafted(result, words):
    """The first number after these words in the draft."""
    return float(re.search(re.escape(words) + r" (\d+\.\d+)", result["draft"])[1])


def two_groups(means, rows=3000, always_zero=(0, 0), theta=2):
    """Negative binomial counts `y`, with these rates per unit of `t` in groups a and b of `g`."""
    rng = np.random.default_rng(0)
    group, time = rng.integers(2, size=rows), rng.uniform(0.5, 1.5, rows)
    counts = rng.poisson(time * np.take(means, group) * rng.gamma(theta, 1 / theta, rows))
    counts *= rng.random(rows) >= np.take(always_zero, group)
    return pd.DataFrame({"g": np.take(["a", "b"], group), "t": time, "y": counts})


def bending_confounder():
    """`g` has no effect on `y`, but both are higher in the young and in the old."""
    rng = np.random.default_rng(2)
    age = rng.uniform(20, 80, 1000)
    bend = ((age - 50) / 30) ** 2
    group = np.where(rng.random(1000) < 0.15 + 0.7 * bend, "b", "a")
    counts = rng.poisson(np.exp(0.3 + 1.2 * bend) * rng.gamma(2, 0.5, 1000))
    return pd.DataFrame({"g": group, "age": age, "y": counts})


def test_the_default_has_robust_errors_and_the_draft_has_the_plotted_rates(run):
    result = run()
    assert (result["model"].family, result["model"].se) == ("negbin", "robust")
    assert "0.64 (0.46 to 0.88)" in result["draft"]
    for rate in result["ax"].lines[0].get_ydata():
        assert f"was {rate:.2f}" in result["draft"]
    assert result["ax"].get_ylim()[0] <= 0
    assert not result["cautions"]


def test_capitals_quotes_and_missing_brackets_do_not_matter(run):
    result = run(
        PATH=" data\\falls_simulated.csv",
        OPTIONS={"Decimal": ","},
        COUNT="falls ",
        MAIN=["EXERCISE CLASS"],
        ADJUST_FOR="walking aid",
        CLUSTER="None",
        PER="100",
        FAMILY="Poisson",
        CODES={"FALLS": {"1": None}},
        REFERENCES={"exercise class": "YES", "Walking Aid": "Unaided"},
    )
    terms = " ".join(result["model"].params.index)
    assert re.findall(r"\[T\.(\w+)]", terms) == ["no", "frame", "stick"]
    assert 1 not in result["used"]["Falls"].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"PATH": "Falls_Simulated"}, "Write PATH = 'data/falls_simulated.csv'"),
        ({"PATH": "data/ships.csv"}, "Write PATH = '../datasets/ships.csv'"),
        ({"PATH": "mine.csv"}, "PATH cannot be 'mine.csv'.*Upload it.*'data/falls_simulated.csv'"),
        ({"OPTIONS": "2024"}, "OPTIONS needs this form"),
        ({"OPTIONS": {"sep": ";"}}, "OPTIONS cannot have 'sep'.*'separator'"),
        ({"PER": 0}, "PER cannot be 0"),
        ({"MAIN": "Age", "COMPARE": {90, 80}}, "COMPARE needs two"),
        ({"COUNT": "Fals"}, "COUNT cannot be 'Fals'.*'Falls'"),
        ({"COUNT": "Walking aid", "ADJUST_FOR": []}, "COUNT needs numbers"),
        ({"MAIN": ["Age", "Walking aid"]}, "MAIN needs exactly one"),
        ({"ADJUST_FOR": "Age, Walking aid"}, "ADJUST_FOR cannot be.*'Age'"),
        ({"REFERENCES": {"Walking aid": "cane"}}, "REFERENCES cannot be 'cane'.*'stick'"),
        ({"REFERENCES": "unaided"}, "REFERENCES needs this form"),
        ({"CODES": {"Falls": 99}}, "CODES needs this form"),
        ({"CURVES": "Walking aid"}, "CURVES cannot be.*'Age'"),
        ({"CURVES": "Age", "STRAIGHT": "age"}, "STRAIGHT and CURVES both have 'Age'"),
        ({"FAMILY": "nb"}, "FAMILY cannot be 'nb'.*'negbin'"),
        ({"PER": "a year"}, "PER cannot be"),
        ({"MAIN": "Age", "COMPARE": 10}, "COMPARE needs two"),
        ({"MAIN": "Age", "COMPARE": [80, 30]}, "COMPARE needs two.*between 69 and 98"),
        ({"MAIN": "Days observed"}, "EXPOSURE cannot be 'Days observed'"),
        ({"CODES": {"Age": {80: "?"}}}, r"write CODES = \{'Age': \{'\?': None}}"),
        ({"CODES": {"Age": {80: 0}}, "LOGS": "Age"}, "LOGS cannot have 'Age'"),
        ({"CODES": {"Falls": {0: None}}, "FAMILY": "zinb"}, "Falls has no zeros"),
    ],
)
def test_a_setting_that_cannot_be_used_is_named(run, settings, message):
    with pytest.raises(ck.InputError, match=message):
        run(**settings)


def test_clusters_and_a_logged_predictor_give_the_result_of_lesson_15(run):
    plan = {"COUNT": "seizures", "MAIN": "treatment", "ADJUST_FOR": "baseline"}
    result = run(ck.load("seizures"), **plan, LOGS="baseline", CLUSTER="patient")
    assert "0.77 (0.56 to 1.07)" in result["draft"]
    assert "59 clusters" in result["draft"]
    assert "Without the most influential cluster: 0.73 (0.53 to 1.01)" in result["draft"]


def test_a_numeric_predictor_is_compared_at_two_values(run):
    result = run(MAIN="Age", ADJUST_FOR=None, COMPARE=["90", 80], STRAIGHT="Age")
    per_year = result["model"].tidy(exponentiate=True).estimate.iloc[1]
    assert f"was {per_year**10:.2f} (" in result["draft"]


def test_numbers_can_be_levels_and_their_reference_can_be_in_quotes(run):
    result = run(ck.load("seizures"), COUNT="seizures", MAIN="period", REFERENCES={"period": "3"})
    assert (result["reference"], result["compared"]) == (3, [1, 2, 4])


def test_yes_or_no_gives_risks(run):
    codes = {"died": {"Yes": 1, "No": "0"}}
    result = run(ck.load("hospital_stays"), COUNT="died", MAIN="over_80", CODES=codes)
    assert result["model"].measure == "Risk ratio"
    assert "risk was 0.310" in result["draft"]


def test_counts_without_zeros_are_pointed_out(run, capsys):
    run(ck.load("hospital_stays"), COUNT="days", MAIN="hmo")
    assert "days has no zeros" in capsys.readouterr().out


@pytest.mark.parametrize("family", ["zinb", "hurdle_negbin"])
def test_groups_that_differ_in_their_zeros_get_their_own_means(run, family):
    frame = two_groups([1.5, 3], always_zero=[0.2, 0.6])
    result = run(frame, COUNT="y", MAIN="g", FAMILY=family)
    a, b = frame.groupby("g")["y"].mean()
    assert drafted(result, "the estimated mean was") == pytest.approx(a, abs=0.01)
    assert drafted(result, "(95% CI) was") == pytest.approx(b / a, abs=0.01)
    assert drafted(result, "negative binomial family:") == pytest.approx(b / a, abs=0.01)
    assert "The zero part had the same predictors" in result["draft"]
    assert "overall, from both parts" in result["draft"]


def test_the_draft_names_the_exposure_in_the_zero_part_of_a_hurdle(run):
    assert "count part, and the log of Days observed." in run(FAMILY="hurdle_negbin")["draft"]


def test_truncated_counts_with_an_exposure_give_the_true_rates(run):
    frame = two_groups([0.5, 1], rows=10_000).query("y > 0")
    result = run(frame, COUNT="y", MAIN="g", EXPOSURE="t", PER=1, FAMILY="truncated_negbin")
    baseline, ratio = np.exp(result["model"].params)
    assert (baseline, ratio) == pytest.approx((0.5, 2), rel=0.15)
    assert drafted(result, "the estimated rate was") == pytest.approx(baseline, abs=0.001)
    assert drafted(result, "(95% CI) was") == round(ratio, 2)
    assert result["sensitivity"].iloc[0, 0].startswith(f"{ratio:.2f}")
    assert "among rows with an event" in result["ax"].get_ylabel()


def test_truncated_counts_without_an_exposure_give_both_ratios_by_name(run):
    frame = two_groups([0.5, 1]).query("y > 0")
    result = run(frame, COUNT="y", MAIN="g", FAMILY="truncated_negbin")
    a, b = frame.groupby("g")["y"].mean()
    assert "among rows with at least one event" in result["draft"]
    assert drafted(result, "(95% CI) was") == pytest.approx(b / a, abs=0.01)
    in_table = np.exp(result["model"].params.iloc[1])
    assert drafted(result, "With the zeros put back, that ratio was") == round(in_table, 2)


def test_no_rate_is_drafted_where_the_missing_zeros_cannot_be_estimated(run):
    frame = two_groups([1, 1], rows=500)
    frame["y"] = np.random.default_rng(0).zipf(2.2, 500)
    with pytest.raises(ck.InputError, match=r"the rates, cannot be.*only if an event cannot"):
        run(frame, COUNT="y", MAIN="g", EXPOSURE="t", FAMILY="truncated_negbin")


@pytest.mark.parametrize("family", ["truncated_poisson", "hurdle_poisson", "zip"])
def test_a_family_that_overdispersion_would_bias_is_refused(run, family):
    frame = two_groups([2, 4], rows=500)
    frame = frame.query("y > 0") if family == "truncated_poisson" else frame
    with pytest.raises(ck.InputError, match=r"y is overdispersed.*Write FAMILY"):
        run(frame, COUNT="y", MAIN="g", FAMILY=family)


def test_a_confounder_that_bends_makes_no_false_effect(run):
    result = run(bending_confounder(), COUNT="y", MAIN="g", ADJUST_FOR="age")
    assert drafted(result, "Unadjusted:") > 1.2
    assert drafted(result, "(95% CI) was") == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("setting", ["STRAIGHT", "LOGS"])
def test_no_draft_is_written_from_a_line_that_gives_another_answer_than_a_curve(run, setting):
    with pytest.raises(ck.InputError, match=r"Write CURVES = \['age']"):
        run(bending_confounder(), COUNT="y", MAIN="g", ADJUST_FOR="age", **{setting: "age"})


@pytest.mark.parametrize("family", ["negbin", "quasipoisson"])
def test_a_bend_shows_in_the_residuals_along_its_predictor(run, family):
    frame = bending_confounder().assign(g=["a", "b"] * 500)
    result = run(frame, COUNT="y", MAIN="g", ADJUST_FOR="age", STRAIGHT="age", FAMILY=family)
    (figure,) = (f for words, f in result["figures"].items() if words.startswith("Mean residuals"))
    means = figure.axes[0].lines[0].get_ydata()
    assert min(means[0], means[-1]) > 0.3 > 0 > max(means[3:7])


def test_tied_predictors_get_curves_and_a_small_file_gets_lines(run):
    frame, rng = two_groups([2, 4], rows=300), np.random.default_rng(1)
    frame = frame.assign(rare=rng.poisson(0.4, 300), three=rng.integers(3, size=300))
    draft = run(frame, COUNT="y", MAIN="g", ADJUST_FOR=["rare", "three"])["draft"]
    assert "rare had a natural spline with 3" in draft
    assert "three had a natural spline with 2" in draft
    assert "t had one slope" in run(frame[:20], COUNT="y", MAIN="g", ADJUST_FOR="t")["draft"]


def test_a_ratio_that_cannot_be_estimated_is_not_drafted(run):
    frame = two_groups([2, 4], rows=100)
    with pytest.raises(ck.InputError, match="The ratio for 'g' cannot be estimated"):
        run(frame.assign(copy=frame["g"]), COUNT="y", MAIN="g", ADJUST_FOR="copy")


def test_a_risk_above_one_is_not_drafted(run):
    frame = pd.DataFrame({"x": np.linspace(0, 1, 200)})
    frame["y"] = (np.random.default_rng(0).random(200) < 2 * frame["x"] - 0.4).astype(int)
    with pytest.raises(ck.InputError, match="risk is above 1"):
        run(frame, COUNT="y", MAIN="x", COMPARE=[0.85, 0.7])


def test_a_small_table_has_its_raw_ratio_and_its_dispersion(run):
    plan = {"COUNT": "deaths", "MAIN": "smoker", "ADJUST_FOR": "age", "EXPOSURE": "person_years"}
    result = run(ck.load("doll_hill"), **plan)
    assert drafted(result, "Unadjusted:") == 1.72
    assert "Pearson dispersion was 2.79" in result["draft"]


def test_quasi_poisson_keeps_its_residual_plots(run):
    plan = {"COUNT": "deaths", "MAIN": "smoker", "ADJUST_FOR": "age", "EXPOSURE": "person_years"}
    figures = run(ck.load("doll_hill"), **plan, FAMILY="quasipoisson")["figures"]
    assert any(words.startswith("Four residual plots") for words in figures)
    assert not any("rootogram" in words for words in figures)


def test_adjusting_for_an_exposure_that_events_end_hides_the_effect_and_is_warned_of(run, capsys):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=2000)
    days = rng.exponential(300 / 0.6**group)
    frame = pd.DataFrame({"g": group, "t": np.minimum(days, 365), "y": (days < 365).astype(int)})
    result = run(frame, COUNT="y", MAIN="g", EXPOSURE="t", ADJUST_FOR="t")
    assert drafted(result, "Unadjusted:") == pytest.approx(0.6, abs=0.07)
    assert drafted(result, "(95% CI) was") > 0.85
    assert "t is both the exposure and a predictor" in capsys.readouterr().out
    assert "take it out of ADJUST_FOR" in result["draft"]


@pytest.mark.parametrize("file", ["mine.csv", "mine.xlsx"])
def test_a_few_dates_are_levels(run, file):
    dates = pd.to_datetime(["2024-05-01", "2024-03-01", "2024-04-01"] * 20 + [None])
    frame = two_groups([2, 4], rows=61).assign(day=dates)
    result = run(frame, file, COUNT="y", MAIN="day", REFERENCES={"day": "2024-04-01"})
    assert (result["reference"], result["compared"]) == ("2024-04-01", ["2024-03-01", "2024-05-01"])
    assert "60 of the 61 rows" in result["draft"]


@pytest.mark.parametrize("file", ["mine.csv", "mine.xlsx"])
def test_many_dates_are_refused_with_advice(run, file):
    frame = two_groups([2, 4], rows=60).assign(day=pd.date_range("2024-01-01", periods=60))
    with pytest.raises(ck.InputError, match=r"'day' has 60 different values.*such as the year"):
        run(frame, file, COUNT="y", MAIN="g", ADJUST_FOR="day")


def test_more_than_fifty_labels_need_to_be_listed_as_categories(run):
    towns = [f"T{row % 51}" for row in range(400)]
    frame = two_groups([2, 4], rows=400).assign(town=towns)
    plan = {"COUNT": "y", "MAIN": "g", "ADJUST_FOR": "town"}
    with pytest.raises(ck.InputError, match=r"'town' has 51 different.*CATEGORIES.*CLUSTER"):
        run(frame, **plan)
    assert len(run(frame, **plan, CATEGORIES="town")["model"].params) == 52


SEIZURES = {"COUNT": "seizures", "MAIN": "treatment", "LOGS": "baseline"}


def differenced(result):
    found = re.search(r"difference \(95% CI\) was (\S+) \((\S+) to (\S+)\)", result["draft"])
    return [float(number) for number in found.groups()]


def test_a_difference_of_risks_has_the_textbook_interval(run):
    plan = {"COUNT": "pancreatitis", "MAIN": "treatment", "DIFFERENCES": "true"}
    frame = pd.DataFrame({"treatment": ["a"] * 307 + ["b"] * 295})
    frame["pancreatitis"] = np.repeat([1, 0, 1, 0], [52, 255, 27, 268])
    a, b = 52 / 307, 27 / 295
    margin = 1.96 * np.sqrt(a * (1 - a) / 307 + b * (1 - b) / 295)
    expected = [b - a, b - a - margin, b - a + margin]
    assert differenced(run(frame, **plan)) == pytest.approx(expected, abs=0.001)


def test_a_difference_of_rates_is_per_the_same_exposure_as_the_rates(run):
    result = run(DIFFERENCES=True)
    rates = drafted(result, "the adjusted rate was"), drafted(result, "it was")
    assert differenced(result)[0] == pytest.approx(rates[1] - rates[0], abs=0.015)


def test_a_group_gives_the_mixed_model_of_lesson_19(run):
    plan = SEIZURES | {"ADJUST_FOR": ["baseline"], "GROUP": "Patient", "DIFFERENCES": True}
    result = run(ck.load("seizures"), **plan)
    assert drafted(result, "(95% CI) was") == 0.72
    assert "a random intercept for patient (59 groups)" in result["draft"]
    assert "Without the most influential group" in result["draft"]
    means = drafted(result, "the adjusted mean was"), drafted(result, "it was")
    assert differenced(result)[0] == pytest.approx(means[1] - means[0], abs=0.015)
    assert any(words.startswith("Each group's effect") for words in result["figures"])
    with pytest.raises(ck.InputError, match=r"overdispersed within its groups.*'negbin'"):
        run(ck.load("seizures"), **plan, FAMILY="poisson")


def test_a_group_keeps_the_coverage_of_a_predictor_that_varies_within_it(run):
    def trial(seed, sd):
        """No effect on average, but each group has an effect of its own, with this SD."""
        rng, site, arm = np.random.default_rng(seed), np.arange(800) // 40, np.arange(800) % 2
        logs = rng.normal(0, 0.4, 20)[site] + rng.normal(0, sd, 20)[site] * (arm - 0.5)
        counts = rng.poisson(4 * np.exp(logs) * rng.gamma(5, 0.2, 800))
        return pd.DataFrame({"site": site, "g": np.take(["a", "b"], arm), "y": counts})

    result = run(trial(0, 0.4), COUNT="y", MAIN="g", GROUP="site", DIFFERENCES=True)
    assert "let the effect of g differ between groups" in result["draft"]

    def coverage(sd, **changes):
        plan = result["planned"] | changes
        fits = [result["fit"](**plan | {"rows": trial(seed, sd)}) for seed in range(40)]
        rows = [result["contrast"](fitted, "b") for fitted in fits]
        return np.mean([row.conf_low < 1 < row.conf_high for row in rows])

    assert min(coverage(0), coverage(0.4)) >= 0.85
    assert coverage(0.4, effect_differs=False) < 0.8


@pytest.mark.parametrize(("straight", "shift"), [("uvb", 0), ("uvb", 2000), (None, 0)])
def test_a_group_does_not_find_that_sunlight_protects(run, straight, shift):
    melanoma = ck.load("melanoma")
    melanoma["uvb"] += shift
    plan = {"COUNT": "deaths", "MAIN": "uvb", "EXPOSURE": "expected", "GROUP": "nation"}
    result = run(melanoma, **plan, STRAIGHT=straight, COMPARE=[shift + 1, shift])
    row = result["contrast"](result["model"], shift + 1)
    assert 0.8 < row.conf_low < 1 < row.conf_high < 1.5
    assert "The table's ratios are for a typical group" in result["draft"]


def test_a_working_correlation_gives_gee(run):
    plan = {"ADJUST_FOR": "baseline", "CLUSTER": "patient", "CORRELATION": "Exchangeable"}
    result = run(ck.load("seizures"), **SEIZURES, **plan, FAMILY="poisson")
    assert result["model"].correlation == pytest.approx(0.4, abs=0.01)
    assert "by GEE with an exchangeable" in result["draft"]


def test_a_series_in_any_order_gives_the_newey_west_error_of_lesson_20(run):
    belts = ck.load("seat_belts").sample(frac=1, random_state=0)
    angle = 2 * np.pi * belts["month"] / 12
    belts = belts.assign(sine=np.sin(angle), cosine=np.cos(angle))
    terms = ["t", "sine", "cosine"]
    plan = {"COUNT": "drivers_killed", "MAIN": "law", "ADJUST_FOR": terms, "STRAIGHT": terms}
    result = run(belts, **plan, TIME="t", LAGS="3", FAMILY="poisson")
    assert result["model"].bse.iloc[1] == pytest.approx(0.0456, abs=0.00005)
    assert drafted(result, "(95% CI) was") == 0.87
    assert "Newey-West errors, in order of t (3 lags)" in result["draft"]
    assert any("autocorrelation" in words for words in result["figures"])


def test_a_series_with_dates_and_no_trend_is_warned_of(run):
    frame = two_groups([2, 4], rows=60).assign(day=pd.date_range("2024-01-01", periods=60))
    result = run(frame, COUNT="y", MAIN="g", TIME="day")
    assert (result["model"].family, result["model"].se) == ("negbin", "hac")
    assert "day orders the series, but is not a predictor" in result["draft"]


def test_a_survey_with_two_units_in_each_stratum_keeps_every_sensitivity_analysis(run):
    row = np.arange(600)
    frame = two_groups([2, 4], rows=600).assign(stratum=row % 15, unit=row // 300)
    design = {"SURVEY_WEIGHTS": "t", "STRATA": "stratum", "CLUSTER": "unit"}
    result = run(frame, COUNT="y", MAIN="g", **design, DIFFERENCES=True)
    a, b = (np.average(rows["y"], weights=rows["t"]) for _, rows in frame.groupby("g"))
    assert differenced(result)[0] == pytest.approx(b - a, abs=0.01)
    assert result["model"].df_resid == 30 - 15 - 1
    assert "(30 clusters), and t as survey weights, within the strata" in result["draft"]
    assert "Without the most influential cluster" in result["draft"]


@pytest.mark.parametrize(
    "settings",
    [{"MAXIMUM": 10}, {"MAXIMUM": "eggs", "FAMILY": "betabinomial", "GROUP": "wood"}],
)
def test_a_maximum_gives_a_ratio_of_means_and_not_of_odds(run, settings):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": ["a", "b"] * 200, "eggs": 10, "wood": np.arange(400) // 20})
    frame["y"] = rng.binomial(10, rng.beta([4, 8] * 200, [6, 2] * 200))
    result = run(frame, COUNT="y", MAIN="g", **settings)
    a, b = frame.groupby("g")["y"].mean()
    assert result["model"].family == settings.get("FAMILY", "binomial")
    assert drafted(result, "the estimated mean was") == pytest.approx(a, abs=0.05)
    assert drafted(result, "(95% CI) was") == pytest.approx(b / a, abs=0.03)
    assert len(result["sensitivity"]) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"DIFFERENCES": "please"}, "DIFFERENCES cannot be 'please'"),
        ({"DIFFERENCES": True, "FAMILY": "truncated_negbin"}, "DIFFERENCES cannot be True"),
        ({"STRATA": "Age"}, "STRATA needs SURVEY_WEIGHTS"),
        ({"LAGS": 0}, "LAGS needs TIME"),
        ({"TIME": "Age", "LAGS": -1}, "LAGS cannot be -1"),
        ({"TIME": "Age", "CLUSTER": "Age"}, "TIME cannot be used with CLUSTER"),
        ({"CLUSTER": "Age", "CORRELATION": "exchangeable"}, "With CORRELATION, FAMILY.*'poisson'"),
        ({"GROUP": "Age", "ADJUST_FOR": [], "FAMILY": "zinb"}, "With GROUP, FAMILY cannot be"),
        ({"MAXIMUM": 30}, "MAXIMUM cannot be used with EXPOSURE"),
        ({"MAXIMUM": 3, "EXPOSURE": None}, "above its MAXIMUM"),
        ({"FAMILY": "binomial"}, "needs MAXIMUM"),
    ],
)
def test_settings_that_do_not_go_together_are_named(run, settings, message):
    with pytest.raises(ck.InputError, match=message):
        run(**settings)


def test_no_line_that_saves_a_result_replaces_a_file(run, monkeypatch, tmp_path):
    names = run()
    monkeypatch.chdir(tmp_path)
    text = "\n".join(cell.source for cell in LESSON.cells)
    lines = re.findall(r'\| `(.*"(my_\w+\.\w+)".*)` \|', text)
    assert len(lines) == 5
    for line, file in lines:
        exec(line, names)
        assert Path(file).stat().st_size > 100
        Path(file).write_text("mine")
        with pytest.raises((ck.InputError, FileExistsError)):
            exec(line, names)
        assert Path(file).read_text() == "mine"
