defaults:
  - shared/probe
  - _self_

_target_: objectlore.relations.measures.classifiers.Svm
c: 1.0
