"""Cross-validated classifiers over plain arrays."""
