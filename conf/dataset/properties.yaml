# Your own properties: a row for each source and a column for each property, or source,target,weight[,se].
_target_: objectlore.properties.dataset.Properties
path: ???
columns:  # their names in your file, where those differ
  source: null
  target: null
  weight: null
  rater: null
  se: null
targets: null  # the properties to read: a list, or for each its words, such as {Conc.M: concrete}; null is all
opposites: null  # such as {large: small}
neutral: null  # words to compare with where there is no opposite; null is good, different and common
template: null  # a sentence with {source} and {target}, or a list of them
template_file: null  # a YAML file of templates
templates: {}
sample: null  # the number of sources to use, the same for every model
predict: null  # words to score as well: a list, or a file with one a line or a source column
train: null  # another table for a probe to learn from
definitions: null  # things, or a file of source,definition and optionally word
groups: null  # a column, a file of source,group, or a bundled relation such as categories
covariates: null  # a list of columns, frequency or length; null is [frequency,length]
cluster_by: null  # a column; sources with the same value count as related
compare_templates: null  # also score each template alone; null does, unless the measure is slow
language: en
agreement: true  # true leaves out a/an before mass nouns and plurals, and gives plurals "are"
mask_whole: [source]  # source, target or both: a masked model hides all their tokens at once, which is much faster
permutations: 1000
objective: null  # the metric that a search maximises; null is the headline
