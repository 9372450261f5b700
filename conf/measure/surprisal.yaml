_target_: objectlore.affordances.measures.Surprisal
