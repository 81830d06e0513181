import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.stats.proportion import proportion_confint

from ragvet.stats.estimates import estimate_mean


@pytest.mark.parametrize("passes", [0, 7, 1000, 1990, 2000])
def test_a_rate_has_wilsons_interval(passes):
    found = estimate_mean((np.arange(2000) < passes).astype(float))
    assert (found.low, found.high) == pytest.approx(proportion_confint(passes, 2000, method="wilson"), abs=2e-5)


def test_clustered_width_agrees_with_statsmodels():
    chance = np.random.default_rng(0)
    groups = chance.integers(0, 80, 900)
    values = np.clip(0.5 + chance.normal(0, 0.1, 80)[groups] + chance.normal(0, 0.1, 900), 0, 1)
    fit = sm.OLS(values, np.ones(900)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    found = estimate_mean(values, groups)
    assert (found.low, found.high) == pytest.approx(fit.conf_int()[0], abs=1e-4)


@pytest.mark.parametrize(("clusters", "size", "rate"), [(50, 1, 0.05), (100, 1, 0.02), (20, 10, 0.3), (40, 5, 0.9)])
@pytest.mark.parametrize("binary", [True, False])
def test_intervals_cover_the_truth(clusters, size, rate, binary):
    chance = np.random.default_rng(1)
    groups = np.repeat(np.arange(clusters), size)
    covered = 0
    for _ in range(1000):
        values = chance.beta(3 * rate, 3 * (1 - rate), clusters)[groups]
        found = estimate_mean(chance.binomial(1, values).astype(float) if binary else values, groups)
        covered += found.low <= rate <= found.high
    assert 925 <= covered <= 995


def test_one_cluster_says_little_and_no_cases_say_nothing():
    assert estimate_mean(np.ones(500), np.zeros(500, int)).low < 0.3
    assert estimate_mean(np.array([])).value is None
