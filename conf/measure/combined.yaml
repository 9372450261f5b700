_target_: objectlore.relations.measures.combined.Combined
folds: null  # a number of stratified folds; null is leave-one-out
control: false  # also train on shuffled labels
shuffles: 20
