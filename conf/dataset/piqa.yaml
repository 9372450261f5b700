# PIQA's 1,838 validation items, in the prompt of lm-evaluation-harness. Licence: AFL-3.0.
# Bisk, Zellers, Le Bras, Gao & Choi (2020). PIQA: Reasoning about Physical Commonsense in Natural Language. AAAI.
defaults:
  - choices
  - _self_

path: null
bundled: piqa
choices: [sol1, sol2]
label_type: from_0
template: "Question: {context}\nAnswer: {choice}"
verbatim: true
