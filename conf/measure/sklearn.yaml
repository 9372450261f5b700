# Any scikit-learn classifier as a probe. examples/mine/measure/logistic.yaml shows how.
defaults:
  - shared/probe
  - _self_

_target_: objectlore.relations.measures.classifiers.Sklearn
estimator: ???
