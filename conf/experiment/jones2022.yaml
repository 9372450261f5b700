# @package _global_
# The tests of Jones et al., on their stimuli and with their BERT.
defaults:
  - override /model: bert_large_cased
  - override /measure: surprisal
  - override /dataset: glenberg

statistics: jones2022
