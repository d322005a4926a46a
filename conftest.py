"""Set-up that the tests share with the doctests and notebooks, beyond tests/conftest.py's reach."""

import os
import re
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

import coursekit as ck
from coursekit import data
from coursekit.course.practice.generate import running_in

# Not through MPLBACKEND: the notebooks' kernels would inherit it and stop showing figures.
plt.switch_backend("Agg")

# Collecting doctests from a second module named conftest would clash with this one.
collect_ignore = ["conftest.py", "tests/conftest.py"]


DOWNLOADS = {
    name: entry["download"]["file"]
    for name, entry in data.catalogue().items()
    if "download" in entry
}


def _skip_without(file):
    folder = os.environ.get("COURSEKIT_DATA")
    if not folder or not (Path(folder).expanduser() / file).is_file():
        pytest.skip(f"{file} is not in COURSEKIT_DATA, and tests do not download it")


@cache
def _files_needed(notebook):
    cells = nbformat.read(notebook, 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    loaded = re.findall(r"""\bload\(\s*["'](\w+)["']""", re.sub(r"(?m)^\s*#.*", "", code))
    return [file for name, file in DOWNLOADS.items() if name in loaded]


def _skip_if_it_would_download(notebook):
    for file in _files_needed(notebook):
        _skip_without(file)


@pytest.hookimpl(tryfirst=True)  # before nbval starts a kernel
def pytest_runtest_setup(item):
    if item.path.suffix == ".ipynb":
        _skip_if_it_would_download(item.path)


@pytest.fixture
def skip_if_it_would_download():
    """For a test that runs a notebook itself: call this with the notebook's path first."""
    return _skip_if_it_would_download


@pytest.fixture
def needles():
    """The needle study's raw rows. Tests never download them."""
    _skip_without(DOWNLOADS["needles"])
    return ck.load("needles")


@pytest.fixture
def nhanes():
    """The survey's adults. Tests never download them."""
    _skip_without(DOWNLOADS["nhanes"])
    return ck.load("nhanes")


@pytest.fixture(autouse=True, scope="session")
def _no_downloads():
    """Skip any other test at the moment when it would fetch one of the real files."""
    fetch = data._fetch

    def fetch_or_skip(file, url, sha256):
        if file in DOWNLOADS.values():
            _skip_without(file)
        return fetch(file, url, sha256)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data, "_fetch", fetch_or_skip)
        yield


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(ck=ck, np=np, pd=pd)


@pytest.fixture(autouse=True)
def _doctests_in_an_empty_folder(request):
    """Some examples save a file, or define an exercise."""
    if isinstance(request.node, pytest.DoctestItem):
        with running_in(request.getfixturevalue("tmp_path")):
            yield
    else:
        yield


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
