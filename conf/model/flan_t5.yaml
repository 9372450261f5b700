defaults:
  - hf
  - _self_

name: google/flan-t5-base
