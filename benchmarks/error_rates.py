"""How often each test rejects a true null at the 5% level, on a grid of simulated studies.

    python benchmarks/error_rates.py [--repeats 1000] [--only WORD ...]

Prints a line a case, then the worst rate of each part. Fails if a promised 8% is exceeded.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

from null_studies import Case, Study, assumptions
from related_studies import GEEStudy, GroupStudy, SeriesStudy, StratifiedStudy, averages, variance

MOST = 0.08
OTHER_FAMILIES = ["negbin", "negbin1", "zip", "zinb", "hurdle_poisson", "hurdle_negbin"]
OTHER_FAMILIES += ["truncated_poisson", "truncated_negbin"]

ROWS = [
    Study((5, 5), 1),
    Study((5, 5), 5),
    Study((5, 5), 5, slope=True),
    Study((10, 10), 0.5),
    Study((15, 15), 2, slope=True),
    Study((4, 4, 4, 4), 3),
    Study((6, 6, 6, 6, 6), 1),
    Study((30, 1), 3),
    Study((30, 2), 1),
    Study((30, 2), 8),
    Study((30, 3), 2),
    Study((30, 3), 20),
    Study((100, 100), 0.03),
    Study((100, 100), 0.02, exposure_spread=2),
    Study((15, 15), 0.5, exposure_spread=1.5),
    Study((5, 5), 4, empty_arms=5),
]
# Families with a zero part, or without zeros, are slower to fit.
FEWER_ROWS = [
    Study((5, 5), 5),
    Study((15, 15), 3, slope=True),
    Study((7, 7, 7, 7), 4),
    Study((30, 3), 4),
    Study((100, 100), 0.3, exposure_spread=0.7),
]
CLUSTERS = [
    Study((3, 3), 3, cluster_size=10),
    Study((3, 3), 3, cluster_size=10, cluster_spread=0.5),
    Study((3, 3), 3, cluster_size=10, cluster_spread=0.5, size_spread=1),
    Study((2, 2, 2, 2), 3, cluster_size=10, cluster_spread=0.5),
    Study((5, 5), 3, cluster_size=8, cluster_spread=0.5, size_spread=1, slope=True),
    Study((10, 10), 3, cluster_size=5, cluster_spread=0.7, size_spread=1.3),
    Study((10, 10), 3, cluster_size=5, cluster_spread=1),
    Study((4, 4, 4), 3, cluster_size=8, cluster_spread=0.5, size_spread=0.8),
    Study((6, 6, 6, 6, 6), 3, cluster_size=6, cluster_spread=0.5),
    Study((25, 25), 3, cluster_size=4, cluster_spread=0.7, size_spread=1.3),
    Study((39, 1), 3, cluster_size=5, cluster_spread=0.5),
    Study((38, 2), 3, cluster_size=10, cluster_spread=0.5),
    Study((37, 3), 3, cluster_size=10, cluster_spread=0.7),
    Study((17, 3), 3, cluster_size=10, cluster_spread=0.5, size_spread=1),
    Study((4, 4), 0.05, cluster_size=20, cluster_spread=0.5),
    Study((25, 25), 0.02, cluster_size=10, cluster_spread=0.7, exposure_spread=1),
    Study((4, 4), 3, cluster_size=5, cluster_spread=0.5, empty_arms=3),
    Study((15, 15), 3, cluster_size=5, cluster_spread=2),
]


def own_noise(family: str, studies: list[Study]) -> list[Study]:
    """Studies drawn from that family. Counts without zeros have no empty arms."""
    return [
        replace(study, noise=family)
        for study in studies
        if not (study.empty_arms and family.startswith("truncated"))
    ]


def sandwich_rows() -> Iterator[Case]:
    for noise in ("poisson", "negbin"):
        yield from (Case(study, "poisson", "robust") for study in own_noise(noise, ROWS))
    yield from (Case(study, "poisson", "robust") for study in own_noise("amount", FEWER_ROWS))
    for arms in [(15, 15), (100, 10), (60, 60), (15, 15, 15)]:
        yield Case(Study(arms, 3, "skewed", slope=len(arms) == 3), "poisson", "robust")
    for family in OTHER_FAMILIES:
        yield from (Case(study, family, "robust") for study in own_noise(family, FEWER_ROWS))
    for arms in [(5, 5), (15, 15), (30, 3), (100, 100), (8, 8, 8)]:
        yield from (Case(Study(arms, risk, "binary"), "poisson") for risk in (0.1, 0.5, 0.85))


def sandwich_clusters() -> Iterator[Case]:
    yield from (Case(study, "poisson") for study in CLUSTERS)
    for family in OTHER_FAMILIES:
        # Their count parts stay free of g and x when clusters differ, so the null still holds.
        for study in own_noise(family, [CLUSTERS[i] for i in (2, 7, 12)]):
            yield Case(study, family)


def surveys() -> Iterator[Case]:
    for study in [ROWS[1], ROWS[4], ROWS[10], ROWS[12], Study((100, 100), 3, "negbin")]:
        yield Case(replace(study, weight_spread=1), "poisson")
    for study in [CLUSTERS[2], CLUSTERS[8]]:
        yield Case(replace(study, weight_spread=1), "poisson")


def stratified() -> Iterator[Case]:
    clusters = {"cluster_size": 8, "cluster_spread": 0.5, "weight_spread": 0.7}
    for across in (False, True):
        for study in [
            StratifiedStudy((4, 4), 3, **clusters),
            StratifiedStudy((10, 10), 3, size_spread=1, slope=True, **clusters),
            StratifiedStudy((26, 4), 3, **clusters),
            StratifiedStudy((6, 6, 6), 3, per_stratum=3, **clusters),
            StratifiedStudy((30, 30), 2, "negbin", weight_spread=1, per_stratum=10),
        ]:
            yield Case(replace(study, across=across), "poisson")


def gee() -> Iterator[Case]:
    for correlation in ("exchangeable", "ar1"):
        for study in [CLUSTERS[i] for i in (1, 4, 5, 7, 12, 15)]:
            yield Case(GEEStudy(**vars(study), correlation=correlation), "poisson")
    yield Case(GEEStudy((5, 5), 0.5, "binomial", cluster_size=5, slope=True), "binomial")


def series() -> Iterator[Case]:
    for arms, mean, slope in [
        ((12, 12), 20, False),
        ((24, 24), 50, True),
        ((100, 20), 5, True),
        ((100, 100), 50, False),
    ]:
        for autocorrelation, lags in [(0, 3), (0.4, None), (0.7, 3), (0.7, 8)]:
            study = SeriesStudy(arms, mean, slope=slope, autocorrelation=autocorrelation, lags=lags)
            yield Case(study, "poisson", "hac")


def random_effects() -> Iterator[Case]:
    for sd in (0, 0.15, 0.3, 0.7):
        yield Case(GroupStudy((3, 3), 3, cluster_size=10, sd=sd), "poisson")
    for study in [
        GroupStudy((2, 2, 2, 2), 3, cluster_size=10, sd=0.5),
        GroupStudy((5, 5), 3, cluster_size=8, size_spread=1, sd=0.5, slope=True),
        GroupStudy((17, 3), 3, cluster_size=5, sd=0.5),
        GroupStudy((15, 15), 0.3, cluster_size=4, sd=0.8),
        GroupStudy((4, 4), 3, cluster_size=12, sd=0.5, slope=True, slope_sd=0.3),
        GroupStudy((4, 4), 3, cluster_size=12, sd=0.4, crossed=5),
        GroupStudy((4, 4), 3, cluster_size=12, sd=0.4, nested=3),
    ]:
        yield Case(study, "poisson")
    for family in ("negbin", "negbin1", "zip", "hurdle_poisson", "truncated_negbin", "binomial"):
        mean = 0.5 if family == "binomial" else 4
        yield Case(GroupStudy((4, 4), mean, family, cluster_size=12, sd=0.5), family)


def variances() -> Iterator[Case]:
    for arms, mean, size in [((3, 3), 3, 10), ((15, 15), 3, 3), ((25, 25), 0.2, 5)]:
        for sd in (0, 0.7):
            yield Case(GroupStudy(arms, mean, cluster_size=size, sd=sd), "poisson", tests=variance)
    yield Case(GroupStudy((5, 5), 3, "negbin", cluster_size=8), "negbin", tests=variance)


def margins() -> Iterator[Case]:
    for study, family, se in [
        (Study((15, 15, 15), 2, slope=True), "poisson", None),
        (Study((10, 10), 3, "negbin", slope=True), "poisson", "robust"),
        (Study((40, 40), 3, "zip", slope=True), "zip", None),
        (CLUSTERS[4], "poisson", None),
        (GroupStudy((4, 4), 3, cluster_size=8, sd=0.5, slope=True), "poisson", None),
    ]:
        yield Case(study, family, se, tests=averages)


def quasi() -> Iterator[Case]:
    for noise in ("poisson", "negbin1"):
        yield from (Case(study, "quasipoisson") for study in own_noise(noise, ROWS))
    yield from (Case(study, "quasipoisson") for study in own_noise("amount", FEWER_ROWS))


def checks() -> Iterator[Case]:
    rare = [Study((50, 50), mean) for mean in (0.03, 0.045, 0.06, 0.1, 0.15)]
    rare += [Study((500, 500), 0.01, exposure_spread=spread) for spread in (1, 2.5)]
    for study in [*ROWS, *rare, Study((200, 200), 2), Study((15, 15), 50)]:
        yield Case(study, "poisson", tests=assumptions)
    for family in ("negbin", "negbin1", "zip", "hurdle_poisson", "truncated_poisson"):
        for study in own_noise(family, FEWER_ROWS):
            yield Case(study, family, tests=assumptions)
    for arms, odds in [((5, 5), 1), ((15, 15), 0.1), ((100, 100), 0.01), ((15, 15), 20)]:
        yield Case(Study(arms, odds, "binomial"), "binomial", tests=assumptions)
    yield Case(Study((6,) * 15, 4, "negbin"), "negbin", tests=assumptions)
    for study in (CLUSTERS[0], Study((25, 25), 0.1, cluster_size=10)):
        yield Case(study, "poisson", tests=assumptions)


def likelihoods() -> Iterator[Case]:
    for family in ("poisson", "negbin"):
        yield from (Case(study, family, "model") for study in own_noise(family, ROWS))
    for family in OTHER_FAMILIES[1:]:
        yield from (Case(study, family, "model") for study in own_noise(family, FEWER_ROWS))
    for family, mean in [("binomial", 0.5), ("betabinomial", 0.5), ("genpoisson", 4)]:
        for arms in [(5, 5), (15, 15), (30, 3), (100, 100)]:
            yield Case(Study(arms, mean, family), family, "model")


PARTS = [sandwich_rows, sandwich_clusters, surveys, stratified, gee, series, random_effects]
PARTS += [variances, margins, quasi, checks, likelihoods]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("--only", nargs="*", default=[], help="words of a part's or case's name")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    cases = [
        (part.__name__, case)
        for part in PARTS
        for case in part()
        if all(word in f"{part.__name__} {case}" for word in arguments.only)
    ]
    worst: dict[str, tuple[float, str]] = {}
    print("Each test: % of studies rejected (% in which it was given, if not nearly all)")
    with ProcessPoolExecutor(arguments.workers) as pool:
        results = pool.map(partial(Case.rates, repeats=arguments.repeats), [c for _, c in cases])
        for (part, case), rates in zip(cases, results, strict=True):
            cells = []
            for name, (rate, given) in rates.items():
                cells.append(f"{name} {100 * rate:.1f}{'!' if rate > MOST else ''}")
                cells[-1] += f" ({100 * given:.0f})" if given < 0.95 else ""
                worst[part] = max(worst.get(part, (0, "")), (rate, f"{name}: {case}"))
            print(f"{part}: {case}: {', '.join(cells)}", flush=True)
    for part, (rate, where) in worst.items():
        print(f"Worst of {part}: {rate:.1%}, {where}")
    return any(rate > MOST for part, (rate, _) in worst.items() if part != "likelihoods")


if __name__ == "__main__":
    sys.exit(main())
