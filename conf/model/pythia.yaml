defaults:
  - hf
  - _self_

name: EleutherAI/pythia-70m
