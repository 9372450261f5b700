_target_: objectlore.affordances.measures.SurprisalRight
