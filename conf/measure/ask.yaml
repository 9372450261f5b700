_target_: objectlore.relations.measures.ask.Ask
calibrate: true  # false gives the mean log-odds of yes
tuned_only: false  # true skips a causal model that has no chat template
_kinds_:  # the settings for other kinds of dataset
  scenarios:
    _target_: objectlore.affordances.measures.Ask
  choices:
    _target_: objectlore.choices.ask.Ask
  similarity:
    _target_: objectlore.similarity.ask.Ask
