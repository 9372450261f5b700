defaults:
  - shared/probe
  - _self_

_target_: objectlore.relations.measures.combined.Ridge
_kinds_:  # the settings for other kinds of dataset
  similarity:
    _target_: objectlore.similarity.measures.Ridge
    exclude_related: ${measure.exclude_related}
    folds: ${measure.folds}
    control: ${measure.control}
