defaults:
  - hf
  - _self_

name: albert/albert-xxlarge-v2
