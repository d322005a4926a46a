"""Long work shows progress and can be interrupted. The clock here is a pretend one."""

import itertools

import pytest
from support import assert_same_fit, fit_simulated
from threadpoolctl import threadpool_info, threadpool_limits

from coursekit import working


def test_quick_work_is_silent(monkeypatch, capsys):
    monkeypatch.setattr(working, "monotonic", itertools.count(step=0.001).__next__)
    fit_simulated("zinb")
    assert capsys.readouterr() == ("", "")


def test_slow_work_shows_progress_and_then_clears_it(monkeypatch, capsys):
    monkeypatch.setattr(working, "monotonic", itertools.count().__next__)
    fit_simulated("negbin")
    _, first, *_, blank, end = capsys.readouterr().err.split("\r")
    assert first == "Fitting: step 2, 2 s (interrupt to stop)"
    assert (blank.strip(), end) == ("", "")


def test_an_interrupt_stops_the_fit_and_leaves_nothing_changed(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    before = fit_simulated("zip")
    with threadpool_limits(2):
        threads = threadpool_info()
        with monkeypatch.context() as patch:
            patch.setattr(working, "step", interrupt)
            with pytest.raises(KeyboardInterrupt):
                fit_simulated("zip")
        assert threadpool_info() == threads
    assert_same_fit(fit_simulated("zip"), before)
