"""The significance tests of both studies: ours, or those of Jones et al. `statistics` selects one class."""

import numpy as np

from ..stats.mixed import Sample, compute_chi2_p_value, compute_small_sample_p_value


class SignificanceTests:
    """The default tests, which hold their level with few items or participants."""

    study1_name = "a paired test over the items"
    # The metric of Study 1 that is shown with p in a table of runs, and those in the run's summary.
    headline_key = "effect"
    summary_keys: tuple[str, ...] = ("effect", "effect_low", "effect_high", "p", "expected")
    # Whether the rating models have a random intercept for each item in each condition.
    has_scenario_intercept = True

    def select_study1_p(self, paired_p: float, chi2: float) -> float:
        """Return the p-value of Study 1, from the paired test's or the likelihood ratio `chi2`."""
        return paired_p

    def compute_study2_p(self, chi2: float, samples: list[Sample]) -> float:
        """Return the p-value of `chi2`: the largest over `samples`, such as items and participants."""
        return float(np.max([compute_small_sample_p_value(chi2, sample) for sample in samples]))


class Jones2022Tests(SignificanceTests):
    """The paper's tests, which take every p-value from the χ² distribution."""

    study1_name = "the paper's likelihood-ratio test"
    headline_key = "chi2"
    summary_keys = ("effect", "effect_low", "effect_high", "chi2", "p", "expected")
    has_scenario_intercept = False

    def select_study1_p(self, paired_p: float, chi2: float) -> float:
        return compute_chi2_p_value(chi2)

    def compute_study2_p(self, chi2: float, samples: list[Sample]) -> float:
        return compute_chi2_p_value(chi2)


DEFAULT_TESTS = SignificanceTests()
