import numpy as np
from scipy.stats import kendalltau

from objectlore.relations.measures.similarity import Correlation


def test_kendall_matches_scipy_with_ties_skew_and_a_constant_vector():
    generator = np.random.default_rng(0)
    sources, targets = generator.lognormal(0, 3, (6, 40)), generator.integers(0, 4, (3, 40)).astype(float)
    sources[0], sources[1] = 1.0, sources[1].round()
    expected = [[kendalltau(source, target).statistic for target in targets] for source in sources]
    np.testing.assert_allclose(
        Correlation(statistic="kendall").compare(sources, targets), expected, atol=1e-12
    )
