"""The simulated survey and the stopwatch that the benchmarks share."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

FORMULA = "days ~ age + income + bmi + sex + smoker + region + education"
ZERO = "~ age + smoker"


def survey(rows: int, family: str = "zinb", seed: int = 2020) -> pd.DataFrame:
    """Simulated counts that suit the family, with four text and three numeric predictors."""
    random = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "age": random.integers(18, 90, rows),
            "income": random.lognormal(1.3, 0.7, rows).round(2),
            "bmi": random.normal(27, 5, rows).round(1),
            "sex": random.choice(["female", "male"], rows),
            "smoker": random.choice(["no", "yes"], rows, p=[0.75, 0.25]),
            "region": random.choice(["east", "north", "south", "west"], rows),
            "education": random.choice(["college", "degree", "school"], rows),
            "years": random.uniform(0.5, 2, rows).round(2),
            "site": np.arange(rows) // 25,
        }
    )
    smokes = data.smoker == "yes"
    log_rate = 1.2 - 0.01 * data.age - 0.03 * data.income + 0.02 * data.bmi + 0.3 * smokes
    log_rate += 0.2 * (data.region == "south") - 0.25 * (data.sex == "male")
    data["days"] = random.poisson(random.gamma(1.5, data.years * np.exp(log_rate) / 1.5))
    if family.startswith(("zi", "hurdle")):
        data["days"] *= random.logistic(size=rows) > -1.8 + 0.02 * data.age - 0.6 * smokes
    if family.endswith("binomial"):
        return data.assign(days=data.days.clip(upper=30), month=30)
    if family.startswith("truncated"):
        positive = data[data.days > 0]
        return positive.sample(rows, replace=True, random_state=seed, ignore_index=True)
    return data


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The median of up to 15 runs that start within the budget, less the first of several."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))
