import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import coursekit as ck

CASES = json.loads((Path(__file__).parent / "reference" / "r_rates.json").read_text())["rates"]
LIMITS = ["estimate", "conf_low", "conf_high"]
STANDARD = {"35-44": 14, "45-54": 14, "55-64": 12.5, "65-74": 10.5, "75-84": 6.5}


@pytest.fixture
def doctors():
    return ck.load("doll_hill")


def by_smoking(data, **options):
    options = {"exposure": "person_years", "by": "smoker", "per": 10_000} | options
    return ck.rates(data, "deaths", **options)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["data"])
def test_rates_match_r(case):
    found = ck.rates(ck.load(case["data"]), case["events"], **case["args"]).data
    found.index = found[case["args"]["by"]].astype(str).agg("|".join, axis=1)
    assert sorted(found.index) == sorted(case["group"])
    for column in {*LIMITS, "crude"} & set(case):
        np.testing.assert_allclose(found.loc[case["group"], column], case[column], rtol=1e-9)


def test_the_table_as_shown(doctors):
    crude, direct = by_smoking(doctors), by_smoking(doctors, standardize="age")
    assert list(crude.data) == ["smoker", "events", "exposure", *LIMITS]
    assert crude.title == "Rates of deaths per 10,000 person_years"
    assert crude.rows[0] == ["no", "101", "39,220", "25.75", "20.98 to 31.29"]
    assert direct.header[3:] == ["Crude rate", "Standardised rate", "95% CI"]
    assert direct.rows[1][3:] == ["44.29", "42.67", "39.40 to 46.14"]
    assert by_smoking(doctors, per=1).rows[0][3] == "0.00258"
    assert by_smoking(doctors, digits=0).rows[0][3:] == ["26", "21 to 31"]


def test_labels_rename_columns_and_levels(doctors):
    table = by_smoking(doctors, labels={"smoker": ("Smoking", {"no": "never"}), "other": "x"})
    assert (table.header[0], table.rows[0][0], table.rows[1][0]) == ("Smoking", "never", "yes")
    assert table.data["smoker"].tolist() == ["no", "yes"]


def test_few_events_against_expected():
    towns = pd.DataFrame({"town": ["a", "b"], "cases": [3, 0], "expected": [0.9, 2.5]})
    table = ck.rates(towns, "cases", exposure="expected", by="town")
    assert table.header[3] == "SMR"
    assert [row[4] for row in table.rows] == ["0.69 to 9.74", "0.00 to 1.48"]
    assert table.conf_high[1] == pytest.approx(-np.log(0.025) / 2.5)


def test_no_groups_and_no_exposure():
    table = ck.rates(ck.load("horse_kicks"), "deaths")
    assert table.data[["events", "exposure", "estimate"]].to_numpy().tolist() == [[196, 280, 0.7]]
    assert table.title == "Rates of deaths per row"


def test_exact_limits_cover_every_mean():
    counts = pd.DataFrame({"k": range(120), "y": range(120)})
    found = ck.rates(counts, "y", by="k").data
    for mean in np.linspace(0.05, 50, 300):
        covers = (found["conf_low"] <= mean) & (mean <= found["conf_high"])
        assert stats.poisson.pmf(found["k"], mean)[covers].sum() >= 0.95


@pytest.mark.parametrize("scale", [0.1, 1, 30])
def test_standardised_limits_cover_when_the_standard_is_unlike_the_group(scale):
    time, true, standard = scale * np.array([200, 50, 5]), np.array([0.02, 0.1, 0.5]), [1, 1, 2]
    studies = pd.DataFrame({"study": np.repeat(range(4000), 3), "age": np.tile(range(3), 4000)})
    studies["t"] = time[studies["age"]]
    studies["y"] = np.random.default_rng(1).poisson((time * true)[studies["age"]])
    found = ck.rates(
        studies, "y", exposure="t", by="study", standardize="age", standard=pd.Series(standard)
    )
    truth = np.average(true, weights=standard)
    assert ((found.conf_low <= truth) & (truth <= found.conf_high)).mean() > 0.945


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 40), st.floats(0.01, 1e4)), min_size=1, max_size=6))
def test_a_group_standardised_to_itself_has_its_exact_crude_limits(cells):
    data = pd.DataFrame(cells, columns=["y", "t"]).reset_index(names="age")
    crude = ck.rates(data, "y", exposure="t").data[LIMITS]
    direct = ck.rates(data, "y", exposure="t", standardize="age").data[LIMITS]
    np.testing.assert_allclose(direct, crude, rtol=1e-9)


def test_a_standard_is_matched_by_level_whatever_its_order_and_scale(doctors):
    expected = by_smoking(doctors, standardize="age", standard=STANDARD).data
    reordered = 1000 * pd.Series(STANDARD | {"85+": 0}).iloc[::-1]
    found = by_smoking(doctors.iloc[::-1], standardize="age", standard=reordered).data
    pd.testing.assert_frame_equal(found, expected)


def test_a_standard_from_groupby_on_bands_truth_values_and_two_columns():
    people = ck.load("light_chains").query("days > 0")
    people = people.assign(band=pd.cut(people["age"], [0, 65, 110]), late=people["year"] > 1996)
    for strata in ("band", "late", ["band", "late"]):
        options = {"exposure": "days", "by": "sex", "standardize": strata}
        pooled = people.groupby(strata)["days"].sum()
        pd.testing.assert_frame_equal(
            ck.rates(people, "died", standard=pooled, **options).data,
            ck.rates(people, "died", **options).data,
        )


def test_a_size_of_zero_leaves_a_level_out(doctors):
    found = by_smoking(doctors, standardize="age", standard=STANDARD | {"35-44": 0})
    older = {age: size for age, size in STANDARD.items() if age != "35-44"}
    expected = by_smoking(doctors.query("age != '35-44'"), standardize="age", standard=older)
    np.testing.assert_allclose(found.data[LIMITS], expected.data[LIMITS])


def test_an_empty_stratum_is_not_taken_for_a_rate_of_zero(doctors):
    emptied = doctors.copy()
    emptied.loc[4, ["deaths", "person_years"]] = 0
    for data in (doctors.drop(index=4), emptied):
        table = by_smoking(data, standardize="age")
        assert table.data[LIMITS].isna().to_numpy().tolist() == [[True] * 3, [False] * 3]
        assert table.rows[0][4:] == ["not estimable", ""]
        assert "'no' has no exposure in age '75-84'" in table.notes[-1]


def test_a_group_without_exposure_has_no_rate():
    table = ck.rates(ck.load("ships"), "incidents", exposure="months", by=["built", "period"])
    assert table.data.loc[table.estimate.isna(), ["built", "period"]].to_numpy().tolist() == [
        [1975, 1960]
    ]
    assert "no months has no rate" in table.notes[-1]


def test_missing_values_take_out_both_events_and_exposure(doctors):
    gaps = doctors.astype({"deaths": "Int64"})
    gaps.loc[0, "deaths"], gaps.loc[9, "smoker"] = pd.NA, np.nan
    table = by_smoking(gaps)
    pd.testing.assert_frame_equal(table.data, by_smoking(doctors.iloc[1:9]).data)
    assert table.notes[-1] == "Left out: 2 rows with no value for deaths or smoker."


def test_groups_are_in_natural_order_and_spellings_are_merged():
    data = pd.DataFrame({"ward": ["ward 10", "ward 2", "Ward 2 ", "<1"], "y": [1, 2, 3, 4]})
    found = ck.rates(data, "Y", by="ward").data
    assert dict(zip(found["ward"], found["events"], strict=True)) == {
        "<1": 4,
        "ward 2": 5,
        "ward 10": 1,
    }
    assert found["events"].tolist() == [4, 5, 1]


def test_dates_are_shown_as_dates_and_kept_as_dates():
    table = ck.rates(ck.load("chicago_deaths").head(2), "deaths", by="date")
    assert [row[0] for row in table.rows] == ["1987-01-01", "1987-01-02"]
    assert table.data["date"].dt.day.tolist() == [1, 2]


def test_a_long_table_says_that_it_is_cut_short():
    table = ck.rates(pd.DataFrame({"id": range(2500), "y": 1}), "y", by="id")
    assert (len(table.rows), len(table.data)) == (2000, 2500)
    assert "first 2,000 of 2,500" in table.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "smoke"}, "Did you mean 'smoker'"),
        ({"by": 3}, "by= takes a column's name"),
        ({"standardize": "Smoker"}, "named twice"),
        ({"exposure": 5}, "in quotes"),
        ({"per": 0}, "above zero"),
        ({"level": 95}, "level=0.95"),
        ({"labels": {"x": "y"}}, "no variable to label"),
        ({"standard": STANDARD}, "needs the column"),
        ({"standardize": "age", "standard": [1, 2, 3, 4, 5]}, "a size for each level of age"),
        ({"standardize": "age", "standard": {"35-44": 1}}, "no size for age '45-54'"),
        ({"standardize": "age", "standard": STANDARD | {"85+": 2}}, "'85\\+', where the data have"),
        ({"standardize": "age", "standard": STANDARD | {"35-44": -1}}, "zero or more"),
        ({"standardize": "age", "standard": STANDARD | {"35-44": None}}, "zero or more"),
        ({"standardize": "age", "standard": pd.Series(1, ["35-44"] * 2)}, "more than once"),
    ],
)
def test_a_bad_request_is_explained(doctors, options, message):
    with pytest.raises(ck.InputError, match=message):
        by_smoking(doctors, **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"deaths": 0.5}, "whole number"),
        ({"deaths": -1}, "zero or more"),
        ({"deaths": np.nan}, "Every row lacks deaths"),
        ({"person_years": np.inf}, "finite"),
        ({"person_years": 0}, "deaths is 2 in row 0, where person_years is 0"),
        ({"person_years": 0, "deaths": 0}, "zero in every row"),
    ],
)
def test_bad_data_are_explained(doctors, changes, message):
    with pytest.raises(ck.InputError, match=message):
        by_smoking(doctors.assign(**changes))


def test_a_group_may_not_take_the_name_of_a_result(doctors):
    with pytest.raises(ck.InputError, match="its own column called 'exposure'"):
        by_smoking(doctors.rename(columns={"smoker": "exposure"}), by="exposure")
