"""Files of word vectors."""

from .extractor import StaticVectors

__all__ = ["StaticVectors"]
