"""Whole commands and API calls at each size: `python -m benchmarks.timings [PART ...]`."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import objectlore
from benchmarks.common import CODA, SHARED, THINGS, measure_time, process
from objectlore.core.formatting import format_table

TEMPLATE = "A/An {source} is a kind of {target}."
MEASURES = {
    "bert": [
        "ridge",
        "cosine",
        "pearson",
        "spearman",
        "kendall",
        "dcor",
        "mahalanobis",
        "knn",
        "svm",
        "ffn",
        "masked_source",
    ],
    "gpt2": ["phrase", "combined", "next_source"],
}


def time_sizes(directory: Path) -> pd.DataFrame:
    """Each measure on rooms and on THINGS. `first` fills the cache with whatever earlier rows have not."""
    rows = []
    for model, measure in ((model, measure) for model, measures in MEASURES.items() for measure in measures):
        row: dict[str, object] = {"model": model, "measure": measure}
        for size in ("rooms", "THINGS"):
            settings: dict[str, object] = {"cache_dir": str(directory / "cache")}
            if size == "THINGS":
                template = "One {target} is a/an {source}." if measure == "next_source" else TEMPLATE
                settings |= {"dataset.path": str(THINGS), "dataset.template": template}
                settings |= {"measure.folds": 5, "measure.repeats": 10} if measure == "ffn" else {}
            dataset = "rooms" if size == "rooms" else "relations"
            arguments = [f"model={model}", f"measure={measure}", f"dataset={dataset}"]
            arguments += [f"{key}={value!r}" for key, value in settings.items()]
            row[f"{size} first s"] = process(directory, "objectlore", *arguments)[0]
            row[f"{size} API s"] = measure_time(partial(objectlore.run, model, measure, dataset, settings))[0]
        rows.append(row)
        print(row, file=sys.stderr)
    return pd.DataFrame(rows)


def time_scaling(directory: Path) -> pd.DataFrame:
    """Static vectors of 300 dimensions, for CoDa's gold and for ten perturbed copies of it."""
    generator, coda = np.random.default_rng(0), pd.read_csv(CODA, keep_default_na=False)
    gold = coda.pivot(index="source", columns="target", values="weight")
    rows = []
    for copies in (1, 10):
        weights = np.tile(gold, (copies, 1)) * generator.uniform(
            0.9, 1.1, (copies * len(gold), gold.shape[1])
        )
        names, centres = [f"s{i}" for i in range(len(weights))], generator.normal(size=(gold.shape[1], 300))
        pd.DataFrame(weights, names, gold.columns).to_csv(directory / "gold.csv")
        vectors = np.vstack([weights @ centres + 2 * generator.normal(size=(len(names), 300)), centres])
        pd.DataFrame(vectors, [*names, *gold.columns]).to_csv(
            directory / "vectors.txt", sep=" ", header=False, float_format="%.5f"
        )
        files = [
            "model=vectors",
            "model.path=vectors.txt",
            "dataset=relations",
            "dataset.path=gold.csv",
            "cache_dir=cache",
        ]
        for measure in (
            "cosine",
            "knn",
            "ridge",
            "combined",
            "svm measure.folds=10",
            "ffn measure.folds=5 measure.repeats=10",
        ):
            seconds, peak = process(directory, "objectlore", *files, *f"measure={measure}".split())
            rows.append({"sources": len(names), "measure": measure, "s": seconds, "GB": peak})
            print(rows[-1], file=sys.stderr)
    return pd.DataFrame(rows)


def time_commands(directory: Path) -> pd.DataFrame:
    sweep = [
        "-m",
        "model=bert,gpt2",
        "measure=cosine,knn,ridge",
        "model.layer=4,6,8,10,12",
        "cache_dir=cache",
    ]
    process(directory, "objectlore", *sweep)
    data = SHARED / "user-data/shades-of-zero"
    study = [
        "measure=column",
        "measure.column=given_surprisal",
        "dataset=scenarios",
        "dataset.reference=improbable",
    ]
    study += [f"dataset.path={data}-scenarios.csv", f"dataset.ratings={data}-ratings.csv"]
    work = {
        "--help": ["objectlore", "--help"],
        "a cached sweep of 30 jobs": ["objectlore", *sweep, "hydra.sweep.dir=sweep"],
        "its report": ["objectlore-report", "sweep"],
        "Studies 1 and 2, 3,462 ratings": ["objectlore", *study],
    }
    work["bert ridge on THINGS, empty cache"] = [
        "objectlore",
        "measure=ridge",
        "dataset=relations",
        f"dataset.path={THINGS}",
        "cache_dir=empty",
    ]
    for measure in ("surprisal", "surprisal_right", "cosine_sentences", "cosine_concepts"):
        work[f"gpt2 {measure} on affordances"] = [
            "objectlore",
            "model=gpt2",
            f"measure={measure}",
            "dataset=affordances",
            "cache_dir=cache",
        ]
    return pd.DataFrame(
        [(name, *process(directory, *command)) for name, command in work.items()],
        columns=["command", "s", "GB"],
    )


def time_features(directory: Path) -> pd.DataFrame:
    """Each on made-up tables of two sizes, with a tiny model, so that what shows is the work around it."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model("llama", vocab_size=len(tokenizer), **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory / "tiny")
    tokenizer.save_pretrained(directory / "tiny")
    model = {"model.name": str(directory / "tiny"), "cache_dir": str(directory / "cache")}
    rows = []
    for count in (30, 1500):
        for name, (measure, dataset, overrides) in _build_feature_runs(directory, count).items():
            settings = model | overrides
            arguments = [f"{key}={value!r}" for key, value in settings.items()]
            seconds, _ = process(
                directory, "objectlore", "model=hf", f"measure={measure}", f"dataset={dataset}", *arguments
            )
            cached = measure_time(partial(objectlore.run, "hf", measure, dataset, settings))[0]
            rows.append({"feature": name, "objects": count, "command s": seconds, "cached API s": cached})
            print(rows[-1], file=sys.stderr)
    return pd.DataFrame(rows)


def _build_feature_runs(directory: Path, count: int) -> dict[str, tuple[str, str, dict[str, str]]]:
    from wordfreq import top_n_list

    generator, words = (
        np.random.default_rng(0),
        [word for word in top_n_list("en", 9000)[3000:] if word.isalpha()],
    )
    sources, others, targets = words[:count], words[count : 2 * count], words[-8:]
    tables = {
        "relation": pd.DataFrame({"source": sources, "target": np.resize(targets, count)}),
        "other": pd.DataFrame({"source": others, "target": np.resize(targets, count)}),
        "norms": pd.DataFrame(
            {"word": sources} | {target: generator.lognormal(size=count) for target in targets}
        ),
        "pairs": pd.DataFrame(
            {
                "sentence_good": [f"The {own} is here." for own in sources],
                "sentence_bad": [f"The {own} are here." for own in sources],
                "group": np.resize(targets, count),
            }
        ),
    }
    paths = {name: str(directory / f"{name}{count}.csv") for name in tables}
    for name, table in tables.items():
        table.to_csv(paths[name], index=False)
    relation = {"dataset.path": paths["relation"], "dataset.template": TEMPLATE}
    return {
        "phrase": ("phrase", "relations", relation),
        "train and predict": (
            "ridge",
            "relations",
            relation | {"dataset.train": paths["other"], "dataset.predict": paths["other"]},
        ),
        "properties": ("combined", "properties", {"dataset.path": paths["norms"]}),
        "pairs in groups": (
            "sentence",
            "scenarios",
            {"dataset.path": paths["pairs"], "dataset.group_by": "group"},
        ),
    }


if __name__ == "__main__":
    # A child's peak memory starts at this process's own, so the API calls of `time_sizes` come last.
    for part in (time_scaling, time_commands, time_sizes, time_features):
        if not sys.argv[1:] or part.__name__.removeprefix("time_") in sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                print(format_table(part(Path(scratch))), end="\n\n")
