import gc
import hashlib
import subprocess
import sys
import threading
import tomllib
import warnings
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pooch
import pytest
import statsmodels.formula.api as smf
from statsmodels.genmod.families import Poisson

from coursekit import data
from coursekit.data import datasets, dictionary, load
from coursekit.errors import InputError

FOLDER = Path(__file__).parents[1] / "datasets"
CATALOGUE = tomllib.loads((FOLDER / "catalogue.toml").read_text(encoding="utf-8"))
BUNDLED = [name for name, entry in CATALOGUE.items() if "download" not in entry]
MISSING = {
    "measles": {"population": 64},
    "chicago_deaths": {"pm10": 251},
    "light_chains": {"creatinine": 1350},
}
MADE_UP = b"id,sex,shared_syr\n1,F,3\n2,M,\n"


def test_the_catalogue_lists_exactly_the_bundled_files():
    assert sorted(path.stem for path in FOLDER.glob("*.csv")) == sorted(BUNDLED)


@pytest.mark.parametrize("name", BUNDLED)
def test_load_gives_the_file_as_the_catalogue_describes_it(name):
    frame, entry = load(name), CATALOGUE[name]
    raw = pd.read_csv(FOLDER / f"{name}.csv")
    assert type(frame) is pd.DataFrame
    assert list(frame) == list(entry["columns"])
    assert len(frame) == entry["rows"]
    gaps = frame.isna().sum()
    assert gaps[gaps > 0].to_dict() == MISSING.get(name, {})
    for column, about in entry["columns"].items():
        if about.get("is_date"):
            assert frame[column].dt.strftime("%Y-%m-%d").tolist() == raw[column].tolist()
            continue
        assert frame[column].dropna().tolist() == raw[column].dropna().tolist()
        if "levels" in about:
            assert list(frame[column].cat.categories) == about["levels"]
            assert set(raw[column]) == set(about["levels"])
            assert not frame[column].cat.ordered
        elif (name, column) != ("hurricanes", "name"):
            assert frame[column].dtype.kind in "if"


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_column_has_a_short_label_in_words(name):
    for about in CATALOGUE[name]["columns"].values():
        assert about["label"][0].isupper()
        assert "_" not in about["label"]
        assert len(about["label"]) <= 40
        if "levels" in about:
            assert set(about.get("words", {})) <= set(map(str, about["levels"]))


@pytest.mark.parametrize(
    ("name", "column", "reference"),
    [
        ("doll_hill", "smoker", "no"),
        ("doll_hill", "age", "35-44"),
        ("doctor_visits", "health", "average"),
        ("phd_articles", "sex", "male"),
        ("hospital_stays", "admission", "elective"),
        ("seizures", "treatment", "placebo"),
        ("bike_hires", "weather", "clear"),
        ("chicago_deaths", "weekday", "Monday"),
        ("pancreatitis", "arm", "placebo"),
    ],
)
def test_reference_levels_are_the_textbooks(name, column, reference):
    assert load(name)[column].cat.categories[0] == reference


def test_changing_a_loaded_frame_does_not_change_the_next():
    first = load("doll_hill")
    first.loc[0, "deaths"] = 999
    first.attrs[data.WORDING]["smoker"]["words"].clear()
    assert load("doll_hill").loc[0, "deaths"] == 2
    assert load("doll_hill").attrs[data.WORDING]["smoker"]["words"]["no"] == "non-smoker"


def test_figures_quoted_in_the_catalogue():
    ships, stays = load("ships"), load("hospital_stays")
    assert ships.query("months == 0")["incidents"].tolist() == [0] * 6
    assert (stays["hospital"].nunique(), stays["days"].min()) == (54, 1)
    assert load("needle_counts")["people"].sum() == 121
    assert load("seizures").groupby("patient").size().tolist() == [4] * 59
    assert load("sharks")["year"].tolist() == list(range(1946, 2000))
    assert load("doctor_visits")["age"].min() == 66
    measles, hires = load("measles"), load("bike_hires")
    assert measles.query("weeks_reporting == 0")["cases"].tolist() == [0] * 492
    assert measles.loc[measles["population"].isna(), "year"].max() == 1959
    assert (hires["hires"].min(), (hires["weather"] == "heavy rain or snow").sum()) == (1, 1)
    days = load("chicago_deaths")
    assert days["date"].dt.day_name().tolist() == days["weekday"].tolist()


def test_figures_quoted_for_the_data_on_groups_time_and_risk():
    nations_of_regions = load("melanoma").groupby("region")["nation"].nunique()
    assert nations_of_regions.tolist() == [1] * 78
    trial = load("pancreatitis")
    by_arm = trial.groupby("arm", observed=True)["pancreatitis"].agg(["sum", "size"])
    assert by_arm.to_numpy().tolist() == [[52, 307], [27, 295]]  # as in the paper
    assert trial.query("site == 'Case'")["pancreatitis"].tolist() == [0, 0, 0]
    belts = load("seat_belts")
    assert belts["t"].tolist() == (12 * (belts["year"] - 1969) + belts["month"]).tolist()
    assert belts["law"].tolist() == [0] * 169 + [1] * 23
    assert load("light_chains").query("days == 0")["died"].tolist() == [1, 1, 1]
    assert (load("takeover_bids")["bids"] == 1).mean() == 0.5
    policies = load("car_claims")
    assert (round((policies["claims"] == 0).mean(), 2), policies["value"].min()) == (0.94, 0)


@pytest.mark.parametrize("function", [load, dictionary])
def test_a_wrong_name_is_explained(function):
    with pytest.raises(InputError, match=r"no data set 'Shark'\. Did you mean 'sharks'"):
        function("Shark")
    with pytest.raises(InputError, match=r"name in quotes.*not a DataFrame"):
        function(load("sharks"))


def test_datasets_lists_every_data_set():
    table = datasets()
    assert list(table.data.index) == list(CATALOGUE)
    assert table.data.loc["doctor_visits", ["rows", "columns"]].tolist() == [4406, 10]
    assert "4,406" in repr(table)


@pytest.mark.parametrize("name", CATALOGUE)
def test_dictionary_gives_columns_and_credit_without_fetching(name, monkeypatch):
    monkeypatch.delattr(data, "_fetch")
    table, entry = dictionary(name), CATALOGUE[name]
    assert list(table.data.index) == list(entry["columns"])
    assert table.notes[1:] == [f"Source: {entry['source']}", f"Licence: {entry['licence']}"]


def test_dictionary_shows_units_and_levels():
    shown = dictionary("doctor_visits")._repr_html_()
    assert "US$10,000" in shown
    assert "average, poor, excellent" in shown


def test_bundled_data_do_not_import_pooch():
    code = "import sys, coursekit.data as d; d.load('sharks'); print('pooch' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=FOLDER.parent, text=True)
    assert output.strip() == "False"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server with a made-up file, standing in for the needle data's address."""
    served, classroom, cache = (tmp_path / name for name in ["served", "salle é", "cache"])
    served.mkdir()
    classroom.mkdir()
    (served / "made_up.csv").write_bytes(MADE_UP)
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    server = HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def stop():
        server.shutdown()
        server.server_close()

    url = f"http://127.0.0.1:{server.server_port}/made_up.csv"
    download = {"file": "made_up.csv", "url": url, "sha256": hashlib.sha256(MADE_UP).hexdigest()}
    monkeypatch.setitem(data.catalogue()["needles"], "download", download)
    monkeypatch.setattr(pooch, "os_cache", lambda _: cache)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("COURSEKIT_DATA", raising=False)
    yield SimpleNamespace(
        url=url, served=served, classroom=classroom, cache=cache, requests=requests, stop=stop
    )
    stop()
    # pooch leaves a failed response open. Collect it now, or its warning fails some later test.
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


def test_needles_is_downloaded_once_and_left_raw(site):
    expected = pd.DataFrame({"id": [1, 2], "sex": ["F", "M"], "shared_syr": [3, np.nan]})
    for _ in range(2):
        pd.testing.assert_frame_equal(load("needles"), expected)
    assert site.requests == ["/made_up.csv"]


def test_a_damaged_cache_is_downloaded_again(site):
    site.cache.mkdir()
    (site.cache / "made_up.csv").write_bytes(MADE_UP[:20])
    assert len(load("needles")) == 2


def test_the_classroom_folder_comes_first(site, monkeypatch):
    monkeypatch.setenv("COURSEKIT_DATA", str(site.classroom))
    (site.classroom / "made_up.csv").write_bytes(MADE_UP)
    assert len(load("needles")) == 2
    assert site.requests == []


def test_an_empty_classroom_folder_is_not_written_to(site, monkeypatch):
    monkeypatch.setenv("COURSEKIT_DATA", str(site.classroom))
    assert len(load("needles")) == 2
    assert list(site.classroom.iterdir()) == []


def test_a_wrong_classroom_file_is_refused_and_kept(site, monkeypatch):
    monkeypatch.setenv("COURSEKIT_DATA", str(site.classroom))
    (site.classroom / "made_up.csv").write_bytes(b"id\n1\n")
    with pytest.raises(InputError, match="checksum differs"):
        load("needles")
    assert (site.classroom / "made_up.csv").read_bytes() == b"id\n1\n"


def test_an_altered_download_is_refused_and_not_cached(site):
    (site.served / "made_up.csv").write_bytes(b"<html>Sign in to use this network</html>")
    with pytest.raises(InputError, match="arrived altered"):
        load("needles")
    assert list(site.cache.iterdir()) == []


@pytest.mark.parametrize("fault", ["no network", "not found"])
def test_a_failed_download_gives_two_lines_of_advice_that_work(site, fault):
    if fault == "no network":
        site.stop()
    (site.served / "made_up.csv").unlink()
    with pytest.raises(InputError, match="could not be downloaded") as caught:
        load("needles")
    get, put = str(caught.value).splitlines()
    assert get.endswith(site.url)
    assert put.startswith(f"Put it in {site.cache}, or set COURSEKIT_DATA")
    (site.cache / "made_up.csv").write_bytes(MADE_UP)
    assert len(load("needles")) == 2


def test_the_real_needle_file_is_as_the_catalogue_describes_it(needles):
    entry = CATALOGUE["needles"]
    assert list(needles) == list(entry["columns"])
    assert len(needles) == entry["rows"]
    for column, about in entry["columns"].items():
        if "levels" in about:
            assert set(needles[column].dropna()) == set(about["levels"]), column
    shared = needles["shared_syr"]
    positive = shared.where(shared > 0)
    np.testing.assert_array_equal(needles["shsyryn"], shared != 0)
    np.testing.assert_array_equal(needles["shsyr"], positive)
    np.testing.assert_allclose(needles["logshsyr"], np.log(positive), atol=1e-6)
    np.testing.assert_allclose(needles["sqrtnivd"], np.sqrt(needles["nivdu"]), atol=1e-6)
    np.testing.assert_array_equal(needles["sqrtninj"], needles["sqrtnivd"])


def test_needle_counts_tabulates_the_real_file(needles):
    status = needles["homeless"].map({0: "no", 1: "yes"})
    counted = needles.groupby([status, "shared_syr"]).size()
    table = load("needle_counts").set_index(["homeless", "shared_syr"])["people"]
    assert counted.to_dict() == table.to_dict()


def test_nhanes_is_as_the_catalogue_describes_it(nhanes):
    entry = CATALOGUE["nhanes"]
    assert list(nhanes) == list(entry["columns"])
    assert (len(nhanes), len(nhanes.dropna())) == (entry["rows"], 4179)
    assert nhanes["age"].agg(["min", "max"]).tolist() == [20, 80]
    nhanes.loc[0, "month"] = 0
    assert set(load("nhanes")["month"]) == {30}


def test_nhanes_gives_the_weighted_fit_of_r(nhanes):
    """The coefficients are those of survey::svyglm."""
    rows = nhanes.dropna()
    formula = "days ~ exercise + smoker + sex + age + poverty"
    fitted = smf.glm(formula, rows, family=Poisson(), var_weights=rows["weight"]).fit()
    expected = [2.8100614, -0.33932608, 0.18621413, -0.4168971]
    np.testing.assert_allclose(fitted.params.iloc[:4], expected, rtol=1e-6)
