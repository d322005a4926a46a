"""Formulas mean what they mean in R, and one that cannot be used says why."""

import pickle
import random
import re
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import reference, simulated

import coursekit as ck
from coursekit.design.coding import Coding
from coursekit.design.columns import read_column
from coursekit.design.expressions import Evaluator
from coursekit.design.formula import parse_side

R = reference("r_formulas")
R_DATA = pd.DataFrame(R["data"])
R_FRAME = {name: read_column(R_DATA[name]).values for name in R_DATA}
ONES = np.ones(len(R_DATA))
DATA = simulated("poisson").assign(month=lambda d: d.site % 12, arm=lambda d: d.site % 2)


def evaluate(text):
    (variable,) = parse_side(f"I({text})").variables
    return Evaluator(ONES)(variable, R_FRAME)


def r_name(name):
    """A coefficient's name as R spells it, without spaces."""
    name = re.sub(r"\[(?:T\.)?([^]]*)\]", r"\1", name).replace("Intercept", "(Intercept)")
    return name.replace("True", "TRUE").replace("False", "FALSE").replace(" ", "")


def assert_same_coefficients(formula, plain, data=DATA):
    assert_allclose(ck.fit(formula, data).params, ck.fit(plain, data).params, rtol=1e-7)


def test_random_expressions_have_the_values_that_r_gives():
    assert len(R["expressions"]) > 500
    for case in R["expressions"]:
        if case["type"] == "unreadable":
            with pytest.raises(ck.InputError, match="two comparisons"):
                evaluate(case["text"])
            continue
        values, expected = evaluate(case["text"]), np.array(case["values"], dtype=float)
        assert_allclose(values * 1.0, expected, rtol=1e-9, atol=1e-9, err_msg=case["text"])
        if not np.isnan(expected).any():
            assert (values.dtype == bool) == (case["type"] == "logical"), case["text"]


def test_random_formulas_have_the_columns_that_r_gives():
    assert len(R["formulas"]) > 200
    for case in R["formulas"]:
        if case.get("refused"):
            with pytest.raises(ck.InputError, match=r"inside I\(\)"):
                parse_side(case["text"])
            continue
        side = parse_side(case["text"], tuple(R_DATA))
        coding, matrix = Coding.learn(side, Evaluator(ONES), R_FRAME, R_DATA.index)
        sums = np.sqrt(2 + np.arange(len(ONES))) @ matrix
        names = [r_name(regressor.name) for regressor in coding.regressors]
        assert names == [name.replace(" ", "") for name in case["names"]], case["text"]
        assert_allclose(sums, case["sums"], atol=1e-8, err_msg=case["text"])


def test_decades_of_age():
    data = DATA.assign(age=20 + DATA.index % 50)
    model = ck.fit("y ~ factor(10 * age %/% 10)", data)
    assert [name[-3:-1] for name in model.params.index[1:]] == ["30", "40", "50", "60"]
    assert_allclose(model.fittedvalues, data.groupby(data.age // 10).y.transform("mean"))


def test_pi_is_the_number_unless_a_column_has_that_name():
    formula = "y ~ sin(2 * pi * month / 12)"
    data = DATA.assign(wave=np.sin(2 * np.pi * DATA.month / 12), PI=DATA.x)
    assert_same_coefficients(formula, "y ~ wave", data)
    assert_same_coefficients("y ~ sin(2 * np.pi * month / 12)", "y ~ wave", data)
    assert_same_coefficients("y ~ I(pi * z)", "y ~ x:z", DATA.assign(pi=DATA.x))
    assert_same_coefficients("y ~ pi", "y ~ x", data)


@pytest.mark.parametrize(
    "term",
    [
        'C(group, Treatment("b"))',
        "C(group, Treatment(reference='b'))",
        "C(group, Treatment(1))",
        "C(group, Treatment(-2))",
        "C(group, contrast=Treatment('b'))",
        "C(group, contr.treatment(base='b'))",
        "C(Q('group'), Treatment('b'), levels=['a', 'b', 'c'])",
        "C(group, levels=['b', 'a', 'c'])",
        "relevel(x=factor(group), ref='b')",
    ],
)
def test_ways_to_choose_a_reference_level(term):
    model, means = ck.fit(f"y ~ {term}", DATA), DATA.groupby("group").y.mean()
    assert list(model.params.index) == ["Intercept", f"{term}[T.a]", f"{term}[T.c]"]
    assert_allclose(np.exp(model.params), [means.b, means.a / means.b, means.c / means.b])
    assert_allclose(model.predict(pd.DataFrame({"group": ["c"]})).estimate, means.c)


@pytest.mark.parametrize(
    ("formula", "plain"),
    [
        ("y ~ C(group, Treatment)", "y ~ group"),
        ("y ~ C(group, Treatment())", "y ~ group"),
        ("y ~ C(month, Treatment(3))", "y ~ relevel(month, 3)"),
        ('Q("y") ~ Q("a b") + log(Q(\'a b\'))', "y ~ time + log(time)"),
        ("y ~ center(x)", "y ~ I(x - mean(x, na.rm=TRUE))"),
        ("y ~ poly(x, 2, raw=T)", "y ~ x + I(x^2)"),
        ("y ~ I(T * x)", "y ~ time:x"),
        ("y ~ I(month == '3')", "y ~ I(month == 3)"),
        ("y ~ cut(month, seq(-1, 11, 4))", "y ~ factor(month %/% 4)"),
        ("y ~ I(2 * month % 5)", "y ~ I((2 * month) %% 5)"),
        ("y ~ I(time > 1 & log(time - 1) > 0)", "y ~ I(time > 2)"),
    ],
)
def test_other_spellings_of_a_term(formula, plain):
    assert_same_coefficients(formula, plain, DATA.assign(**{"a b": DATA.time, "T": DATA.time}))


@pytest.mark.parametrize("name", ["आयु", "ज़िला", "อายุ", "น้ำหนัก", "வயது", "a\u0302ge", "年齢"])
def test_names_in_any_script(name):
    model = ck.fit(f"y ~ {name} + log({name})", DATA.rename(columns={"time": name}))
    assert list(model.params.index) == ["Intercept", name, f"log({name})"]
    assert_allclose(model.params, ck.fit("y ~ time + log(time)", DATA).params)


def test_what_is_learned_from_the_fitted_rows_serves_for_new_ones():
    formula = "y ~ center(x) + interaction(group, arm) + I(z * (group == 'a'))"
    model = pickle.loads(pickle.dumps(ck.fit(formula, DATA)))
    for row in (0, 7, 0):
        assert_allclose(model.predict(DATA.loc[[row]]).estimate, model.fittedvalues[row])


@pytest.mark.parametrize(
    "term",
    [
        "I(group == 'a')",
        "I('a' != group)",
        "I(group %in% c('a', 'b'))",
        "ifelse(group == 'a', x, 0)",
        "interaction(group, arm)",
    ],
)
def test_an_unseen_level_is_refused_inside_an_expression(term):
    # The level is declared, but the fit saw no row of it.
    data = DATA.assign(group=pd.Categorical(DATA.group, ["a", "b", "c", "new"]))
    model = ck.fit(f"y ~ {term}", data)
    with pytest.raises(ck.InputError, match="'new'"):
        model.predict(DATA[:1].assign(group="new"))
    assert_allclose(model.predict(DATA[:1]).estimate, model.fittedvalues[0])


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("s(x)", r"ns\(x, 4\)"),
        ("cr(x, df=4)", r"ns\(x, 4\)"),
        ("c(x, x)", "not columns"),
        ("group %in% c('a', 'b')", r"inside I\(\)"),
        ("I(x == c(1, 2))", "use %in%"),
        ("I(x %in% z)", "not a column"),
        ("I(0 < x < 1)", "two comparisons"),
        ("z + x > 0", r"inside I\(\)"),
        ("x / 1000", r"inside I\(\)"),
        ("(x + 1)^2", r"I\(\(x \+ 1\)\^2\)"),
        ("C(group, Sum)", "no Sum coding"),
        ("C(group, Treatment('q'))", "no level of group"),
        ("factor(group, levels=c('a', 'a', 'b'))", "listed twice"),
        ("factor(group, levels=c('a', 'b'))", "must list every value"),
        ("cut(month, c(0, 6, 12))", "Widen the breaks"),
        ("max(x, 0)", r"pmax\(\)"),
        ("poly(x, z)", "one column"),
        ("log(time, 2, 3)", r"arguments of log\(\)"),
        ("x + offset(ns(z, 2))", "an offset is one"),
        ("I(log(x) > 0)", "no finite value"),
        ("I(cut(x, c(0, 1, 2)) == '(1,2]')", "no finite value"),
        ("ifelse(x > 0, scale(log(x)), 0)", "no finite value"),
        (". - Site", "Did you mean 'site'"),
        pytest.param("(" * 2000 + "x" + ")" * 2000, "too deeply", id="deep"),
    ],
)
def test_a_formula_that_cannot_be_used_says_why(side, message):
    with pytest.raises(ck.InputError, match=message):
        ck.fit(f"y ~ {side}", DATA)


def test_a_column_to_remove_must_exist():
    with pytest.raises(ck.InputError, match="Did you mean 'age'"):
        parse_side(". - agee", ("age", "sex"), ("y", "age", "sex"))


@pytest.mark.parametrize("name", ["Temp (°C)", "2020", "a`b", "TRUE", "dose"])
def test_advice_to_use_factor_runs_as_printed(name):
    data = pd.DataFrame({"y": [1, 2, 3, 5], name: ["1", "2", "2", "3+"]})
    with pytest.raises(ck.InputError) as error:
        ck.fit("y ~ .", data)
    advice = re.search(r"write (factor\(.*\))\.$", str(error.value))[1]
    assert_allclose(ck.fit(f"y ~ {advice}", data).fittedvalues, [1, 2.5, 2.5, 5])


@pytest.mark.parametrize("formula", ["y ~ x", "I(y + 1) ~ x", "x ~ offset(log(y))"])
def test_a_count_or_an_exposure_is_never_advised_to_be_a_factor(formula):
    with pytest.raises(ck.InputError, match=r"'3\+'") as error:
        ck.fit(formula, pd.DataFrame({"x": [1, 2, 3], "y": ["1", "2", "3+"]}))
    assert "factor" not in str(error.value)


@pytest.mark.parametrize("name", ["Temp (°C)", "weight (kg)", "body mass"])
def test_a_heading_without_its_back_ticks_is_named(name):
    with pytest.raises(ck.InputError, match=re.escape(f"write `{name}`")):
        ck.fit(f"y ~ z + {name}", DATA.rename(columns={"x": name}))


@pytest.mark.parametrize("side", [".^5", ".^30", "(.^2)^2", ". * . * . * .", ".:.:.:.:."])
def test_too_many_terms_are_refused_at_once(side):
    data = pd.DataFrame(np.eye(31), columns=["y", *(f"x{i}" for i in range(30))])
    start = time.process_time()
    with pytest.raises(ck.InputError, match="1,000 columns"):
        ck.fit(f"y ~ {side}", data)
    assert time.process_time() - start < 1


def test_a_sum_of_as_many_terms_as_the_limit_allows():
    assert len(parse_side(" + ".join(f"x{i}" for i in range(999))).terms) == 1000


ATOMS = ["x", "time", "month", "group", "flag", "0", "1", "3", "-1", "2.5", "1e400", "'a'", "TRUE"]
ATOMS += [
    "c(1, 2)",
    "c()",
    "c('a', 1)",
    "I(pi * x)",
    ".",
    "df=3",
    "knots=1",
    "ref='b'",
    "levels=1:3",
]
FUNCTIONS = "I log round pmin ifelse c seq cut factor C relevel interaction ns bs lspline rcs poly"
FUNCTIONS += " scale center mean median sd max offset Q Treatment"
OPERATORS = ["+", "-", "*", "/", ":", "^", "%%", "%in%", "==", "!=", "<", "&", "|", ","]


def nonsense(choose, depth):
    kind = choose.choice(["atom", "call", "call", "operator", "sign"]) if depth else "atom"
    if kind == "atom":
        return choose.choice(ATOMS[:5] if choose.random() < 0.4 else ATOMS)
    parts = [nonsense(choose, choose.randrange(depth)) for _ in range(3)]
    if kind == "call":
        arguments = ", ".join(parts[: choose.choice([0, 1, 1, 2, 2, 2, 3])])
        return f"{choose.choice(FUNCTIONS.split())}({arguments})"
    if kind == "sign":
        return f"({choose.choice('-!')}{parts[0]})"
    return f"{parts[0]} {choose.choice(OPERATORS)} {parts[1]}"


def test_nonsense_gives_a_design_that_serves_for_new_rows_or_an_input_error():
    data = DATA[["x", "time", "month", "group"]].assign(flag=DATA.x > 0, a=DATA.z)[:30]
    frame = {name: read_column(data[name]).values for name in data}
    choose, usable = random.Random(1), 0
    for _ in range(3000):
        text = nonsense(choose, 3)
        try:
            side, evaluate = parse_side(text, tuple(data)), Evaluator(np.ones(30))
            Coding.offset_of(side, evaluate, frame, 30)
            coding, matrix = Coding.learn(side, evaluate, frame, data.index)
        except ck.InputError:
            continue
        usable += 1
        for rows in (slice(0), slice(1), slice(3, 5)):
            new = {name: values[rows] for name, values in frame.items()}
            assert_allclose(
                coding.matrix(new, data.index[rows]), matrix[rows], atol=1e-9, err_msg=text
            )
    assert usable > 300
