"""Set-up shared by the tests and the package's doctests, which tests/conftest.py cannot reach."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import coursekit as ck

# Not through MPLBACKEND: the notebooks' kernels would inherit it and stop showing figures.
plt.switch_backend("Agg")

# Collecting doctests from a second module named conftest would clash with this one.
collect_ignore = ["conftest.py", "tests/conftest.py"]


@pytest.fixture(autouse=True)
def _doctest_names(doctest_namespace):
    doctest_namespace.update(ck=ck, np=np, pd=pd)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
