_target_: objectlore.relations.measures.one_token.NextSource
log_ratio: true
