# @package _global_
# A model's profile on six tables. The command line may replace any of the three lists.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      # First, so that each model is loaded once.
      model: bert
      dataset: categories,colours,components,uses,traits,magnitudes
      measure: frequency,phrase,ask,combined
