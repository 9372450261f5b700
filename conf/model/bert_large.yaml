defaults:
  - hf
  - _self_

name: google-bert/bert-large-uncased
