_target_: objectlore.relations.similarity.Correlation
statistic: pearson
