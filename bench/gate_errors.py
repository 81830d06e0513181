"""How often the gate is wrong, in seeded simulation.

    python bench/gate_errors.py [STUDIES]

Each study has the three required rates and 14 other metrics. On every one, 10% of cases change between two equal
systems. A true drop is on faithful, and comes on top of that. In clusters, half of the cases share their
cluster's luck.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from ragvet.evaluation.gate_rules import REQUIRED, Evidence, decide
from ragvet.evaluation.pairing import Measured
from ragvet.settings import GateSettings
from ragvet.stats.paired import Paired


def study(seed, cases, cluster_size, drop):
    chance, groups, measured = np.random.default_rng(seed), np.arange(cases) // cluster_size, {}
    for number, name in enumerate((*REQUIRED[:3], *map(str, range(14)))):
        luck = np.where(chance.random(cases) < 0.5, chance.random(cases)[groups], chance.random(cases))
        changes = (luck > 0.95) * 1.0 - (luck < 0.05 + drop * (name == "faithful"))
        change = Paired(changes * (chance.random(cases) if number > 9 else 1), groups)
        measured[name] = Measured(0.8, 0.8 + change.changes.mean(), change, change)
    verdict, checks = decide(Evidence(measured, {}, {}, 0, ()), GateSettings())
    return verdict == "pass", verdict == "fail", checks[1].outcome == "pass"


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 1000
    print(f"{'cases':>6} {'cluster':>8} | equal: passes  fails | 5 worse: passes (faithful alone) | 10 worse: fails")
    with ProcessPoolExecutor() as pool:
        for cases, size in ((100, 1), (200, 1), (500, 1), (1000, 1), (100, 5), (500, 5), (1000, 20)):
            runs = (partial(study, cases=cases, cluster_size=size, drop=drop) for drop in (0, 0.05, 0.1))
            equal, worse, bad = (np.mean(list(pool.map(run, range(studies), chunksize=100)), axis=0) for run in runs)
            rates = f"{equal[0]:13.1%} {equal[1]:6.1%} | {worse[0]:15.1%} {worse[2]:16.1%} | {bad[1]:15.1%}"
            print(f"{cases:>6} {size:>8} | {rates}", flush=True)
