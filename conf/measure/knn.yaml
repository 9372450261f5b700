defaults:
  - shared/probe
  - _self_

_target_: objectlore.relations.measures.classifiers.Knn
neighbours: 5
