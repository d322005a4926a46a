"""Mixed models from data frame to table: the best peer's time over ours.

Each peer runs in a process of its own, and is stopped once it cannot be the fastest.
"""

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from survey import seconds

import coursekit as ck

ROWS_A_GROUP = 25
SIZES = (5_000, 100_000)
TERMS = {"one intercept": "(1 | a)", "two crossed": "(1 | a) + (1 | b)"}
START_UP = 4.0  # seconds that a peer may spend on imports and on reading the file
LONGEST = 60.0


def grouped(rows: int, family: str, is_crossed: bool, seed: int = 19) -> pd.DataFrame:
    """Simulated counts. Both sets of groups have 25 rows a group, and are crossed at random."""
    random, groups = np.random.default_rng(seed), np.arange(rows) // ROWS_A_GROUP
    data = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "z": random.uniform(0, 10, rows),
            "arm": random.choice(["drug", "placebo"], rows),
            "a": groups,
            "b": random.permutation(groups),
        }
    )
    linear = 0.3 + 0.25 * data.x + 0.05 * data.z - 0.3 * (data.arm == "drug")
    linear += random.normal(0, 0.6, groups[-1] + 1)[data.a]
    if is_crossed:
        linear += random.normal(0, 0.3, groups[-1] + 1)[data.b]
    noise = random.gamma(2, 1 / 2, rows) if family == "negbin" else 1
    return data.assign(y=random.poisson(np.exp(linear) * noise))


def with_gpboost(formula: str, data: pd.DataFrame, family: str) -> Callable[[], float]:
    import gpboost

    def fit() -> float:
        columns = np.column_stack([np.ones(len(data)), data.x, data.z, data.arm == "placebo"])
        model = gpboost.GPModel(
            group_data=data[["a", "b"] if "| b" in formula else ["a"]],
            likelihood="negative_binomial" if family == "negbin" else family,
        )
        model.fit(y=data.y.to_numpy(float), X=columns)
        return np.asarray(model.get_coef(std_err=True))[0, 1]

    return fit


def with_glmm(formula: str, data: pd.DataFrame, family: str) -> Callable[[], float]:
    import glmm

    labelled = data.astype({"a": str, "b": str})
    name = "negativebinomial" if family == "negbin" else family
    return lambda: glmm.fit(labelled, formula, name).beta[1]


PYTHON_PEERS = {"gpboost": with_gpboost, "glmm": with_glmm}


def run_python_peer(name: str, path: str, formula: str, family: str) -> None:
    fit, slopes = PYTHON_PEERS[name](formula, pd.read_csv(path), family), []
    print(seconds(lambda: slopes.append(fit())), slopes[0])


def peer_commands() -> dict[str, list[object]]:
    commands = {n: [sys.executable, __file__, n] for n in PYTHON_PEERS if find_spec(n)}
    if shutil.which("Rscript"):
        script = Path(__file__).with_name("mixed_peers.R")
        commands |= {name: ["Rscript", script, name] for name in ("glmmTMB", "lme4")}
    return commands


def time_peers(
    data: pd.DataFrame, formula: str, family: str, slope: pd.Series
) -> dict[str, float | str]:
    """Seconds, or why a peer does not count."""
    found: dict[str, float | str] = {}
    best = LONGEST
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "groups.csv"), index=False)
        for name, command in peer_commands().items():
            limit = START_UP + 1.2 * best
            try:
                done = subprocess.run(
                    [*command, path, formula, family], capture_output=True, timeout=limit
                )
            except subprocess.TimeoutExpired:
                found[name] = f"stopped after {limit:.0f} s"
                continue
            if done.returncode:
                found[name] = "failed"
                continue
            taken, its_slope = map(float, done.stdout.split()[-2:])
            if abs(its_slope - slope.estimate) < 0.05 * slope.std_error:
                found[name], best = taken, min(best, taken)
            else:
                found[name] = f"missed the maximum, in {taken:.3g}"
    return found


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    print("| Rows | Groups | Family | Ours (s) | Memory (MB) | Ratio | Peers (s) |")
    print("|--:|:--|:--|--:|--:|--:|:--|")
    for rows, (kind, terms), family in product(SIZES, TERMS.items(), ("poisson", "negbin")):
        data, formula = grouped(rows, family, "b" in terms), f"y ~ x + z + arm + {terms}"

        def ours(
            formula: str = formula, data: pd.DataFrame = data, family: str = family
        ) -> pd.DataFrame:
            return ck.fit(formula, data, family).tidy()

        taken, peers = seconds(ours), time_peers(data, formula, family, ours().iloc[1])
        times = [time for time in peers.values() if isinstance(time, float)]
        ratio = f"{min(times) / taken:.1f}×" if times else ""
        found = ", ".join(
            f"{n} {t:.3g}" if isinstance(t, float) else f"{n} {t}" for n, t in peers.items()
        )
        cells = [
            f"{rows:,}",
            kind,
            family,
            f"{taken:.3g}",
            f"{peak_megabytes(ours):.0f}",
            ratio,
            found,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        run_python_peer(*sys.argv[1:])
    else:
        main()
