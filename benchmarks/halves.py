"""The suite's `auc` and `auc_within` on the sources that its templates were chosen on, and on the others.

    python -m benchmarks.halves DIRECTORY...

The directories hold finished runs of `experiment=suite`.
"""

import hashlib
import sys
from pathlib import Path

import pandas as pd

from objectlore.core.formatting import format_table
from objectlore.relations.annotations import read_groups
from objectlore.relations.evaluation import parse_score_table
from objectlore.report.collect import collect_runs
from objectlore.stats.auc import compute_auc


def assign_half(source: str) -> str:
    return "held out" if hashlib.sha256(source.casefold().encode()).digest()[7] % 2 else "tuning"


def main() -> None:
    rows = []
    for run in collect_runs([Path(directory) for directory in sys.argv[1:]])[0]:
        scores = run.scores
        for name, half_scores in scores.groupby(scores["source"].map(assign_half)):
            gold, values = parse_score_table(half_scores)
            labels = run.labels | {"half": name}
            rows.append(labels | {"metric": "auc", "value": compute_auc(gold.weights, values)})
            if "auc_within" in run.metrics:
                groups = read_groups(run.settings["dataset.groups"], gold.sources, gold.table)
                mask = pd.Index(gold.sources).isin(groups.index)
                within = compute_auc(gold.weights[mask], values[mask], pd.factorize(groups)[0])
                rows.append(labels | {"metric": "auc_within", "value": within})
    for metric, results in pd.DataFrame(rows).groupby("metric"):
        table = results.pivot(index=["measure", "model", "half"], columns="dataset", values="value")
        print(
            metric, format_table(table.assign(mean=table.mean(axis=1, skipna=False)).reset_index()), sep="\n"
        )


if __name__ == "__main__":
    main()
