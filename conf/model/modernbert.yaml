defaults:
  - hf
  - _self_

name: answerdotai/ModernBERT-base
