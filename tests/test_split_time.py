import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coursekit as ck

R = json.loads((Path(__file__).parent / "reference" / "r_rates.json").read_text())["splits"]
PEOPLE = pd.DataFrame({"age": [58, 64], "years": [3.5, 1.0], "died": [1, 1]}, index=["a", "b"])


@pytest.fixture(scope="module")
def chains():
    people = ck.load("light_chains").query("days > 0")
    return people.assign(years=people["days"] / 365.25, top=people["flc_decile"] == 10)


def assert_totals(split, bands, expected):
    groups = split.groupby(bands, observed=True)
    assert groups.size().tolist() == expected["rows"]
    assert groups["died"].sum().tolist() == expected["events"]
    np.testing.assert_allclose(groups["years"].sum(), expected["time"], rtol=1e-9)


def test_yearly_bands_match_survsplit_and_its_rate_ratio(chains):
    split = ck.split_time(chains, "years", "died", every=1)
    assert_totals(split, "years_band", R["yearly"])
    model = ck.fit("died ~ top + age + sex + years_band", split, exposure="years")
    assert np.exp(model.params.iloc[1]) == pytest.approx(R["top_decile"], rel=1e-6)
    assert round(R["top_decile"], 3) == 2.138


def test_late_entry_on_age_matches_survsplit(chains):
    split = ck.split_time(chains, "years", "died", breaks=[85, 60, 70], entry="age")
    assert_totals(split, "age_band", R["by_age"])
    assert list(split["age_band"].cat.categories) == ["(-inf,60]", "(60,70]", "(70,85]", "(85,inf]"]


@pytest.mark.parametrize("step", [1, -1])
def test_two_splits_in_either_order_match_epi(chains, step):
    split = chains
    for options in [{"every": 4}, {"every": 10, "entry": "age"}][::step]:
        split = ck.split_time(split, "years", "died", **options)
    assert_totals(split, ["years_band", "age_band"], R["lexis"])
    assert split["original_row"].unique().tolist() == chains.index.tolist()


def test_an_event_on_a_break_is_in_the_band_that_ends_there():
    before = PEOPLE.copy()
    split = ck.split_time(PEOPLE, "years", "died", breaks=[1, 2])
    assert split.drop(columns="age").to_numpy().tolist() == [
        [1.0, 0, "a", 0.0, "(0,1]"],
        [1.0, 0, "a", 1.0, "(1,2]"],
        [1.5, 1, "a", 2.0, "(2,inf]"],
        [1.0, 1, "b", 0.0, "(0,1]"],
    ]
    pd.testing.assert_frame_equal(PEOPLE, before)


def test_rounding_error_makes_no_sliver():
    person = pd.DataFrame({"start": [0.1], "t": [0.2], "died": [True]})
    split = ck.split_time(person, "t", "died", every=0.1, entry="start")
    assert split["start_band"].tolist() == ["(0.1,0.2]", "(0.2,0.3]"]


def test_rows_with_missing_values_or_no_time_are_kept():
    people = pd.DataFrame({"t": [np.nan, 2, 0], "died": [1, np.nan, 0]})
    split = ck.split_time(people, "t", "died", every=1)
    assert split["original_row"].tolist() == [0, 1, 1, 2]
    assert split["t_band"].isna().tolist() == [True, False, False, False]
    assert split["died"].isna().tolist() == [False, True, True, False]


def test_each_of_several_events_stays_in_the_last_band():
    split = ck.split_time(PEOPLE.assign(cancer=[1, 0]), "years", ["died", "cancer"], every=2)
    assert split[["died", "cancer"]].to_numpy().tolist() == [[0, 0], [1, 1], [1, 0]]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.floats(-9, 9), st.floats(1e-3, 9), st.integers(0, 1)), min_size=1),
    st.lists(st.floats(-9, 18).map(lambda point: round(point, 2)), min_size=1, max_size=5),
)
def test_no_time_or_event_is_lost_and_a_second_split_changes_nothing(rows, breaks):
    people = pd.DataFrame(rows, columns=["start", "t", "died"])
    split = ck.split_time(people, "t", "died", breaks=breaks, entry="start")
    totals = split.groupby("original_row")[["t", "died"]].sum()
    np.testing.assert_allclose(totals, people[["t", "died"]])
    assert (split["t"] > 0).all()
    again = ck.split_time(split, "t", "died", breaks=breaks, entry="start", band="again")
    assert again["again"].tolist() == split["start_band"].tolist()


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"every": None}, "either breaks="),
        ({}, {"breaks": [1]}, "either breaks="),
        ({}, {"every": 0}, "above zero"),
        ({}, {"every": None, "breaks": 5}, "list of numbers"),
        ({}, {"every": 1e-9}, "limit of 20,000 bands"),
        ({}, {"band": "age"}, "already a column 'age'"),
        ({"died": [1, 2]}, {}, "died is 2 in row 'b'"),
        ({"years": [0, 1]}, {}, "where years is 0"),
        ({"years": [-1, 1]}, {}, "zero or more"),
        ({"years": np.nan}, {}, "No row has a value"),
        ({"years": [900, 30]}, {"entry": "age"}, "different units"),
        ({"age": np.inf}, {"entry": "age"}, "infinite"),
        ({"original_row": 0}, {}, "split already"),
        ({"years_so_far": 3}, {}, "would replace"),
    ],
)
def test_bad_input_is_explained(changes, options, message):
    with pytest.raises(ck.InputError, match=message):
        ck.split_time(PEOPLE.assign(**changes), "years", "died", **{"every": 1} | options)


def test_too_many_rows_are_refused_before_they_are_made(chains):
    with pytest.raises(ck.InputError, match="limit is 20,000,000"):
        ck.split_time(chains, "days", "died", every=1)
