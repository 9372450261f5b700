_target_: objectlore.relations.measures.one_token.NextTarget
log_ratio: false
