defaults:
  - shared/probe
  - _self_

_target_: objectlore.relations.measures.classifiers.Ffn
hidden: 100
lr: 0.01
epochs: 100
repeats: 100
block: null  # networks trained at once; null fits them to the device
