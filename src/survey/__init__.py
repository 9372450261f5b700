"""A browser survey that collects people's ratings of scenarios."""
