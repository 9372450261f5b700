_target_: objectlore.relations.probability.NextSource
log_ratio: false
