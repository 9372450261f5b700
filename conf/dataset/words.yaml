# Your own pairs, and the words that might stand between them. The first word is the one expected.
_target_: objectlore.relation_words.dataset.RelationWords
path: null  # a table with the columns source and target
columns:  # their names in your file, where those differ
  source: null
  target: null
  weight: null
pairs: null  # or a list such as [[pen,office],[pot,kitchen]]
words: ???
template: The {source} is {relation} the {target}.
definitions: null  # things, or a file of source,definition and optionally word
objective: null  # the metric that a search maximises; null is the headline
