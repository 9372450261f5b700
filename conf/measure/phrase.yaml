_target_: objectlore.relations.measures.phrase.Phrase
# all, or words: only those of the source and the target.
# auto is words for a masked model if dataset.mask_whole names a slot, and otherwise all.
tokens: auto
calibrate: true  # false gives the mean log-likelihood in nats
