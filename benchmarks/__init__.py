"""Measurements behind the docs: speed, the reproduction, and simulations of the statistics."""
