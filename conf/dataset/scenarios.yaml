# Your own scenarios: item,condition,critical[,setting][,distinguishing_word][,central_word][,frequency],
# or a row for each item with sentence_good and sentence_bad.
_target_: objectlore.affordances.dataset.Scenarios
path: ???
reference: afforded
conditions: null  # a list of those to read; null is all
expect_lower: []  # conditions that should score below the reference; accuracy leaves them out
ratings: null  # a table of participant,item,condition,rating[,rt_ms], or the results of objectlore-survey
ratings_where: null  # such as {Zone Type: slider}; only the rows of ratings with these values are read
group_by: null  # a column; all metrics are also computed for each of its values
cluster_by: null  # a column; items with the same value count as related. item declares all independent
template_file: null  # a YAML file with your own questions for measure=ask
columns:  # their names in your files, where those differ
  item: null
  condition: null
  setting: null
  critical: null
  distinguishing_word: null
  central_word: null
  frequency: null
  participant: null
  rating: null
  rt_ms: null
language: en
objective: null  # the metric that a search maximises; null is the headline
