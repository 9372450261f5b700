"""The permutation test of an AUC above chance, for fixed or refitted scores and for related rows."""

from typing import NamedTuple

import numpy as np

from ..core.types import FloatArray, IntArray, Scores
from .auc import compute_permuted_aucs, compute_rank_weights, rank_labelled_scores
from .dependence import Dependence
from .permutation import (
    TRAINED_VARIANCE_FACTOR,
    compute_inflated_p_value,
    compute_refitted_aucs,
    draw_permutations,
)


class PermutationTest(NamedTuple):
    """One-sided tests that permute the rows of the gold `permutation_count` times.

    A permutation separates related rows, so the null variance is multiplied by their design effect.
    """

    permutation_count: int
    seed: int
    dependence: Dependence

    def compute_p_values(
        self, gold: FloatArray, scores: Scores, blocks: IntArray | None = None, groups: IntArray | None = None
    ) -> tuple[float, FloatArray]:
        """Return the p-value of the mean AUC, and that of each column. Both arrays are (rows, columns).

        A row moves only within its one of `blocks`. With `groups`, the AUC is that within groups, and
        `blocks` must not cross them. `scores.refit` is used unless `blocks` are given.
        """
        refit, values = scores.refit if blocks is None else None, scores.values
        permutations = draw_permutations(
            len(gold), self.permutation_count, self.seed, refit.blocks if refit else blocks
        )
        if refit:
            aucs = compute_refitted_aucs(gold, refit.scores, permutations)
        elif np.isnan(gold).any():  # the unknown cells move with their rows, and so change the ranks
            aucs = compute_refitted_aucs(gold, lambda _: values.T[:, None], permutations, groups)
        else:
            aucs = compute_permuted_aucs(gold, values, permutations, groups)
        # Each row's term in each column's AUC. Like `aucs`, it gets the mean over the columns first.
        terms = np.nan_to_num(compute_rank_weights(gold, groups)) * rank_labelled_scores(gold, values, groups)
        factors = self.dependence.compute_design_effects(np.column_stack([terms.sum(axis=1), terms]))
        factors *= TRAINED_VARIANCE_FACTOR if scores.trained and not refit else 1
        p_values = np.full(len(factors), np.nan)
        for i, column in enumerate([np.nanmean(aucs, axis=1), *aucs.T]):
            if not np.isnan(column[0]):
                centre = 0.5 if blocks is None else float(column[1:].mean())
                p_values[i] = compute_inflated_p_value(column[0], column[1:], factors[i], centre)
        return float(p_values[0]), p_values[1:]
