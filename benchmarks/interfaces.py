"""Everything else that users call, at three sizes; then memory, refusals and the import."""

import io
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from fitting import ours
from survey import FORMULA, ZERO, seconds, survey

import coursekit as ck

SIZES = (100, 5_000, 200_000)
DESIGN_COLUMNS = 11


def drawn(plot: Callable, *models: ck.Model, **options: object) -> Callable[[], None]:
    def draw() -> None:
        plot(*models, **options)
        plt.savefig(io.BytesIO(), format="png")
        plt.close()

    return draw


def calls(rows: int, folder: Path) -> dict[str, Callable[[], object]]:
    data = survey(rows)
    data.to_csv(path := folder / "survey.csv", index=False)
    poisson, model = (ck.fit(FORMULA, data, f, exposure="years") for f in ("poisson", "negbin"))
    zinb = ck.fit(FORMULA, data, "zinb", exposure="years", zero=ZERO)
    curve = ck.fit("days ~ ns(age, 4)", data, "negbin", exposure="years")
    robust = ck.fit(FORMULA, data, exposure="years", se="robust")
    clustered = ck.fit(FORMULA, data.eval("site = index % 40"), exposure="years", cluster="site")
    ordered = data.assign(t=range(rows), stratum=data.site // 2)
    mixed = ck.fit(FORMULA + " + (1 | site)", data, "negbin", exposure="years")
    series = ck.fit(FORMULA, ordered, exposure="years", se="hac", time="t")

    def fitting(**options: object) -> Callable[[], object]:
        return lambda: ck.fit(FORMULA, ordered, exposure="years", **options).tidy()

    return {
        "fit, GEE": fitting(cluster="site", correlation="exchangeable"),
        "fit, survey with strata": fitting(weights="bmi", cluster="site", strata="stratum"),
        "fit, Newey–West": fitting(se="hac", time="t"),
        "fit, dispersion formula": fitting(family="negbin", dispersion="~ smoker + age"),
        "margins": partial(ck.margins, model, "region"),
        "margins, zinb, by sex": partial(ck.margins, zinb, "smoker", by="sex"),
        "margins, all pairs, 40 clusters": partial(
            ck.margins, clustered, "region", compare="difference", pairs=True
        ),
        "margins, mixed": partial(ck.margins, mixed, "region"),
        "slopes": partial(ck.slopes, model, "age"),
        "score": partial(model.score, data),
        "simulate": model.simulate,
        "predict, a new count": partial(model.predict, data, interval="prediction"),
        "predict, mixed": partial(mixed.predict, data),
        "group_effects": mixed.group_effects,
        "plot.caterpillar": drawn(ck.plot.caterpillar, mixed),
        "plot.calibration": drawn(ck.plot.calibration, model),
        "plot.autocorrelation": drawn(ck.plot.autocorrelation, series),
        "plot.time_series": drawn(ck.plot.time_series, series),
        "read (CSV)": partial(ck.read, path),
        "describe": partial(ck.describe, data.drop(columns="site"), by="sex"),
        "show a model": model._repr_html_,
        "predict": partial(model.predict, data),
        "predict P(0), zinb": partial(zinb.predict, data, k=0),
        "predict, robust poisson": partial(robust.predict, data),
        "predict, poisson with 40 clusters": partial(clustered.predict, data),
        **{
            f"residuals, {kind}": partial(model.residuals, kind)
            for kind in ("pearson", "standardized", "deviance", "quantile")
        },
        "anova, poisson": partial(ck.anova, poisson),
        "anova": partial(ck.anova, model),
        "lrt": partial(ck.lrt, poisson, model),
        "compare": partial(ck.compare, poisson, model, zinb),
        "contrast": partial(ck.contrast, model, {"smoker": "yes"}, {"smoker": "no"}),
        "overdispersion_test": partial(ck.overdispersion_test, poisson),
        "excess_zeros_test": partial(ck.excess_zeros_test, model),
        "plot.counts": drawn(ck.plot.counts, poisson, model, zinb),
        "plot.rootogram": drawn(ck.plot.rootogram, zinb),
        "plot.residuals": drawn(ck.plot.residuals, zinb),
        "plot.qq": drawn(ck.plot.qq, zinb),
        "plot.mean_variance": drawn(ck.plot.mean_variance, poisson, model, zinb),
        "plot.predictions": drawn(ck.plot.predictions, zinb, x="age", by="smoker"),
        "plot.forest": drawn(ck.plot.forest, poisson, model, zinb),
        "plot.spline": drawn(ck.plot.spline, curve, x="age"),
    }


def call_times() -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = [
            {n: seconds(c, 0.5) for n, c in calls(rows, Path(folder)).items()} for rows in SIZES
        ]
    print("| Call (s) |", " | ".join(f"{rows:,} rows" for rows in SIZES), "|\n|:--|--:|--:|--:|")
    for name in times[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.2g}" for column in times), "|")


def growth() -> None:
    print("| Fit | 200,000 rows | 2,000,000 rows |\n|:--|--:|--:|")
    for family in ("poisson", "negbin", "zinb", "hurdle_negbin"):
        cells = []
        for rows in (200_000, 2_000_000):
            fit = partial(ours, family, survey(rows, family))
            time = seconds(fit, budget=5)
            tracemalloc.start()
            fit()
            peak = tracemalloc.get_traced_memory()[1] / (8 * rows * DESIGN_COLUMNS)
            tracemalloc.stop()
            cells.append(f"{time:.2f} s, {peak:.1f}× the design")
        print(f"| {family} | {' | '.join(cells)} |", flush=True)


def single_times() -> None:
    def importing(modules: str) -> float:
        return seconds(partial(subprocess.run, [sys.executable, "-c", f"import {modules}"]), 8)

    with_ids = survey(400_000).assign(person=lambda data: "p" + data.index.astype(str))

    def refuse() -> None:
        with suppress(ck.InputError):
            ck.fit("days ~ age + person", with_ids)

    libraries = importing("pandas, scipy.optimize, scipy.sparse, scipy.special")
    print("| What | Seconds |\n|:--|--:|")
    print(f"| `import coursekit` | {importing('coursekit'):.2f} |")
    print(f"| importing only the libraries that a fit needs | {libraries:.2f} |")
    print(f"| refusing an ID column of 400,000 rows | {seconds(refuse):.2f} |")
    print(f"| `ck.check` | {seconds(partial(ck.check, 'start-1', 2.99)):.1g} |")


def main() -> None:
    plt.switch_backend("Agg")
    for table in (call_times, growth, single_times):
        table()
        print()


if __name__ == "__main__":
    main()
