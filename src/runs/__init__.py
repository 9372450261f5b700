"""One run, from a composed config to its directory and its W&B run."""
