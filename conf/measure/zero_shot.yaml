# The measure of experiment=benchmarks, which needs no labels.
# It is sentence on choices, typicality on its ratings, and cosine on similarity.
defaults:
  - sentence
  - _self_

_kinds_:  # the settings for other kinds of dataset
  properties:
    _target_: objectlore.properties.typicality.Typicality
  similarity:
    _target_: objectlore.similarity.measures.Cosine
