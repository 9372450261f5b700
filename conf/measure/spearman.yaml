_target_: objectlore.relations.measures.similarity.Correlation
statistic: spearman
