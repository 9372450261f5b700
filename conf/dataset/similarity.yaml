# Your own similarity: a list of a,b,similarity[,rater], a square matrix, or odd-one-out trials as a,b,odd.
_target_: objectlore.similarity.dataset.Similarity
path: ???
columns:  # their names in your file, where those differ
  a: null
  b: null
  c: null  # for trials whose odd repeats one of a, b and c
  odd: null
  similarity: null
  distance: null
  rater: null
scale: null  # similarity or distance; null takes it from the header, or from a diagonal of similarities
definitions: null  # things, or a file of source,definition and optionally word
train: null  # for measure=ridge, an embedding to learn: a row for each source and a column for each dimension
template_file: null  # a YAML file with source sentences or ask questions
templates: {}
sample: null  # the number of pairs or trials to use, the same for every model
groups: null  # a file of source,group, or a bundled relation such as categories
covariates: null  # a list of frequency, length or columns of a list of pairs; null is [frequency,length]
language: en
agreement: true  # true leaves out a/an before mass nouns and plurals, and gives plurals "are"
permutations: 1000
objective: null  # the metric that a search maximises; null is the headline
