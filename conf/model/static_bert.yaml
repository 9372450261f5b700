# Gupta & Jaggi (2021), distilled from BERT.
defaults:
  - vectors
  - _self_

path: null
how_to_get: >-
  Its makers publish PyTorch files, in Zenodo's record 5055755. Turn the one that you want into text with
  convert_bin_to_w2v.py from github.com/epfml/X2Static.
