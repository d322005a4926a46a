"""Simulated counts in groups, for the tests of related rows, margins and new counts."""

import numpy as np
import pandas as pd


def grouped(seed=0, groups=30, size=8):
    random, rows = np.random.default_rng(seed), groups * size
    site = np.repeat(np.arange(groups), size)
    data = pd.DataFrame(
        {
            "site": site,
            "region": site // 5,
            "visit": np.tile(np.arange(size), groups),
            "row": np.arange(rows),
            "x": random.normal(size=rows),
            "arm": random.choice(["a", "b", "c"], rows),
            "time": random.uniform(1, 3, rows),
            "weight": random.integers(1, 4, rows),
        }
    )
    noise = random.normal(0, 0.6, groups)[site] + random.normal(0, 0.3, rows)
    data["y"] = random.poisson(data.time * np.exp(0.5 + 0.3 * data.x + noise))
    return data.assign(tries=data.y + random.integers(1, 9, rows))
