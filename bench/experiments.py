"""Experiments by simulation: false alarms when the arms are equal, and how soon a fall is found. Then a real test.

python bench/experiments.py
"""

import json
import tempfile

import numpy as np
import polars as pl
import tea_tasting
from data import DATA
from timing import RAGVET, run_once

from ragvet.stats.sequential import Cells, contrast

STUDIES = 1000


def equal_arms(chance, ratings, people, shares, drift):
    """Whether any of 100 looks finds a difference. Users differ, return at random, and change arms as shares grow."""
    users, stages = chance.integers(0, people, ratings), np.arange(ratings) * len(shares) // ratings
    treated = chance.random(people)[users] < np.array(shares)[stages]
    liked = chance.random(ratings) < chance.beta(2.1, 0.9, people)[users] - drift * np.arange(ratings) / ratings
    _, first, cell = np.unique(users * len(shares) + stages, return_index=True, return_inverse=True)
    for end in range(ratings // 100, ratings + 1, ratings // 100):
        totals, counts, seen = (
            np.bincount(cell[:end], liked[:end]),
            np.bincount(cell[:end]),
            np.flatnonzero(first < end),
        )
        cells = Cells(users[first[seen]], stages[first[seen]], treated[first[seen]], totals[seen], counts[seen])
        if (found := contrast(cells, is_rate=True)) and np.prod(found.bounds()) > 0:
            return True
    return False


def users_to_find_a_fall(chance):
    treated = chance.random(20_000) < 0.5
    liked = chance.random(20_000) < np.where(treated, 0.65, 0.7)
    for end in range(200, 20_001, 200):
        cells = Cells(np.arange(end), np.zeros(end, int), treated[:end], liked[:end] * 1.0, np.ones(end))
        if contrast(cells, is_rate=True).bounds(sides=1)[1] < 0:
            return end
    return np.inf


def cookie_cats():
    path, names = DATA / "cookie_cats/users.jsonl.gz", ("retention_1", "retention_7", "sum_gamerounds")
    with tempfile.TemporaryDirectory() as folder:
        cost = run_once([RAGVET, "experiment", "analyze", path, "--json"], cwd=folder)
    frame = pl.read_ndjson(path).with_columns(pl.col(names).cast(pl.Float64))
    for name, theirs in tea_tasting.Experiment({n: tea_tasting.Mean(n) for n in names}).analyze(frame).items():
        found = json.loads(cost.output)["metrics"][name]["differences"]["gate_40"]
        ours = np.array([found["value"], *found["fixed_horizon"].values()])
        expected = theirs.effect_size, theirs.effect_size_ci_lower, theirs.effect_size_ci_upper, theirs.pvalue
        print(f"cookie_cats, {name}: p = {ours[3]:.5f}, within {abs(ours - expected).max():.0e} of tea-tasting")


if __name__ == "__main__":
    chance = np.random.default_rng(0)
    for title, *design in (
        ("50/50, about one rating a user", 6000, 60_000, [0.5], 0),
        ("50/50, five ratings a user", 6000, 1200, [0.5], 0),
        ("5%, 25%, 50%, five ratings a user, both arms fall 15 points", 6000, 1200, [0.05, 0.25, 0.5], 0.15),
    ):
        print(f"{title}: {np.mean([equal_arms(chance, *design) for _ in range(STUDIES)]):.1%} false alarms", flush=True)
    needed = np.sort([users_to_find_a_fall(chance) for _ in range(STUDIES)])
    print(f"70% to 65%, one-sided: median {needed[STUDIES // 2]:,.0f} users, 80% by {needed[STUDIES * 4 // 5]:,.0f}")
    cookie_cats()
