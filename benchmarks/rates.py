"""Time rates, splits and exports, and simulate the limits' coverage: python benchmarks/rates.py"""

import contextlib
import io
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import coursekit as ck
from coursekit.analysis.control_limits import control_limits, spread_of_rates

STUDIES = 20_000


def simulate(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "died": rng.binomial(1, 0.2, rows),
            "years": rng.uniform(0.1, 10, rows),
            "age": rng.uniform(40, 90, rows),
            "band": rng.choice([f"{age}-{age + 4}" for age in range(40, 90, 5)], rows),
            "sex": rng.choice(["female", "male"], rows),
            "region": rng.choice([f"region {number}" for number in range(20)], rows),
            "clinic": rng.integers(0, rows // 25, rows),
            "person": np.arange(rows),
        }
    )


def cpu_seconds(action: Callable[[], object]) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        return min(timeit.repeat(action, timer=time.process_time, number=1, repeat=3))


def draw_funnel(data: pd.DataFrame) -> None:
    ax = ck.plot.funnel(ck.rates(data, "died", exposure="years", by="clinic"))
    ax.figure.canvas.draw()
    plt.close("all")


def timings(data: pd.DataFrame, folder: Path) -> dict[str, float]:
    rates = partial(ck.rates, data, "died", exposure="years")
    clinics = rates(by="clinic")
    actions: dict[str, Callable[[], object]] = {
        "rates, 40 groups": partial(rates, by=["region", "sex"]),
        "the same, standardised": partial(rates, by=["region", "sex"], standardize="band"),
        "rates, 25 rows a group": partial(rates, by="clinic"),
        "rates, one row a group": partial(rates, by="person"),
        "split into years": partial(ck.split_time, data, "years", "died", every=1),
        "funnel, 25 rows a group": partial(draw_funnel, data),
        "that table to Word": partial(clinics.to_docx, folder / "t.docx", overwrite=True),
        "that table to Excel": partial(clinics.to_excel, folder / "t.xlsx", overwrite=True),
    }
    return {name: cpu_seconds(action) for name, action in actions.items()}


def coverage(events: float, standard: list[float] | None) -> float:
    """How often 95% limits hold the true rate, with this many events expected in three strata."""
    exposure, true = np.array([200, 50, 5]), np.array([0.02, 0.1, 0.5])
    true *= events / (exposure @ true)
    study, age = np.divmod(np.arange(3 * STUDIES), 3)
    counts = np.random.default_rng(1).poisson((exposure * true)[age])
    data = pd.DataFrame({"study": study, "age": age, "t": exposure[age], "y": counts})
    if standard is None:
        found = ck.rates(data, "y", exposure="t", by="study")
    else:
        sizes = pd.Series(standard)
        found = ck.rates(data, "y", exposure="t", by="study", standardize="age", standard=sizes)
    truth = np.average(true, weights=standard or exposure)
    return float(((found.conf_low <= truth) & (truth <= found.conf_high)).mean())


def share_outside(groups: int, spread: float, is_widened: bool) -> float:
    """The share of groups outside 95% control limits, when true rates vary with this SD."""
    rng, shares = np.random.default_rng(1), []
    for _ in range(STUDIES // groups):
        exposure = rng.uniform(5, 100, groups)
        true = rng.gamma(spread**-2, spread**2, groups) if spread else 1
        events = rng.poisson(exposure * true)
        expected = exposure * events.sum() / exposure.sum()
        allowed = spread_of_rates(events, expected, is_pooled=True) if is_widened else 0
        low, high = control_limits(expected, 0.95, allowed)
        shares.append(np.mean((events < low) | (events > high)))
    return float(np.mean(shares))


def main() -> None:
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as folder:
        seconds = {f"{n:,} rows": timings(simulate(n), Path(folder)) for n in (1_000, 200_000)}
    print("CPU seconds", pd.DataFrame(seconds).round(3), sep="\n")
    standards = {"crude": None, "like the group": [150, 70, 10], "far older": [1, 1, 2]}
    covered = {
        name: {events: coverage(events, standard) for events in (2, 10, 50, 500)}
        for name, standard in standards.items()
    }
    print("\nCoverage by expected events and standard", pd.DataFrame(covered).round(3), sep="\n")
    outside = {
        f"SD {spread}, {'widened' if is_widened else 'Poisson'}": {
            groups: share_outside(groups, spread, is_widened) for groups in (10, 100)
        }
        for spread in (0, 0.3)
        for is_widened in (False, True)
    }
    print("\nShare outside 95% limits, by groups", pd.DataFrame(outside).round(3), sep="\n")


if __name__ == "__main__":
    main()
