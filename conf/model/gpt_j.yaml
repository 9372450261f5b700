defaults:
  - hf
  - _self_

name: EleutherAI/gpt-j-6b
