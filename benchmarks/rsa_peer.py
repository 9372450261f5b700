"""rsatoolbox's side of `speed_similarity.py`, run in the peers' environment: it prints two numbers."""

import sys
import time

import numpy as np
from rsatoolbox.rdm import RDMs, compare
from rsatoolbox.rdm.rdms import permute_rdms


def main() -> None:
    gold, model = (RDMs(-similarities[None]) for similarities in np.load(sys.argv[1]))
    spearman, generator = compare(model, gold, "spearman").item(), np.random.default_rng(0)
    started = time.perf_counter()
    for _ in range(int(sys.argv[2])):
        compare(permute_rdms(model, generator.permutation(model.n_cond)), gold, "spearman")
    print(time.perf_counter() - started, spearman)


if __name__ == "__main__":
    main()
