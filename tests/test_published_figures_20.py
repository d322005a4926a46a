"""Lesson 20's figure from R: NeweyWest(prewhite = FALSE, adjust = TRUE) on a Poisson glm."""

from pathlib import Path

import nbformat
import numpy as np

import coursekit as ck


def test_the_seat_belt_law_with_a_trend_and_one_harmonic():
    formula = "drivers_killed ~ law + t + sin(2 * pi * month / 12) + cos(2 * pi * month / 12)"
    model = ck.fit(formula, ck.load("seat_belts"), se="hac", time="t", lags=3)
    assert round(np.exp(model.params["law"]), 3) == 0.872
    assert round(model.bse["law"], 4) == 0.0456


def test_the_lesson_shows_both_numbers_in_one_row():
    lesson = nbformat.read(Path(__file__).parents[1] / "notebooks" / "20_time_series.ipynb", 4)
    outputs = [output for cell in lesson.cells for output in cell.get("outputs", [])]
    text = "\n".join(output.get("data", {}).get("text/plain", "") for output in outputs)
    assert any("0.872" in row and "0.0456" in row for row in text.splitlines())
