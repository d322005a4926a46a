"""From data frame to coefficient table: the best peer's time over ours."""

import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from formulaic import model_matrix
from statsmodels.discrete import truncated_model
from survey import FORMULA, ZERO, seconds, survey
from threadpoolctl import threadpool_limits

import coursekit as ck
from coursekit.families.registry import FAMILIES

# Poisson fits with sandwich errors. statsmodels has only the uncorrected ones, which are less work.
SANDWICHES = {"robust": {"se": "robust"}, "cluster": {"cluster": "site"}}
TASKS = [*FAMILIES, "profile", *SANDWICHES]
SIZES = (5_000, 200_000)
Timing = tuple[str, float, float]  # a peer, its seconds and its slope for age


def ours(task: str, data: pd.DataFrame) -> pd.DataFrame:
    family = task if task in FAMILIES else "poisson"
    zero = ZERO if FAMILIES[family].zero_event else None
    size = {"trials": "month"} if FAMILIES[family].kernel.has_trials else {"exposure": "years"}
    model = ck.fit(FORMULA, data, family, zero=zero, **size, **SANDWICHES.get(task, {}))
    return model.tidy(ci="profile" if task == "profile" else "wald").set_index("term")


def with_statsmodels(model_class: Callable, task: str, data: pd.DataFrame) -> float:
    y, x = model_matrix(FORMULA, data)
    options = {"exog_infl": model_matrix(ZERO, data)} if task.startswith("zi") else {}
    model = model_class(y, x, offset=np.log(data.years), **options)
    errors = {
        "quasipoisson": {"scale": "X2"},
        "robust": {"cov_type": "HC0"},
        "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": data.site}},
    }
    # More steps than its default, which is often too few.
    result = model.fit(disp=False, maxiter=500, **errors.get(task, {}))
    result.conf_int()
    return (
        result.params["age"] if getattr(result, "mle_retvals", {}).get("converged", 1) else np.nan
    )


def with_pyfixest(data: pd.DataFrame) -> float:
    import pyfixest

    logged = data.assign(log_years=np.log(data.years))
    return pyfixest.fepois(FORMULA, logged, offset="log_years").tidy().loc["age", "Estimate"]


def python_peers(task: str, data: pd.DataFrame) -> Iterator[Timing]:
    model_class = {
        **dict.fromkeys(["poisson", *SANDWICHES], sm.Poisson),
        "quasipoisson": partial(sm.GLM, family=sm.families.Poisson()),
        "negbin": sm.NegativeBinomial,
        "negbin1": partial(sm.NegativeBinomial, loglike_method="nb1"),
        "genpoisson": sm.GeneralizedPoisson,
        "zip": sm.ZeroInflatedPoisson,
        "zinb": sm.ZeroInflatedNegativeBinomialP,
        "truncated_poisson": truncated_model.TruncatedLFPoisson,
        "truncated_negbin": truncated_model.TruncatedLFNegativeBinomialP,
    }.get(task)
    peers = (
        {"statsmodels": partial(with_statsmodels, model_class, task, data)} if model_class else {}
    )
    if task == "poisson" and find_spec("pyfixest"):
        peers["pyfixest"] = partial(with_pyfixest, data)
    for name, fit in peers.items():
        with warnings.catch_warnings(action="ignore"):
            try:
                slope = fit()
            except np.linalg.LinAlgError:
                slope = np.nan
            times = [np.inf]
            for threads in (1, None) if np.isfinite(slope) else ():  # whichever suits the peer
                with threadpool_limits(threads):
                    times.append(seconds(fit))
        yield name, min(times), slope


def r_peers(task: str, data: pd.DataFrame) -> Iterator[Timing]:
    if not shutil.which("Rscript"):
        return
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(path := Path(folder, "survey.csv"), index=False)
        command = ["Rscript", Path(__file__).with_name("peers.R"), path, FORMULA, ZERO, task]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for name, time, slope in map(str.split, output.splitlines()):
        yield f"R {name.partition('::')[2]}", float(time), float(slope.replace("NA", "nan"))


def main(sizes: list[int]) -> None:
    print("| Rows | Fit | Ours (s) | Best peer | Ratio | Every peer found (s) |")
    print("|--:|:--|--:|:--|--:|:--|")
    for rows in sizes:
        for task in TASKS:
            data = survey(rows, task)
            age, time = ours(task, data).loc[["age"]].iloc[0], seconds(partial(ours, task, data))
            # A peer counts only if it finds the same answer.
            peers = {
                name: taken if abs(slope - age.estimate) < 0.05 * age.std_error else np.inf
                for name, taken, slope in [*r_peers(task, data), *python_peers(task, data)]
            }
            best = min(peers, key=peers.__getitem__, default="none")
            ratio = peers.get(best, np.inf) / time
            comparison = f"{best} | {ratio:.1f}×" if ratio < np.inf else "none | "
            found = ", ".join(
                f"{name} {taken:.3g}" if taken < np.inf else f"{name} missed the maximum"
                for name, taken in peers.items()
            )
            print(f"| {rows:,} | {task} | {time:.3g} | {comparison} | {found} |", flush=True)


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or list(SIZES))
