"""Sentences with slots."""
