# @package _global_
# The bundled published benchmarks. The command line may replace any of the three lists.
defaults:
  - override /measure: zero_shot

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      # First, so that each model is loaded once.
      model: gpt2
      dataset: piqa,prost,typicality,odd_one_out
