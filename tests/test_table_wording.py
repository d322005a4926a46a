"""`labels=` and `digits=` change how a table reads, and never its numbers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import coursekit as ck

WORDS = {
    "smoker": ("Smoking", {"no": "never", "yes": "current"}),
    "age": ("Age band", {"35-44": "youngest"}),
    "deaths": "CHD",
    "person_years": "years at risk",
    "elsewhere": "Not in these data",
}
DOCTORS = ck.load("doll_hill")
MODEL = ck.fit("deaths ~ smoker + age", DOCTORS, exposure="person_years")
CRUDE = ck.fit("deaths ~ smoker", DOCTORS, exposure="person_years")
TABLES = {
    "table": MODEL.table,
    "compare": partial(ck.compare, CRUDE, MODEL),
    "contrast": partial(
        ck.contrast, MODEL, {"smoker": "yes"}, {"smoker": "no"}, at={"age": ["35-44", "45-54"]}
    ),
    "margins": partial(ck.margins, MODEL, "smoker", by="age", per=1000),
    "ratios": partial(ck.margins, MODEL, "smoker", by="age", compare="ratio"),
    "slopes": partial(ck.slopes, MODEL, "smoker", by="age"),
    "describe": partial(ck.describe, DOCTORS),
    "rates": partial(ck.rates, DOCTORS, "deaths", exposure="person_years", by=["smoker", "age"]),
}
each_table = pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)


def first_cells(table):
    return [row[0].strip() for row in table.rows]


@each_table
def test_labels_replace_every_name_and_leave_the_numbers(make):
    table, plain = make(labels=WORDS), make()
    shown = " ".join([table.title, *table.header, *(cell for row in table.rows for cell in row)])
    for word in ("Smoking", "never", "current", "Age band", "youngest"):
        assert word in shown
    for name in ("smoker", "35-44", "deaths", "person_years"):
        assert name not in table.to_csv()
    pd.testing.assert_frame_equal(table.data, plain.data)
    assert repr(make()) == repr(plain)


@each_table
@pytest.mark.parametrize("words", [{"no": "same", "yes": "same"}, {"no": "yes"}])
def test_levels_with_one_label_keep_their_rows(make, words):
    table = make(labels={"smoker": words})
    assert len(table.rows) == len(make().rows)
    assert f"{words['no']} (no)" in table.to_csv()


def test_groups_of_a_description_with_one_label_keep_their_columns():
    table = ck.describe(DOCTORS, ["deaths"], by="smoker", labels={"smoker": {"no": "yes"}})
    assert table.header == ["", "All", "smoker: yes (no)", "smoker: yes"]
    assert table.data.query("statistic == 'mean'").value.tolist() == pytest.approx(
        [73.1, 20.2, 126]
    )


def test_whatever_the_labels_no_row_is_lost():
    random = np.random.default_rng(0)
    data = pd.DataFrame({name: random.choice(["p", "q", "r"], 90) for name in "ab"})
    data = data.assign(x=random.random(90), z=random.random(90), y=random.poisson(5, 90))
    model = ck.fit("y ~ factor(a) * b + x + log(x) + log(z)", data)
    numbers = sorted(row[1:] for row in model.summary().rows)
    pool = ["p", "q", "p (q)", "Intercept", "a", "x", "log(x)"]
    for _ in range(30):
        labels = {
            name: (random.choice(pool), dict(zip("pqr", random.choice(pool, 3), strict=True)))
            for name in ("a", "factor(a)", "b", "x", "z")
        }
        assert sorted(row[1:] for row in model.table(False, labels=labels).rows) == numbers


def test_expressions_and_a_number_that_codes_two_groups():
    data = ck.load("sharks").assign(late=lambda d: (d.year > 1980).astype(int))
    model = ck.fit("attacks ~ log(year) + sqrt(population) + late", data)
    labels = {"year": "Year", "sqrt(population)": "Size", "late": ("Era", {0: "old", 1: "new"})}
    assert first_cells(model.table(labels=labels))[1:] == ["log(Year)", "Size", "Era: new vs old"]


def test_anova():
    model = ck.fit("deaths ~ smoker * age", DOCTORS, exposure="person_years")
    table = ck.anova(model, labels=WORDS)
    assert first_cells(table)[1:] == ["Smoking", "Age band", "Smoking × Age band"]
    assert table.term.tolist() == ["smoker", "age", "smoker:age"]


def test_random_effects():
    random = np.random.default_rng(1)
    site, x = np.repeat(np.arange(20), 10), random.normal(size=200)
    intercepts, slopes = random.normal(0, 0.5, (2, 20))
    y = random.poisson(np.exp(2 + intercepts[site] + slopes[site] * x))
    model = ck.fit("y ~ x + (1 + x | site)", pd.DataFrame({"y": y, "x": x, "site": site}))
    table = model.table(labels={"site": "Clinic", "x": "Dose"}, digits=4)
    assert [row[:2] for row in table.rows[-3:-1]] == [
        ["SD, Clinic", f"{model.group_sd['site']:.4f}"],
        ["SD, Clinic: Dose", f"{model.group_sd['site: x']:.4f}"],
    ]
    assert table.rows[-1][0] == "Correlation, Clinic: Intercept and Dose"
    assert "Groups: 20 (Clinic)." in table.notes[0]


def test_digits_are_decimals():
    ratio = (630 / 142_247) / (101 / 39_220)
    low, high = ratio * np.exp(np.array([-1, 1]) * 1.959964 * np.sqrt(1 / 630 + 1 / 101))
    cells = [f"{ratio:.4f}", f"{low:.4f} to {high:.4f}"]
    assert CRUDE.table(digits=4).rows[-1][1:] == [*cells, "<0.001"]
    assert CRUDE.table(False, digits=1).rows[-1][1] == f"{np.log(ratio):.1f}"
    assert ck.compare(CRUDE, MODEL, digits=4).rows[3][1] == "{} ({})".format(*cells)
    assert ck.contrast(CRUDE, {"smoker": "yes"}, {"smoker": "no"}, digits=4).rows[0][:2] == cells
    assert ck.margins(CRUDE, "smoker", compare="ratio", digits=4).rows[0][2:4] == cells
    assert ck.margins(CRUDE, "smoker", per=10_000, digits=0).rows[0][1] == "26"
    assert ck.slopes(CRUDE, "smoker", per=10_000, digits=3).rows[0][2] == "18.537"
    described = ck.describe(pd.DataFrame({"x": [1, 2, 6]}), digits=2)
    assert [row[1] for row in described.rows[2:]] == ["3.00 (2.65)", "2.00 (1.00, 6.00)"]


def test_a_small_ratio_is_not_rounded_to_zero():
    assert CRUDE.table(digits=2).rows[0][1] == "<0.01"


@each_table
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"digits": -1}, "whole number"),
        ({"digits": "2"}, "whole number"),
        ({"digits": 16}, "more than the 15"),
        ({"labels": ["smoker"]}, "takes a dictionary"),
        ({"labels": {"smokr": "Smoking"}}, "Did you mean 'smoker'"),
        ({"labels": {"smoker": ["never", "current"]}}, "is not text"),
    ],
)
def test_bad_options(make, options, message):
    with pytest.raises(ck.InputError, match=message):
        make(**options)
