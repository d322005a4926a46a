"""Time ck.read against pd.read_csv on simulated files: python benchmarks/reading.py"""

import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import coursekit as ck


def simulate(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "visits": rng.poisson(3, rows),
            "region": rng.choice(["North", "South", "East", "West"], rows),
            "smoker": rng.choice(["yes", "no"], rows),
            "age": rng.integers(18, 90, rows),
            "income": rng.lognormal(10, 1, rows).round(2),
            "score": rng.normal(size=rows).round(6),
            "years": rng.uniform(0.1, 5, rows).round(4),
        }
    )


def best_time(action: Callable[[], object]) -> float:
    return min(timeit.repeat(action, number=1, repeat=5))


def main() -> None:
    print(f"{'file':<16}{'rows':>9}{'ck.read':>11}{'read_csv':>11}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.csv"
        for rows in (100, 5_000, 200_000):
            data = simulate(rows)
            gaps = data.assign(years=data.years.mask(data.index % 20 == 7))
            for name, frame, marks in [
                ("clean", data, {}),
                ("with NA", gaps, {}),
                ("decimal commas", data, {"sep": ";", "decimal": ","}),
            ]:
                frame.to_csv(path, index=False, na_rep="NA", **marks)
                ours = best_time(partial(ck.read, path))
                theirs = best_time(partial(pd.read_csv, path, **marks))
                print(f"{name:<16}{rows:>9,}{ours:>9.3f} s{theirs:>9.3f} s{ours / theirs:>7.1f}")


if __name__ == "__main__":
    main()
