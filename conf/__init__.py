"""The Hydra configs, importable so that an installed package finds them."""
