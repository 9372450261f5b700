_target_: objectlore.relations.measures.similarity.Cosine
standardize: null  # each dimension, over the sources; null does so for dataset=similarity only
_kinds_:  # the settings for other kinds of dataset
  similarity:
    _target_: objectlore.similarity.measures.Cosine
    standardize: ${measure.standardize}
