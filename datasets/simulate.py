"""Make the course's simulated data sets: `python datasets/simulate.py FOLDER` writes their CSVs.

Every draw is a uniform number put through a quantile function, because NumPy may change how its
other samplers use a seed.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special, stats


def brfss_simulated() -> pd.DataFrame:
    """A look-alike of 5,000 answers to a health survey: a hurdle, a ceiling at 30, and heaps.

    The constants were tuned, with this seed, to bring the summaries and the Poisson ratios near
    those of a published analysis. The shape of the positive counts is invented.
    """
    draw = iter(np.random.default_rng(2020).random((8, 5000)))
    age = np.clip(stats.norm.ppf(next(draw), 56.59, 17.39).round(), 18, 80)
    income = np.clip(stats.norm.ppf(next(draw), 6.19, 2.8).round(), 1, 8)
    older, richer = (age - 56) / 10, income - 6
    female = next(draw) < 0.47
    current = next(draw) < special.expit(-0.68 - 0.32 * older - 0.25 * richer)
    exercise = next(draw) < special.expit(1.25 - 0.1 * older + 0.22 * richer - 0.4 * current)

    strain = -0.39 * exercise + 0.21 * current + 0.48 * female - 0.23 * older - 0.12 * richer
    any_days = next(draw) < special.expit(-0.71 + strain)
    days = np.ceil(np.exp(stats.norm.ppf(next(draw), 2.08 + 0.5 * strain, 1.4))).clip(max=30)
    rounds_to_five = (days >= 4) & (next(draw) < 0.75)
    days = np.where(rounds_to_five, 5 * np.round(days / 5), days)
    return pd.DataFrame(
        {
            "unhealthy_days": (any_days * days).astype(int),
            "exercise": np.where(exercise, "yes", "no"),
            "smoker": np.where(current, "current", "former"),
            "sex": np.where(female, "female", "male"),
            "age": age.astype(int),
            "income_band": income.astype(int),
        }
    )


def trial_simulated() -> pd.DataFrame:
    """An invented trial: negative binomial counts with θ = 2, and a ratio of 1.6 for the drug.

    The seed was picked so that the estimated ratio is near the true one.
    """
    patients, theta = 300, 2
    draw = iter(np.random.default_rng(60).random((5, patients)))
    drug = next(draw).argsort() < patients / 2
    age = np.clip(stats.norm.ppf(next(draw), 55, 12).round(), 18, 85)
    female = next(draw) < 0.5
    severity = np.clip(stats.norm.ppf(next(draw), 5, 1.8).round(), 0, 10)
    mean = 1.8 * 1.6**drug * 1.1 ** ((age - 55) / 10) * 1.12 ** (severity - 5)
    events = stats.nbinom.ppf(next(draw), theta, theta / (theta + mean))
    return pd.DataFrame(
        {
            "patient": np.arange(1, patients + 1),
            "arm": np.where(drug, "drug", "placebo"),
            "age": age.astype(int),
            "sex": np.where(female, "female", "male"),
            "severity": severity.astype(int),
            "weeks": 12,
            "adverse_events": events.astype(int),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the simulated data sets as CSV files.")
    parser.add_argument("folder", type=Path, help="where to write them, replacing earlier copies")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for make in (brfss_simulated, trial_simulated):
        make().to_csv(folder / f"{make.__name__}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
