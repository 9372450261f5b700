"""What the tests of choices share."""

import pandas as pd
import torch

from objectlore import run

QUIZ = [
    ("To cut bread you use", ["a knife", "a cup of tea", "None"], 0),
    ("To stay dry you carry", ["a fork", "an umbrella"], 1),
    ("To reach a shelf you climb", ["a rug", "a sock", "a short ladder"], 2),
]


def build_wide_frame(format_label=str):
    rows = [
        {"context": context, **dict(zip("ABC", choices, strict=False)), "label": format_label(label)}
        for context, choices, label in QUIZ
    ]
    return pd.DataFrame(rows)


def build_long_frame():
    rows = [
        (number, context, choice, int(index == label))
        for number, (context, choices, label) in enumerate(QUIZ, 1)
        for index, choice in enumerate(choices)
    ]
    return pd.DataFrame(rows, columns=["item", "context", "choice", "correct"])


def run_checkpoint(checkpoint, table, settings=None, measure="sentence", dataset="choices", **options):
    return run(
        "hf",
        measure,
        dataset,
        {"model.name": checkpoint, "dataset.path": table} | (settings or {}),
        **options,
    )


def compute_causal_log_probs(model, ids, scored_count):
    """The log-probabilities of the last `scored_count` of `ids`, from a plain forward pass."""
    with torch.no_grad():
        rows = model(torch.tensor([ids])).logits[0, :-1].log_softmax(-1)
    return rows[range(len(ids) - 1), ids[1:]][-scored_count:].double().numpy()
