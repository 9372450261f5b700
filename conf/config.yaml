defaults:
  - _self_
  - model: bert
  - measure: ffn
  - dataset: rooms
  - experiment: null
  - optional experiment@dataset: ${experiment}/${dataset}
  - optional experiment@measure: ${experiment}/${measure}
  - search: null
  - override hydra/help: objectlore
  - override hydra/job_logging: objectlore
  - override hydra/hydra_logging: objectlore

# Each of these six goes to every model, measure and dataset whose class takes it.
seed: 0
device: auto  # or cpu, cuda, cuda:1, mps
accelerate: true  # false runs plain PyTorch, without the optimisations
statistics: default  # or the tests and headline of henlein2022 or jones2022, which their experiments set
cache_dir: ${oc.env:OBJECTLORE_CACHE,${oc.env:XDG_CACHE_HOME,'~/.cache'}/objectlore}
cache_limit_gb: 20  # above this, the least recently used entries are evicted

wandb:
  mode: auto  # WANDB_MODE if set; else online when logged in, offline when not. Or online, offline, disabled
  project: ${oc.env:WANDB_PROJECT,objectlore}
  entity: null
  group: null  # by default, the sweep
  timeout: 60  # seconds for W&B to start a run, and again to take it; then the run is saved offline

hydra:
  # A job writes .hydra itself, once it knows that its directory holds no finished run.
  output_subdir: null
  job:
    name: objectlore
    env_set:
      # Distinguishes this sweep's jobs from earlier ones in the same directory.
      OBJECTLORE_LAUNCH: ${now:%Y%m%d%H%M%S%f}
  # Microseconds separate two commands that start together.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S.%f}
  callbacks:
    sweep:
      _target_: objectlore.cli.hooks.SweepHooks
