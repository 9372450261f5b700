# The same engine with no cluster, to try a small sweep. It starts all jobs at once.
defaults:
  - submitit_local

_target_: hydra_plugins.objectlore.launchers.LocalLauncher
timeout_min: 240
cpus_per_task: 1
