_target_: objectlore.relation_words.measure.RelationWord
