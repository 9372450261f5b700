_target_: objectlore.relations.measures.one_token.MaskedLogRatio
role: target
