"""People's judgements of how similar objects are: rated pairs, or odd-one-out trials."""
