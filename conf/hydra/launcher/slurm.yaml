# One SLURM task a job. cache_dir and HF_HOME must be on a file system that all nodes see.
defaults:
  - submitit_slurm

_target_: hydra_plugins.objectlore.launchers.SlurmLauncher
timeout_min: 240
cpus_per_task: 4
mem_gb: 32
array_parallelism: 16
