_target_: objectlore.affordances.measures.CosineConcepts
