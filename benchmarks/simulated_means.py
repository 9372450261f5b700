"""Made-up tables that share their sources, for the interval of the mean over datasets."""

import numpy as np

from benchmarks.simulated_properties import draw
from objectlore.core.types import FloatArray
from objectlore.stats.auc import compute_auc, find_varying_columns
from objectlore.stats.intervals import compute_auc_interval, compute_auc_pseudovalues, compute_mean_interval

# The sources of each table. A smaller table holds the first sources of a larger one, unless they are apart.
SIZES = ((30, 30), (20, 50, 200), (150, 150, 150, 150, 150, 150))


def simulate(kind: str, sizes: tuple[int, ...], shared: bool, seed: int) -> dict[str, float]:
    """Tables that share sources share most of a model's errors too."""
    generator = np.random.default_rng([seed, len(sizes), shared])
    stops = np.array(sizes) if shared else np.cumsum(sizes)
    tables = [np.arange(stop - size, stop) for stop, size in zip(stops, sizes, strict=True)]
    while True:
        truth, gold = draw(kind, int(stops.max()), 3, generator)
        if all(find_varying_columns(gold[rows]).any() for rows in tables):
            break
    errors = generator.normal(size=gold.shape)

    def estimate_mean(signal: float) -> tuple[float, float, float]:
        values, intervals, units = [], [], np.full((len(gold), len(tables)), np.nan)
        for column, rows in enumerate(tables):
            scores: FloatArray = (signal * truth + errors + 0.3 * generator.normal(size=gold.shape))[rows]
            values.append(compute_auc(gold[rows], scores))
            intervals.append(compute_auc_interval(gold[rows], scores, trained=False))
            units[rows, column] = compute_auc_pseudovalues(gold[rows], scores)
        return float(np.mean(values)), *compute_mean_interval(np.array(values), np.array(intervals), units)

    (_, noise_low, noise_high), (value, low, high) = estimate_mean(0), estimate_mean(1)
    return {"covers 0.5": noise_low <= 0.5 <= noise_high, "auc": value, "low": low, "high": high}
