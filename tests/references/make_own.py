"""Writes the reference values that are ours to bundle. It uses none of objectlore's scoring or fitting.

Run `python -m tests.references.make_own`, with R and lme4 installed.
"""

import io
import math
import subprocess
from pathlib import Path

import pandas as pd
import torch
import transformers

from benchmarks.simulated_studies import draw_ratings
from benchmarks.small_studies import fit_with_lme4
from tests.support import BERT, GPT2, ROOT

HERE = Path(__file__).parent
SEEDS = (0, 1, 2)
# On these, an optimiser that has only one start stops at a local optimum.
SMALL_STUDY_SEEDS = (16, 41, 85, 109, 173, 182)
SOURCES, TARGETS = ["bed", "toothbrush holder", "stapler"], ["kitchen", "living room"]
# By maximum likelihood, with the best of three optimisers.
LME4 = """
suppressMessages(library(lme4))
trials <- read.csv("stdin")
trials$contrast <- as.numeric(trials$condition == "b")
scenarios <- unique(trials[c("item", "contrast", "frequency", "score")])
best <- function(formula, data) min(sapply(c("bobyqa", "Nelder_Mead", "nloptwrap"), function(name)
  deviance(lmer(as.formula(formula), data, REML = FALSE, control = lmerControl(optimizer = name)))))
first <- sapply(c("", "+ contrast"), function(x) best(paste("score ~ frequency + (1|item)", x), scenarios))
base <- "rating ~ frequency + (1|item) + (1|item:condition) + (1 + contrast|participant)"
second <- sapply(c("", "+ score", "+ score + contrast"), function(x) best(paste(base, x), trials))
cat(-diff(first), -diff(second), sep = ",")
"""


def fit_studies_with_lme4():
    lines = ["seed,chi2,chi2_measure,chi2_condition"]
    for seed in SEEDS:
        trials = draw_ratings(18, 24, seed).to_csv(index=False)
        done = subprocess.run(
            ["Rscript", "-e", LME4], input=trials, capture_output=True, text=True, check=True
        )
        lines.append(f"{seed},{done.stdout}")
    return pd.read_csv(io.StringIO("\n".join(lines)))


@torch.no_grad()
def iter_reference_scores():
    bert, gpt2 = (transformers.AutoTokenizer.from_pretrained(name) for name in (BERT, GPT2))
    masked = transformers.AutoModelForMaskedLM.from_pretrained(BERT)
    causal = transformers.AutoModelForCausalLM.from_pretrained(GPT2)

    def score_last_mask(text, word):
        ids = bert(text, return_tensors="pt").input_ids
        row = masked(ids).logits[0, ids[0] == bert.mask_token_id][-1].log_softmax(-1)
        return row[bert(word).input_ids[1]].item() / math.log(10)

    def score_tokens(text):
        ids = torch.tensor(gpt2(text).input_ids)
        return causal(ids[None]).logits[0, :-1].log_softmax(-1)[range(len(ids) - 1), ids[1:]]

    for source in SOURCES:
        for target in TARGETS:
            prompt = f"A {source} is usually in the"
            shown, prior = (
                score_last_mask(f"A {word} is usually in the [MASK].", target) for word in (source, "[MASK]")
            )
            yield "bert", "masked_target", source, target, shown - prior
            first = score_tokens(f"{prompt} {target}")[len(gpt2(prompt).input_ids) - 1]
            yield "gpt2", "next_target", source, target, first.exp().item()
    for row in pd.read_csv(ROOT / "examples/scenarios.csv").itertuples():
        before = f"{gpt2.bos_token}{row.setting} {row.critical.partition(row.distinguishing_word)[0]}"
        concept_log_probs = score_tokens(before + row.distinguishing_word)[
            len(gpt2(before.rstrip()).input_ids) - 1 :
        ]
        yield "gpt2", "surprisal", row.item, row.condition, -concept_log_probs.sum().item() / math.log(2)


if __name__ == "__main__":
    fit_studies_with_lme4().to_csv(HERE / "lme4-fits.csv", index=False, float_format="%.4f")
    fit_with_lme4(SMALL_STUDY_SEEDS).to_csv(HERE / "lme4-small-studies.csv", float_format="%.4f")
    table = pd.DataFrame(iter_reference_scores(), columns=["model", "measure", "row", "column", "score"])
    table.to_csv(HERE / "plain-scores.csv", index=False, float_format="%.7g")
