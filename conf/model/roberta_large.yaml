defaults:
  - hf
  - _self_

name: FacebookAI/roberta-large
