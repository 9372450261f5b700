# @package dataset
# What the six tables of experiment=suite have in common. Their phrase templates lack a full stop, which
# would cost a causal model another token for every pair. To save time, ask has one question.
path: null
mask_whole: [source, target]
templates:
  source:
    - This is a/an {source}.
    - A/An {source} is here.
  ask: |-
    Is the following sentence plausible? Answer yes or no.
    "{sentence}"
