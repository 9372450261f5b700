"""Both papers' tables from the models that fit this machine: `make reproduce [MODELS="bert glove"]`."""

import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd

from benchmarks.common import BIN
from objectlore.core.formatting import format_table
from objectlore.data.sources import DATA_DIRECTORY
from objectlore.report.collect import collect_runs

# Roughly the GB that each model takes in float32, with room to work. Static vectors take disk, not memory.
MEMORY = {
    "bert": 2,
    "bert_large": 3,
    "bert_large_cased": 3,
    "roberta_large": 3,
    "electra_large": 2,
    "albert_xxlarge": 3,
    "gpt2_large": 6,
    "gpt_neo": 16,
    "gpt_j": 32,
    "word2vec": 1,
    "glove": 1,
    "levy": 1,
    "fasttext": 1,
    "static_bert": 1,
}
# Jones et al.'s models. GPT-2-large stands in for GPT-3, which is gone.
JONES = {
    "bert_large_cased": "surprisal,cosine_sentences,cosine_concepts",
    "roberta_large": "surprisal",
    "gpt2_large": "surprisal,surprisal_right",
}


def sweep(directory: Path, *arguments: str) -> bool:
    command = [BIN / "objectlore", "-m", *arguments, f"hydra.sweep.dir={directory}"]
    return subprocess.run(command).returncode == 0


def main() -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    models = sys.argv[1:] or [name for name, need in MEMORY.items() if need <= memory]
    published = pd.read_csv(DATA_DIRECTORY / "published-dcor.csv")
    out = Path("multirun") / f"reproduce-{datetime.now():%Y-%m-%d_%H-%M-%S}"
    out.mkdir(parents=True)
    failed = set()
    for model in models:
        sweeps = []
        if measures := ",".join(published[published["model"] == model]["measure"].unique()):
            sweeps.append(
                ("henlein2022", "dataset=rooms_released,parts,verbs_released", f"measure={measures}")
            )
        if model in JONES:
            sweeps.append(("jones2022", "dataset=glenberg,affordances", f"measure={JONES[model]}"))
        for name, *arguments in sweeps:
            if not sweep(out / name / model, f"experiment={name}", f"model={model}", *arguments):
                failed.add(model)
    if "gpt2_large" in models:
        sweep(
            out / "jones2022/gpt3",
            "experiment=jones2022",
            "measure=column",
            "measure.column=gpt3_davinci_spl",
        )

    runs = collect_runs([out])[0]
    rows = [
        run.names | {"ours": run.metrics["dcor"], "paper": run.record["published_dcor"]}
        for run in runs
        if run.record["published_dcor"] is not None
    ]
    if rows:
        table = pd.DataFrame(rows).eval("difference = ours - paper")
        table.to_csv(out / "henlein2022.csv", index=False)
        print("Henlein & Mehler (2022), CONC", format_table(table), sep="\n")
    keys = [f"{key}/{name}" for name in ("nonafforded", "related") for key in ("chi2", "p", "expected")]
    rows = [
        run.names | {key: run.metrics[key] for key in keys}
        for run in runs
        if run.record["kind"] == "scenarios"
    ]
    if rows:
        print("Jones et al. (2022), Study 1", format_table(pd.DataFrame(rows)), sep="\n")
    subprocess.run([BIN / "objectlore-report", out, "--out", out / "report"])
    if failed:
        raise SystemExit(f"Not everything ran for {', '.join(sorted(failed))}; the reasons are above.")


if __name__ == "__main__":
    main()
