# Your own multiple-choice items: item,context,choice,correct, or a row for each item with context, label and the choices.
_target_: objectlore.choices.dataset.Choices
path: ???
choices: null  # with a row for each item: the columns of the choices, or one with a JSON list; null finds such as A to D
label_type: null  # text, name, letter, from_0 or from_1; null is the one that fits every row
columns:  # their names in your file, where those differ
  item: null
  context: null
  choice: null
  correct: null
  label: null
template: null  # such as "Question: {context}\nAnswer: {choice}"; a slot may name any column
gap: null  # the mark that a choice replaces; null is [MASK], <mask> or underscores, and "" is none
verbatim: false  # true keeps the spaces around a cell's text
template_file: null  # a YAML file with your own questions for measure=ask
sample: null  # the number of items to use, the same for every model
group_by: null  # a column; accuracy is also computed for each of its values
average: items  # or groups, which gives each group the same weight
cluster_by: null  # a column; items with the same value count as related. null relates those with one context or answer
language: en
objective: null  # the metric that a search maximises; null is the headline
