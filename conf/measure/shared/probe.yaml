# @package measure
# What all probes have in common.
folds: null  # a number of stratified folds; null is leave-one-out
exclude_related: true  # false also trains on sources that share a word with the predicted one
control: false  # also train on shuffled labels
shuffles: 20
