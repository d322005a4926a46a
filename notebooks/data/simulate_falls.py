"""Print the simulated sample file of lesson 16, untidy on purpose. From this folder:

python simulate_falls.py > falls_simulated.csv
"""

import numpy as np
import pandas as pd

RESIDENTS = 240
CLASS_RATIO, RATIO_PER_YEAR, THETA = 0.65, 1.03, 1.5
AID_RATIOS = {"frame": 1.0, "stick": 0.8, "unaided": 0.55}


def residents(rng: np.random.Generator) -> pd.DataFrame:
    age = rng.normal(84, 6, RESIDENTS).round().clip(66, 101).astype(int)
    aid = rng.choice(list(AID_RATIOS), RESIDENTS, p=[0.35, 0.35, 0.3])
    attends = rng.random(RESIDENTS) < np.where(aid == "frame", 0.3, 0.55)
    days = np.minimum(rng.integers(30, 600, RESIDENTS), 365)
    rate = 0.012 * pd.Series(aid).map(AID_RATIOS) * RATIO_PER_YEAR ** (age - 84)
    rate *= CLASS_RATIO**attends * rng.gamma(THETA, 1 / THETA, RESIDENTS)
    return pd.DataFrame(
        {
            "Resident": [f"{number:04}" for number in range(1, RESIDENTS + 1)],
            "Age": age,
            "Weight (kg)": rng.normal(66, 10, RESIDENTS).round(1),
            "Walking aid": aid,
            "Exercise class": np.where(attends, "yes", "no"),
            "Days observed": days,
            "Falls": rng.poisson(rate * days),
        }
    )


def untidy(tidy: pd.DataFrame, rng: np.random.Generator) -> str:
    """As if typed by several people, and saved by a spreadsheet that uses decimal commas."""
    sheet = tidy.astype(str)

    def some(count: int) -> np.ndarray:
        return rng.choice(RESIDENTS, count, replace=False)

    sheet["Weight (kg)"] = sheet["Weight (kg)"].str.replace(".", ",")
    sheet.loc[some(30), "Exercise class"] = sheet["Exercise class"].str.title()
    sheet.loc[some(12), "Walking aid"] += " "
    sheet.loc[some(5), "Age"] = "n/a"
    sheet.loc[some(20), "Weight (kg)"] = ""
    sheet.loc[some(3), "Falls"] = ""
    margin = ";" * (sheet.shape[1] - 1)
    title = f"Falls in a care home (simulated: no real residents){margin}\n{margin}\n"
    return title + sheet.to_csv(sep=";", index=False, lineterminator="\n")


if __name__ == "__main__":
    generator = np.random.default_rng(16)
    print(untidy(residents(generator), generator), end="")
