"""Checkpoints, run here through transformers."""

from .extractor import Transformer

__all__ = ["Transformer"]
