defaults:
  - hf
  - _self_

name: sentence-transformers/all-MiniLM-L6-v2
