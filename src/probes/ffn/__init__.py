"""The feed-forward probe, trained with Lightning."""
