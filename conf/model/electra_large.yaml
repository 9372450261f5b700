defaults:
  - hf
  - _self_

name: google/electra-large-generator
