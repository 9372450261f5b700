# Several jobs at once on this machine. The cores are divided among them.
_target_: hydra_plugins.objectlore.launchers.ParallelLauncher
n_jobs: 2
