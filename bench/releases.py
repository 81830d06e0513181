"""Simulated releases under the default policy, decided by the real rules, with all seven guardrails in play.

python bench/releases.py
"""

import numpy as np
from scipy.stats import norm

from ragvet.release.guardrails import find_harms, worst_case
from ragvet.release.machine import Evidence, Offline, begin, decide
from ragvet.settings import Policy
from ragvet.stats.sequential import Cells, contrast

STUDIES, POLICY = 1000, Policy()
MOST_USERS = 20_000
RATES = {"follow_up": 0.3, "rephrase": 0.1, "handoff": 0.03, "error": 0.005, "quality": 0.8}


def release(chance, drop):
    """Its last state and stage, how many rating users it took, and how many of them met the candidate."""
    place, luck = chance.random((2, MOST_USERS))
    outcomes = {name: (chance.random(MOST_USERS) < rate) * 1.0 for name, rate in RATES.items()}
    stages, treated, standing, end = (
        np.zeros(MOST_USERS, int),
        np.zeros(MOST_USERS, bool),
        begin(POLICY, Offline("pass"), 0).standing,
        0,
    )

    def measure(name):
        rows = slice(0, end, 5 if name == "quality" else 1)  # One in five is judged.
        count = len(stages[rows])
        return contrast(
            Cells(np.arange(count), stages[rows], treated[rows], outcomes[name][rows], np.ones(count)), is_rate=True
        )

    while standing.state == "canary" and end < MOST_USERS:
        new = slice(end, end := min(end + max(50, end // 25), MOST_USERS))
        stages[new], treated[new] = standing.stage, place[new] < standing.share(POLICY)
        outcomes["satisfaction"] = (luck < 0.7 - drop * treated) * 1.0
        outcomes["negative_feedback"] = 1 - outcomes["satisfaction"]
        exposed = int((treated[:end] & (stages[:end] == standing.stage)).sum())
        found = {"harms": find_harms(POLICY, measure), "bound": worst_case(POLICY, measure)}
        if step := decide(POLICY, standing, Evidence(3600.0 * end, has_traffic=True, users=exposed, **found)):
            standing = step.standing
    return standing.state, standing.stage, end, int(treated[:end].sum())


if __name__ == "__main__":
    chance = np.random.default_rng(0)
    fixed = 2 * (norm.ppf(0.95) + norm.ppf(0.8)) ** 2 * 0.7 * 0.3 / POLICY.margin**2
    print(f"A fixed-horizon 50/50 test of this margin, at 80% power, shows any candidate to {fixed:,.0f} rating users.")
    for drop in (0, 0.05, 0.1, 0.2):
        states, stages, users, exposed = map(
            np.array, zip(*(release(chance, drop) for _ in range(STUDIES)), strict=True)
        )
        halted, shipped = states == "halted", states == "released"
        print(
            f"{100 * drop:.0f} points worse: halted {halted.mean():.1%},",
            f"before the 50% stage {(halted & (stages < 2)).mean():.1%};",
            f"shipped {shipped.mean():.1%}, within 6,000 users {(shipped & (users <= 6000)).mean():.1%};",
            f"median {np.median(users):,.0f} users, {np.median(exposed):,.0f} of them on the candidate",
            flush=True,
        )
