defaults:
  - hf
  - _self_

name: EleutherAI/gpt-neo-2.7B
