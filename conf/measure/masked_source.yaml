_target_: objectlore.relations.probability.MaskedLogRatio
role: source
