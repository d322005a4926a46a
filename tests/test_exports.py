"""What a table hands on from pandas, and what its exports say."""

import copy
import csv
import io

import pytest
from IPython.core.formatters import DisplayFormatter

import coursekit as ck


@pytest.fixture(scope="module")
def model():
    return ck.fit("deaths ~ age + smoker", ck.load("doll_hill"), exposure="person_years")


@pytest.fixture(scope="module", params=["a frame", "a series"])
def table(request, model):
    return ck.anova(model) if request.param == "a frame" else ck.overdispersion_test(model)


def test_a_table_hands_on_its_columns_and_nothing_else(table):
    assert str(table.p_value) == str(table["p_value"]) == str(table.data["p_value"])
    own = {*dir(type(table)), *vars(table), *table.data.keys()}
    others = [name for name in dir(table.data) if name not in own and not name.startswith("_")]
    assert {"to_json", "to_pickle", "to_string", "loc"} <= set(others)
    for name in others:
        with pytest.raises(AttributeError, match=r"`\.data`"):
            getattr(table, name)
    assert repr(copy.deepcopy(table)) == repr(table)


def test_the_error_says_what_to_write_instead(table):
    with pytest.raises(AttributeError, match=r"write `\.data\.round`"):
        table.round(2)
    with pytest.raises(AttributeError, match="'p_value'"):
        _ = table.pvalue
    with pytest.raises(AttributeError, match="Save it with to_csv"):
        table.to_json("mine.json")


def test_a_csv_starts_with_the_title(model):
    table = model.table()
    title, header, *rest = csv.reader(io.StringIO(table.to_csv()))
    assert (title[0], header) == (table.title, list(table.header))
    assert "deaths" in title[0]
    assert {len(row) for row in [title, *rest]} == {len(header)}


@pytest.mark.parametrize("export", ["to_csv", "to_html", "to_latex", "to_markdown"])
def test_an_export_says_where_it_went_and_shows_nothing_else(
    table, export, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    text = getattr(table, export)()
    assert capsys.readouterr().out == ""
    saved = getattr(table, export)("mine")
    assert capsys.readouterr().out == f"Saved to {tmp_path / 'mine'}\n"
    assert saved == text == (tmp_path / "mine").read_text(encoding="utf-8-sig")
    assert DisplayFormatter().format(saved) == ({}, {})


def test_an_open_file_is_refused_by_name(table):
    with pytest.raises(ck.InputError, match="name of a file"):
        table.to_csv(io.StringIO())
