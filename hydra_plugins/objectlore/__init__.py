"""Hydra accepts a launcher only from the namespace package `hydra_plugins`."""
