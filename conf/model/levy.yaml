# Levy & Goldberg (2014), dependency-based.
defaults:
  - vectors
  - _self_

path: null
download:
  url: https://u.cs.biu.ac.il/~yogo/data/syntemb/deps.words.bz2
  file: deps.words.bz2
  sha256: null
