# @package _global_
# An Optuna search over the FFN's settings. Each run returns its auc.
defaults:
  - override /measure: ffn
  - override /hydra/sweeper: optuna

measure:
  repeats: 10

hydra:
  mode: MULTIRUN
  sweeper:
    study_name: ffn
    direction: maximize
    n_trials: 30
    n_jobs: 2
    max_failure_rate: 1.0
    sampler:
      seed: ${seed}
    params:
      measure.lr: tag(log, interval(0.0001, 0.1))
      measure.hidden: choice(25, 50, 100, 200)
      measure.epochs: range(25, 200, 25)
