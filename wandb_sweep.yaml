# A W&B search over the FFN's settings: `wandb sweep wandb_sweep.yaml`, then `wandb agent ID`.
project: objectlore
method: bayes
run_cap: 30
metric:
  name: auc
  goal: maximize
command:
  - ${env}
  - objectlore
  - ${args_no_hyphens}
parameters:
  model:
    value: bert
  measure:
    value: ffn
  dataset:
    value: rooms
  measure.repeats:
    value: 10
  measure.lr:
    distribution: log_uniform_values
    min: 0.0001
    max: 0.1
  measure.hidden:
    values: [25, 50, 100, 200]
  measure.epochs:
    values: [25, 50, 100, 200]
