"""Right answers pass however they are put, and wrong ones do not, however near they come."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.discrete import truncated_model

import coursekit as ck
from coursekit.course.practice import authoring, keys, models, student

STUDENTS = ck.load("phd_articles")
SEIZURES = ck.load("seizures")
ARTICLES = "articles ~ mentor_articles"


@pytest.fixture(autouse=True)
def _forget():
    yield
    for state in [keys.live, authoring.defined, student.latest, student.hints_taken]:
        state.clear()


def define(answer, name="trial-1", **details):
    """Define an exercise, and return its check, with the key as its file would hold it."""
    assert ck.exercise(name, answer, hints=["Think."], **details)
    keys.live["trial"][name] = json.loads(keys.to_json(keys.live["trial"]))[name]
    return lambda given: ck.check(name, given)


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), ("No", "Yes"), (" NO", "yes "), ("no\xa0", "Y e s")]
)
def test_labels_match_whatever_their_case_and_spaces(no, yes):
    assert ck.check("doctors-3", {yes: 42.667, no: 30.056})
    assert ck.check("doctors-3", {yes: 30.056, no: 42.667}).status == "wrong"
    assert ck.check("doctors-3", [(yes, 42.667), (no, 30.056)])
    assert ck.check("doctors-3", pd.DataFrame({yes: [42.667], no: [30.056]}))
    assert not ck.check("doctors-3", pd.DataFrame({yes: [30.056], no: [42.667]}))


@pytest.mark.parametrize(
    "labels", [["smokers", "others"], ["yes", "never"], [True, False], [1, 0], [1, 2], ["no", "no"]]
)
def test_labels_that_match_nothing_never_fall_back_to_position(labels):
    series = pd.Series([30.056, 42.667], labels)
    for answer in [series, series.to_frame().T]:
        feedback = ck.check("doctors-3", answer)
        assert feedback.status == "unreadable"
        assert "`no` and `yes`" in feedback.message


@given(st.permutations(range(3)), st.permutations(range(3)), st.sampled_from([str.upper, str]))
def test_a_labelled_table_passes_exactly_when_each_number_has_its_own_label(order, values, spell):
    names, right = ["35-44", "Urgent care", "conf_low"], [1.5, 2.5, 3.5]
    check = define(pd.Series(right, names))
    typed = ["35 \u2013 44", "urgent care", "conf low"]
    answer = {spell(typed[i]): right[j] for i, j in zip(order, values, strict=True)}
    assert bool(check(answer)) == (order == values)


def test_labels_are_found_among_others_and_numbers_can_be_labels():
    check = define(pd.Series([1.5, 2.5], ["a", "b"]))
    assert check(pd.DataFrame({"note": ["x", "y"], "rate": [2.5, 1.5]}, ["B", "A"]))
    assert check(pd.DataFrame({"note": ["x", "x"], "group": ["b", "a"], "rate": [2.5, 1.5]}))
    check = define(pd.Series([1.5, 2.5], [1, 0]))
    assert check([1.5, 2.5])
    assert check({0: 2.5, 1: 1.5})
    assert check({0.0: 2.5, 1.0: 1.5})
    assert not check({0: 1.5, 1: 2.5})
    check = define(pd.Series({"a": 1.5, "A": 2.5}))
    assert check({"A": 2.5, "a": 1.5})
    assert not check({"A": 1.5, "a": 2.5})


def test_rounding_on_the_way_passes():
    assert ck.check("checking-5", 1.33)
    assert ck.check("checking-5", 1.331)  # the table's 1.029, to the tenth power
    assert not ck.check("checking-5", 1.34)


@given(st.floats(1.2, 9.9), st.integers(-4, 1), st.floats(-1, 1))
def test_nothing_nearer_than_a_rounding_to_three_figures_is_refused(digits, power, share):
    right = digits * 10.0**power * (1 if power != -1 else -1)
    gap = min(abs(float(f"{right:.3g}") - right), 0.4)
    assert define(right)(right + share * gap)


def test_a_true_rounding_decides_between_the_answer_and_a_mistake_beside_it():
    check = define(1.3279, mistakes=[("Another method.", 1.3312)])
    assert [check(x).status for x in (1.328, 1.331, 1.33)] == ["correct", "wrong", "imprecise"]


def test_a_wrong_method_that_lands_on_the_answer_is_named_when_unrounded():
    check = define(1.758509, mistakes=[("Those are raw means.", 1.7584541)])
    assert check(1.7584541).message == "Those are raw means."
    assert check(1.76)
    assert check(1.7585)


def test_an_earlier_answer_is_not_a_simulation():
    theory = [0.357459499, 0.1436487476, 1.75, 3.0625]
    define(theory)
    check = define([0.357734, 0.143538, 1.749557, 3.0658533], "trial-2", tolerance=0.03)
    assert (check(theory).status, check(np.round(theory, 4)).status) == ("wrong", "imprecise")
    assert "trial-1" in check(theory).message
    assert check([0.3571, 0.1439, 1.7512, 3.0588])
    assert check([0.36, 0.14, 1.75, 3.06])  # what most simulations round to
    assert define([0.3577, 0.1435, 1.7496, 3.0659], "trial-3", tolerance=0.03, also=[theory])(
        theory
    )


def test_an_earlier_answer_is_named_and_a_later_one_is_not_given_away():
    first, second = define(1.2345), define(7.654, "trial-2")
    assert "answer to trial-1" in second(1.2345).message
    assert "trial-2" not in first(7.654).message
    assert define(1.2346, "trial-3")(1.2345)


def test_whole_tables_in_place_of_numbers():
    small, large = ck.fit("articles ~ 1", STUDENTS), ck.fit(ARTICLES, STUDENTS)
    test = ck.lrt(small, large)
    feedback = define(test["statistic"])(test)
    assert feedback.status == "unreadable"
    assert '`["statistic"]`' in feedback.message
    steps = [ck.contrast(large, {"mentor_articles": n}, {"mentor_articles": 0}) for n in (5, 20)]
    check = define(np.exp(np.array([5, 20]) * large.params["mentor_articles"]))
    assert check(steps)
    assert check([step["estimate"] for step in steps])
    assert check(pd.concat([step.data for step in steps]))
    assert not check(steps[::-1])
    assert '`["conf_low"]`' in check(steps[0]).message
    assert "I took the `estimate`" in define(steps[0]["conf_low"].iloc[0])(steps[0]).message


def test_meaning_and_other_right_answers():
    check = define(2.0, meaning="Twice the rate.", also=[3.0], mistakes=["upside_down"])
    assert [repr(check(x)) for x in (2, 3)] == ["✓ Correct. Twice the rate."] * 2
    assert "Twice" not in repr(check(0.5))
    check = define(pd.Series({"b": 2.0, "c": 4.0}), also=[pd.Series({"a": 0.5, "c": 2.0})])
    assert check({"C": 2, "A": 0.5})
    assert not check({"a": 2, "c": 4})
    check = define("a", options={"a": "Yes.", "b": "Also.", "c": "No."}, also=["b"], meaning="So.")
    assert [check(x).message for x in "abc"] == ["Yes. So.", "Also. So.", "No."]
    assert [bool(check(x)) for x in "abc"] == [True, True, False]
    check = define(ck.fit(ARTICLES, STUDENTS), also=[ck.fit(ARTICLES, STUDENTS, "negbin")])
    assert check(ck.fit(ARTICLES, STUDENTS, "negbin"))
    assert not check(ck.fit(ARTICLES, STUDENTS, "zip"))


@pytest.mark.parametrize(
    ("details", "complaint"),
    [
        ({"also": 3.0}, "is a list"),
        ({"also": [[1.0, 2.0]]}, "so must each"),
        ({"also": [0.5], "mistakes": ["upside_down"]}, "gives the right answer"),
        ({"any_se": True}, "for a model"),
    ],
)
def test_an_author_is_told_of_a_faulty_option(details, complaint):
    with pytest.raises(ck.InputError, match=complaint):
        define(2.0, **details)


def test_a_key_need_not_insist_on_a_kind_of_error():
    plain, robust = (ck.fit(ARTICLES, STUDENTS, "zip", se=se) for se in ("model", "robust"))
    assert not define(plain)(robust)
    assert define(plain, any_se=True)(robust)
    assert not define(plain, any_se=True)(ck.fit("articles ~ 1", STUDENTS, "zip"))


def test_a_sandwich_key_takes_the_textbook_kinds_on_the_same_clusters():
    formula = "seizures ~ treatment"
    plain = smf.glm(formula, SEIZURES, family=sm.families.Poisson())
    patients = {"groups": pd.factorize(SEIZURES["patient"])[0]}
    robust = [plain.fit(cov_type=kind) for kind in ("HC0", "HC1")]
    robust += [ck.fit(formula, SEIZURES.assign(row=range(len(SEIZURES))), cluster="row")]
    clustered = [plain.fit(cov_type="cluster", cov_kwds=patients)]
    for options, same, other in [
        ({"se": "robust"}, robust, clustered),
        ({"cluster": "patient"}, clustered, robust),
    ]:
        check = define(ck.fit(formula, SEIZURES, **options))
        assert all(map(check, same))
        assert not any(map(check, [*other, plain.fit()]))


def test_a_covariate_with_wrong_values_does_not_pass():
    formula = "seizures ~ treatment + log(baseline)"

    def fit(baseline):
        return ck.fit(formula, SEIZURES.assign(baseline=baseline))

    baseline = SEIZURES["baseline"]
    check = define(fit(baseline))
    assert check(fit(4 * baseline))  # only the intercept differs
    assert not check(fit(baseline + 1))
    assert not check(fit(baseline.to_numpy()[::-1]))
    check = define(fit(baseline), mistakes=[("Do not add it up.", fit(4 * baseline))])
    summed = SEIZURES.assign(baseline=4 * baseline).iloc[::-1]
    slip = ck.fit("seizures ~ log(baseline) + 0 + treatment", summed)
    assert check(slip).message == "Do not add it up."
    assert check(ck.fit("seizures ~ treatment + log(baseline / 4)", SEIZURES))
    with pytest.raises(ck.InputError, match="gives the right answer"):
        define(fit(baseline), mistakes=[("The same fit.", fit(baseline))])


def test_each_family_that_statsmodels_shares_is_marked():
    writers = STUDENTS.query("articles > 0")
    zero = {"exog_infl": sm.add_constant(STUDENTS[["mentor_articles"]])}
    cases = {
        "negbin": (sm.NegativeBinomial, STUDENTS, {}),
        "zip": (sm.ZeroInflatedPoisson, STUDENTS, zero),
        "zinb": (sm.ZeroInflatedNegativeBinomialP, STUDENTS, zero),
        "truncated_poisson": (truncated_model.TruncatedLFPoisson, writers, {}),
        "truncated_negbin": (truncated_model.TruncatedLFNegativeBinomialP, writers, {}),
    }
    theirs, ours = {}, {}
    for family, (kind, data, options) in cases.items():
        with warnings.catch_warnings(action="ignore"):
            theirs[family] = kind.from_formula(ARTICLES, data, **options).fit(
                method="nm", maxiter=5000, disp=0
            )
        ours[family] = ck.fit(ARTICLES + " | mentor_articles" * bool(options), data, family)
    for family, model in ours.items():
        assert theirs[family].llf == pytest.approx(model.llf, abs=1e-3)
        check = define(model)
        assert [name for name in theirs if check(theirs[name])] == [family]


@pytest.mark.filterwarnings("ignore")
def test_a_statsmodels_fit_that_only_looks_the_same_does_not_pass():
    check = define(ck.fit(ARTICLES, STUDENTS, "negbin"))
    fixed = smf.glm(ARTICLES, STUDENTS, family=sm.families.NegativeBinomial(alpha=1)).fit()
    assert "holds α" in check(fixed).message
    assert "stopped" in check(smf.negativebinomial(ARTICLES, STUDENTS).fit(maxiter=1)).message
    assert not check(smf.negativebinomial(ARTICLES, STUDENTS, loglike_method="nb1").fit())
    assert not check(sm.NegativeBinomialP.from_formula(ARTICLES, STUDENTS, p=1).fit())
    table = STUDENTS.groupby(["articles", "mentor_articles"]).size().reset_index(name="n")
    check = define(ck.fit(ARTICLES, STUDENTS))
    poisson = sm.families.Poisson()
    assert check(smf.glm(ARTICLES, table, family=poisson, freq_weights=table["n"]).fit())
    assert not check(smf.poisson(ARTICLES, table, freq_weights=table["n"]).fit())  # it ignores them
    assert not check(smf.poisson(ARTICLES, STUDENTS).fit_regularized(alpha=50))
    assert not check(smf.glm(ARTICLES, STUDENTS, family=poisson).fit_constrained("Intercept = 0"))


@pytest.mark.parametrize("counts", [[0, 1, 2], [0, 5, 10]])
@pytest.mark.parametrize("form", [dict, lambda d: pd.Series(d).rename_axis("k")])
def test_counts_from_zero_are_labels_too(counts, form):
    shares = [0.52, 0.31, 0.17]
    check = define(form(dict(zip(counts, shares, strict=True))))
    assert check(shares)
    assert check(dict(zip(counts[::-1], shares[::-1], strict=True)))
    swapped = dict(zip(counts[::-1], shares, strict=True))
    assert not check(swapped)
    assert not check({count: np.array([share]) for count, share in swapped.items()})
    assert check({count: np.array(share) for count, share in zip(counts, shares, strict=True)})


def test_two_factors_with_the_same_levels_are_told_apart_by_name():
    cells = pd.MultiIndex.from_product([["no", "yes"]] * 2, names=["smoker", "drinker"])
    rates = pd.Series([1.5, 2.5, 3.5, 4.5], cells)
    check = define(rates)
    for same in [rates[::-1], rates.swaplevel(), rates.unstack(), rates.unstack().T, [*rates]]:
        assert check(same)
    assert not check(rates.rename_axis(["drinker", "smoker"]))


def test_a_hyphen_between_words_does_not_count_but_a_minus_does():
    assert define({"non-smoker": 1.5, "ex smoker": 2.5})({"Ex-smoker": 2.5, "nonsmoker": 1.5})
    assert not define({"-1": 1.5, "1-2": 2.5}, "trial-2")({"1": 1.5, "12": 2.5})


def test_statsmodels_options_are_read_as_statsmodels_reads_them():
    model = smf.glm(ARTICLES, STUDENTS, family=sm.families.Poisson())
    assert define(ck.fit(ARTICLES, STUDENTS, se="HC0"))(model.fit(cov_type="hc0"))
    check = define(ck.fit(ARTICLES, STUDENTS, "quasipoisson"), "trial-2")
    assert check(model.fit(scale="X2"))
    for scale in ("dev", 2.0):
        assert 'scale="X2"' in check(model.fit(scale=scale)).message


def test_a_wrong_model_is_not_blamed_for_a_choice_that_is_accepted():
    formula = "visits ~ school_years + age + sex + income + health"
    reply = ck.check("adjusted-10", ck.fit(formula, ck.load("doctor_visits"), "negbin")).message
    assert "**terms**" in reply
    assert "**family**" not in reply
    assert "**standard errors**" not in reply


def test_a_missing_intercept_is_not_blamed_on_the_exposure():
    sharks = ck.load("sharks")
    right, wrong = (
        models.signature(ck.fit(f"attacks ~ {terms}", sharks, exposure="population"))
        for terms in ("year", "0 + year")
    )
    (message,) = models.differences(wrong, right)
    assert "has no intercept" in message
