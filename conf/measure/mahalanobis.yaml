_target_: objectlore.relations.measures.similarity.Mahalanobis
