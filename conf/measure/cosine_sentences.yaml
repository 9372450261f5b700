_target_: objectlore.affordances.measures.CosineSentences
