"""The statistics behind labels and the gate, against other libraries and in seeded simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa

from ragvet.calibration import audit
from ragvet.calibration.calibrator import Examples
from ragvet.stats import logistic
from ragvet.stats.corrected import correct, correct_rate
from ragvet.stats.paired import Paired
from ragvet.stats.sampling import draw


def judged_pool(chance, size, pass_rate=0.7, distance=1.8):
    passed = (chance.random(size) < pass_rate).astype(float)
    return expit(1 + distance * (distance * (passed - 0.5) + chance.normal(size=size))), passed


def test_logistic_regression_equals_statsmodels():
    chance = np.random.default_rng(0)
    features, weights = chance.normal(size=(300, 3)), chance.uniform(0.5, 2, 300)
    outcomes = (chance.random(300) < expit(features @ [1, -2, 0.5])).astype(float)
    theirs = sm.GLM(outcomes, sm.add_constant(features), sm.families.Binomial(), var_weights=weights).fit().params
    assert logistic.fit(features, outcomes, weights, np.zeros(4), 1e-9) == pytest.approx(theirs, abs=1e-4)


def test_draws_have_the_stated_size_and_probabilities():
    usefulness, available = np.array([50.0, 9, 3, 1, 1, 1, 0.1, 1]), np.arange(8) < 7
    counts = np.zeros(8)
    for seed in range(4000):
        drawn, chances = draw(usefulness, available, 3, seed)
        assert len(set(drawn)) == 3
        counts[drawn] += 1
    assert counts / 4000 == pytest.approx(chances * available, abs=0.025)
    assert sorted(draw(usefulness, available, 99, 0)[0]) == list(range(7))


def test_a_uniform_sample_gives_the_regression_estimate():
    judged, passed = judged_pool(np.random.default_rng(0), 3000)
    found = correct(judged, np.where(np.arange(3000) < 300, passed, np.nan), np.full(3000, 0.1), None)
    fit = sm.OLS(passed[:300], sm.add_constant(judged[:300])).fit()
    slope = min(fit.params[1], 1)
    assert found.value == pytest.approx(passed[:300].mean() + slope * (judged.mean() - judged[:300].mean()))


def test_with_every_case_labelled_the_judge_has_no_say():
    judged, passed = judged_pool(np.random.default_rng(0), 100)
    assert correct_rate(judged, passed, np.ones(100), None).values == pytest.approx(passed)


@pytest.mark.parametrize("distance", [0, 1.8])
def test_corrected_rates_cover_the_truth_under_targeted_draws(distance):
    chance, covered = np.random.default_rng(0), 0
    for seed in range(400):
        judged, passed = judged_pool(chance, 2000, distance=distance)
        drawn, chances = draw(np.sqrt(judged * (1 - judged)), np.ones(2000, bool), 200, seed)
        found = correct_rate(judged, np.where(np.isin(np.arange(2000), drawn), passed, np.nan), chances, None)
        covered += found.low <= 0.7 <= found.high
    assert 368 <= covered <= 392


def test_kappa_and_its_interval_agree_with_statsmodels():
    judged, passed = judged_pool(np.random.default_rng(0), 800)
    theirs = cohens_kappa(np.histogram2d(judged >= 0.5, passed, 2)[0])
    ours = audit.agreement(judged, passed, np.ones(800), np.arange(800))["kappa"]
    assert ours.value == pytest.approx(theirs.kappa)
    assert (ours.low, ours.high) == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=0.01)


def test_an_unbiased_judge_rarely_raises_alarms_even_when_long_answers_are_better():
    chance, length_alarms, drift_alarms = np.random.default_rng(0), 0, 0
    for _ in range(400):
        judged, passed = judged_pool(chance, 200)
        rest = np.ones(200), np.arange(200)
        length_alarms += audit.bias((judged >= 0.5) * 1.0, passed, passed + chance.normal(size=200), *rest, 0.05).found
        drift_alarms += audit.has_drifted(Examples(judged[:, None], passed, *rest))
    assert (length_alarms <= 28, drift_alarms <= 10) == (True, True)


def test_a_trust_threshold_keeps_its_promise():
    chance, broken, given = np.random.default_rng(0), 0, 0
    everyone, truth = judged_pool(chance, 100_000, distance=2.6)
    for _ in range(300):
        rows = chance.integers(100_000, size=400)
        if threshold := audit.trust_threshold(everyone[rows], truth[rows], everyone).threshold:
            accepted = np.maximum(everyone, 1 - everyone) >= threshold
            given += 1
            broken += ((everyone >= 0.5) != truth)[accepted].mean() > audit.MAX_ERROR
    assert given > 200
    assert broken <= 21


def changes(rose, fell, count):
    return Paired(np.repeat([1.0, -1.0, 0.0], [rose, fell, count - rose - fell]), np.arange(count))


def test_the_test_for_a_fall_is_mcnemars():
    theirs = mcnemar([[100, 22], [9, 69]], exact=False, correction=False).pvalue
    assert changes(9, 22, 200).chance_of_fall() == pytest.approx(theirs / 2)


def test_tangos_bound_inverts_the_score_test_found_by_brute_force():
    rose, fell, count = 40, 70, 2000
    bound = changes(rose, fell, count).lower_bound(0.05)
    falls = np.linspace(-bound + 1e-6, 0.4, 400_000)
    likelihood = (
        rose * np.log(falls + bound) + fell * np.log(falls) + (count - rose - fell) * np.log(1 - 2 * falls - bound)
    )
    variance = 2 * falls[likelihood.argmax()] + bound * (1 - bound)
    assert (rose - fell - count * bound) / np.sqrt(count * variance) == pytest.approx(1.645, abs=0.001)


@pytest.mark.parametrize("count", [100, 500])
def test_a_candidate_worse_by_the_margin_is_rarely_proven_non_inferior(count):
    chance = np.random.default_rng(0)
    outcomes = chance.multinomial(count, [0.025, 0.075, 0.9], 1000)
    assert sum(changes(rose, fell, count).lower_bound(0.05) > -0.05 for rose, fell, _ in outcomes) <= 64
