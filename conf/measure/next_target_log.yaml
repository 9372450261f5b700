_target_: objectlore.relations.probability.NextTarget
log_ratio: true
