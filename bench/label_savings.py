"""Do corrected rates cover the truth, and how many labels do they save? Seeded simulation, and RAGTruth.

python bench/label_savings.py [--studies 2000] [--ragtruth]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from ragvet.calibration.calibrator import Examples, fit_dimension
from ragvet.calibration.review import LABELS_BEFORE_TARGETING, Round, certify, usefulness
from ragvet.stats.corrected import correct, correct_rate
from ragvet.stats.estimates import estimate_mean
from ragvet.stats.sampling import draw

POOL = 5000


def make_pool(chance, failure_rate, auroc, biased, cluster_size):
    """Binormal judge scores. A biased judge is also overconfident, and passes too much."""
    groups = np.arange(POOL) // cluster_size
    shared = 0.3 if cluster_size > 1 else 0
    latent = np.sqrt(shared) * chance.normal(size=POOL)[groups] + np.sqrt(1 - shared) * chance.normal(size=POOL)
    passed = (ndtr(latent) > failure_rate).astype(float)
    distance = np.sqrt(2) * ndtri(auroc)
    score = distance * (passed - 0.5) + chance.normal(size=POOL)
    odds = (distance or 1.5) * score + logit(1 - failure_rate)
    return expit(1.6 * odds + 1.5 if biased else odds), passed, groups


def label_in_rounds(chance, judged, passed, groups, sizes):
    """What `labels next` and `labels add` do, on arrays."""
    outcomes, rounds, everywhere = np.full(len(judged), np.nan), [], np.ones(len(judged), bool)
    for size in sizes:
        seen, calibrated = ~np.isnan(outcomes), []
        if seen.sum() >= LABELS_BEFORE_TARGETING:
            weights = 1 / certify(rounds, outcomes, everywhere)[1][seen]
            calibrated = [
                fit_dimension(Examples(judged[seen, None], passed[seen], weights, groups[seen]))(judged[:, None])
            ]
        drawn, chances = draw(usefulness(calibrated, np.ones(len(judged))), ~seen, size, chance.integers(2**32))
        rounds.append(Round(drawn, drawn[:0], chances))
        outcomes[drawn] = passed[drawn]
    return correct_rate(judged, *certify(rounds, outcomes, everywhere)[:2], groups)


def study(seed, failure_rate, auroc, biased, cluster_size, sizes):
    chance = np.random.default_rng(seed)
    judged, passed, groups = make_pool(chance, failure_rate, auroc, biased, cluster_size)
    return compare_with_random(chance, judged, passed, groups, sizes, 1 - failure_rate)


def compare_with_random(chance, judged, passed, groups, sizes, truth):
    ours = label_in_rounds(chance, judged, passed, groups, sizes)
    picked = chance.choice(len(passed), sum(sizes), replace=False)
    plain = estimate_mean(passed[picked], groups[picked])
    return ours.low <= truth <= ours.high, ours.high - ours.low, plain.high - plain.low


def report(title, results):
    covered, ours, plain = np.mean(results, axis=0)
    # Width falls with the square root of the labels, so this is the share that random labelling needs on top.
    print(
        f"{title:<58} covers {covered:6.1%}  width {ours:.3f}  labels saved {1 - (ours / plain) ** 2:4.0%}", flush=True
    )


def simulate(studies):
    rounds = (60,) * 5
    scenarios = [(rate, 0.9, False, 1, rounds) for rate in (0.02, 0.1, 0.3, 0.5)]
    scenarios += [(rate, 0.5, False, 1, rounds) for rate in (0.02, 0.1, 0.3)]
    scenarios += [(0.1, 0.9, True, 1, rounds), (0.3, 0.9, True, 1, rounds), (0.3, 0.97, False, 1, rounds)]
    scenarios += [(0.1, 0.9, False, 10, rounds), (0.3, 0.9, True, 25, rounds)]
    scenarios += [
        (0.3, 0.9, False, 1, (300,)),
        (0.3, 0.9, False, 1, (60, 40)),
        (0.3, 0.9, False, 1, (50,)),
        (0.05, 0.9, False, 1, (50,)),
    ]
    with ProcessPoolExecutor() as pool:
        for rate, auroc, biased, size, sizes in scenarios:
            run = partial(study, failure_rate=rate, auroc=auroc, biased=biased, cluster_size=size, sizes=sizes)
            title = f"fails {rate:.0%}, AUROC {auroc}{', biased' * biased}, clusters of {size}, "
            title += f"{sum(sizes)} in {len(sizes)}"
            report(title, list(pool.map(run, range(studies), chunksize=50)))


def against_ppi_python():
    from ppi_py import ppi_mean_ci

    gaps = []
    for seed in range(100):
        judged, passed, _ = make_pool(np.random.default_rng(seed), 0.3, 0.9, True, 1)
        ours = correct(judged, np.where(np.arange(POOL) < 300, passed, np.nan), np.full(POOL, 300 / POOL), None)
        low, high = (bound.item() for bound in ppi_mean_ci(passed[:300], judged[:300], judged[300:], alpha=0.05))
        gaps.append((abs(ours.value - (low + high) / 2), abs(ours.high - ours.low - (high - low))))
    print("Against ppi-python, largest gap in 100 studies: estimate {:.4f}, width {:.4f}".format(*np.max(gaps, axis=0)))


def on_ragtruth(studies):
    """Pools are drawn with replacement from the report rows, so the rate over those rows is the truth."""
    from data import rows
    from judging import judge_rows

    data = rows("ragtruth/report")
    pairs = [
        (s["p_faithful"], row["human"]["faithful"])
        for row, (_, s) in zip(data, judge_rows(data, {"grounding"}), strict=True)
    ]
    judged, passed = np.array([pair for pair in pairs if pair[0] is not None], float).T
    chance = np.random.default_rng(0)
    for sizes in ((50,), (60, 40), (60,) * 5):
        pools = (chance.integers(len(judged), size=POOL) for _ in range(studies))
        results = [
            compare_with_random(chance, judged[p], passed[p], np.arange(POOL), sizes, passed.mean()) for p in pools
        ]
        report(f"RAGTruth, local judge, {sum(sizes)} labels", results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--ragtruth", action="store_true")
    options = parser.parse_args()
    if options.ragtruth:
        on_ragtruth(options.studies)
    else:
        simulate(options.studies)
        against_ppi_python()
