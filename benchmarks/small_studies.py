"""Study 2's likelihood ratios against lme4's, on small simulated studies, where local optima are common.

    python -m benchmarks.small_studies [STUDY_COUNT]

It needs R with lme4.
"""

import io
import subprocess
import sys
from collections.abc import Iterable

import numpy as np
import pandas as pd

from objectlore.affordances.significance import DEFAULT_TESTS
from objectlore.affordances.study1 import select_contrast
from objectlore.affordances.study2 import fit_rating_models

TOLERANCE = 0.01
MODELS = ["base", "measure", "full"]
# Prints the log-likelihood of each model for each seed: the maximum over three optimisers.
LME4_SCRIPT = """
suppressMessages(library(lme4))
studies <- read.csv("stdin")
studies$contrast <- as.numeric(studies$condition == "b")
base <- "rating ~ frequency + (1|item) + (1|item:condition) + (1 + contrast|participant)"
fit <- function(formula, trials, optimizer) {
  control <- lmerControl(optimizer = optimizer, calc.derivs = FALSE, check.conv.singular = "ignore")
  logLik(lmer(as.formula(formula), trials, REML = FALSE, control = control))
}
for (trials in split(studies, studies$seed)) {
  best <- sapply(paste(base, c("", "+ score", "+ score + contrast")), function(formula)
    max(sapply(c("bobyqa", "Nelder_Mead", "nloptwrap"), function(name) fit(formula, trials, name))))
  cat(trials$seed[1], sprintf("%.6f", best), sep = ",")
  cat("\\n")
}
"""


def simulate_small_study(seed: int) -> pd.DataFrame:
    """Return ratings from 1 to 7 of 6 to 12 items by 8 to 16 participants.

    An even `seed` gives a Latin square, and an odd one a crossed design. Each standard deviation is 0 in a
    quarter of the studies, which puts the optimum on or near the boundary.
    """
    generator = np.random.default_rng(seed)
    item_count, participant_count = generator.integers(6, 13), generator.integers(8, 17)
    item_sd, scenario_sd, intercept_sd, slope_sd = generator.uniform(0, 1, 4) * (generator.random(4) > 0.25)
    condition_effect, score_effect = generator.uniform(0, 2), generator.uniform(0, 0.6)

    participant, item, side = np.indices((participant_count, item_count, 2)).reshape(3, -1)
    scenario = 2 * item + side
    frequency = generator.normal(4, 0.7, 2 * item_count)[scenario]
    score = generator.normal(size=2 * item_count)[scenario] + side * generator.uniform(0, 2)
    rating = 5 - condition_effect * side - score_effect * score + generator.normal(size=len(side))
    rating += generator.normal(0, item_sd, item_count)[item]
    rating += generator.normal(0, scenario_sd, 2 * item_count)[scenario]
    rating += generator.normal(0, intercept_sd, participant_count)[participant]
    rating += generator.normal(0, slope_sd, participant_count)[participant] * side

    trials = pd.DataFrame(
        {
            "participant": participant.astype(str),
            "item": item.astype(str),
            "condition": np.where(side, "b", "a"),
            "frequency": frequency,
            "score": score,
            "rating": rating.round().clip(1, 7),
        }
    )
    is_latin_square = seed % 2 == 0
    return trials[(participant + item) % 2 == side] if is_latin_square else trials


def fit_with_lme4(seeds: Iterable[int]) -> pd.DataFrame:
    """Return lme4's log-likelihoods, with a row for each of `seeds` and a column for each of `MODELS`."""
    studies = pd.concat([simulate_small_study(seed).assign(seed=seed) for seed in seeds])
    process = subprocess.run(
        ["Rscript", "-e", LME4_SCRIPT],
        input=studies.to_csv(index=False),
        capture_output=True,
        text=True,
        check=True,
    )
    return pd.read_csv(io.StringIO(process.stdout), names=["seed", *MODELS], index_col="seed")


def fit_with_objectlore(seed: int) -> np.ndarray:
    """Return the log-likelihood of each of `MODELS`, on the scale of the ratings."""
    rows, covariates = select_contrast(simulate_small_study(seed), "a", "b")
    return np.array(fit_rating_models(rows, covariates, DEFAULT_TESTS))


def main() -> None:
    study_count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    expected = fit_with_lme4(range(study_count))
    gains = np.array([fit_with_objectlore(seed) for seed in expected.index]) - expected.to_numpy()
    agrees = (2 * np.abs(np.diff(gains, axis=1)) <= TOLERANCE).all(axis=1)
    is_higher = ~agrees & (gains > -TOLERANCE / 2).all(axis=1)
    failed_seeds = list(expected.index[~agrees & ~is_higher])
    print(f"{agrees.sum()} studies have both ratios within {TOLERANCE} of lme4's.")
    print(f"{is_higher.sum()} differ and have a higher likelihood than lme4's.")
    print(f"{len(failed_seeds)} differ and have a lower one: {failed_seeds}")
    sys.exit(bool(failed_seeds))


if __name__ == "__main__":
    main()
