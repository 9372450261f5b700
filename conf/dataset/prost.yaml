# PROST's 18,736 items on ten physical concepts. Licence: Apache-2.0.
# Aroca-Ouellette, Paik, Roncone & Kann (2021). PROST: Physical Reasoning about Objects through Space and Time.
# Findings of ACL-IJCNLP, 4597–4608.
defaults:
  - choices
  - _self_

path: null
bundled: prost
choices: [A, B, C, D]
label_type: from_0
template: "{context} {question}"
gap: "[MASK]"
normalization: tokens  # the default of measure.normalization
group_by: concept
average: groups
cluster_by: template
