"""Panels and the bias audit, on recorded judges (LLMBar, LLMJudge) and on simulated ones.

python bench/panels.py
"""

import numpy as np
from data import rows

from ragvet.calibration import audit
from ragvet.calibration.calibrator import Examples, fit_dimension, majority
from ragvet.judges.combiner import stated

LABELS, SPLITS = 200, 100


def vote(verdict):
    return np.nan if verdict is None else stated(passes=verdict)["passes"]


def llmbar():
    """Each judge's pick counts when both orders agree. Sides are swapped at random, so neither is a safe guess."""
    data = rows("llmbar/pairs")
    judges = sorted(set.intersection(*(set(row["published"]) for row in data)))
    sides = np.random.default_rng(0).choice(["a", "b"], len(data))
    picks = [[row["published"][judge] for judge in judges] for row in data]
    votes = [
        [vote(p["ab"] == side if p["ab"] and p["ab"] == p["ba"] else None) for p in row]
        for row, side in zip(picks, sides, strict=True)
    ]
    return (
        votes,
        [row["human"]["winner"] == side for row, side in zip(data, sides, strict=True)],
        [row["group"] for row in data],
    )


def llmjudge():
    data = rows("llmjudge/test")
    votes = [[vote(grade >= 1) for _, grade in sorted(row["published"].items())] for row in data]
    return votes, [row["human"]["relevance"] >= 1 for row in data], [row["group"] for row in data]


def accuracy(chances, passed):
    """No verdict is worth a coin flip."""
    return np.where(np.isnan(chances), 0.5, (chances >= 0.5) == passed).mean()


def arbitration(name, votes, passed, groups):
    votes, passed, groups = np.array(votes), np.array(passed, float), np.unique(groups, return_inverse=True)[1]
    chance, results = np.random.default_rng(0), []
    for _ in range(SPLITS):
        held_out = (chance.permutation(groups.max() + 1) % 2 == 0)[groups]
        known = chance.choice(np.flatnonzero(~held_out), LABELS, replace=False)
        fit = fit_dimension(Examples(votes[known], passed[known], np.ones(LABELS), groups[known]))
        best = max(range(votes.shape[1]), key=lambda judge: accuracy(votes[known, judge], passed[known]))
        voted = majority(votes[held_out])
        ways = fit(votes[held_out]) if fit.adopted else voted, voted, votes[held_out, best]
        results.append([accuracy(way, passed[held_out]) for way in ways])
    print("{}: panel {:.1%}, majority {:.1%}, best single judge {:.1%}".format(name, *np.mean(results, axis=0)))


def position():
    data = rows("llmbar/pairs")
    for judge in sorted(set.intersection(*(set(row["published"]) for row in data))):
        picks = [row["published"][judge] for row in data]
        seats = [
            ({"a": "first", "b": "second"}.get(p["ab"], "tie"), {"b": "first", "a": "second"}.get(p["ba"], "tie"))
            for p in picks
        ]
        found = audit.position_bias(seats, 0.05)
        effect = found.effect
        print(
            f"  {judge:<28} first wins {effect.value:+.1%}",
            f"({effect.low:+.1%} to {effect.high:+.1%}), found: {found.found}",
        )


def planted(length_effect, self_effect, studies=2000):
    """Longer answers and the judge's own family really are better here, which must not read as bias."""
    chance, alarms = np.random.default_rng(0), []
    for _ in range(studies):
        length, own = chance.normal(size=LABELS), (chance.random(LABELS) < 0.4).astype(float)
        passed = (chance.random(LABELS) < 0.65 + 0.1 * np.tanh(length) + 0.1 * own).astype(float)
        judged = (chance.random(LABELS) < 0.2 + 0.55 * passed + length_effect * length + self_effect * own).astype(
            float
        )
        alarms.append(
            [
                audit.bias(judged, passed, t, np.ones(LABELS), np.arange(LABELS) // 2, 0.05 / 2).found
                for t in (length, own)
            ]
        )
    by_trait, either = np.mean(alarms, axis=0), np.any(alarms, axis=1).mean()
    print(
        f"planted length {length_effect:+.0%}, self {self_effect:+.0%}:",
        f"found {by_trait[0]:.1%} and {by_trait[1]:.1%}; either {either:.1%}",
    )


if __name__ == "__main__":
    arbitration("LLMBar", *llmbar())
    arbitration("LLMJudge", *llmjudge())
    position()
    for effects in ((0, 0), (0.1, 0), (0, 0.2)):
        planted(*effects)
