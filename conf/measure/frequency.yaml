_target_: objectlore.relations.measures.frequency.Frequency
folds: 5  # each fold gets its signs from the others
exclude_related: true  # false also trains on sources that share a word with the predicted one
