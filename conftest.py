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

# Not through MPLBACKEND: the notebooks' kernels would inherit it and stop showing figures.
plt.switch_backend("Agg")

# Collecting doctests from a second module named conftest would clash with this one.
collect_ignore = ["conftest.py", "tests/conftest.py"]


def _skip_without_needles():
    folder = os.environ.get("COURSEKIT_DATA")
    if not folder or not (Path(folder).expanduser() / "needle_sharing.csv").is_file():
        pytest.skip("needle_sharing.csv is not in COURSEKIT_DATA, and tests do not download it")


@cache
def _loads_needles(notebook):
    code = (cell.source for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code")
    return any(re.search(r"""^[^#\n]*\bload\(\s*["']needles["']""", text, re.M) for text in code)


def _skip_if_it_would_download(notebook):
    if _loads_needles(notebook):
        _skip_without_needles()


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
    _skip_without_needles()
    return ck.load("needles")


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(ck=ck, np=np, pd=pd)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
