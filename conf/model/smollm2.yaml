defaults:
  - hf
  - _self_

name: HuggingFaceTB/SmolLM2-135M
