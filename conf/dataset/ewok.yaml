# Your own copy of EWoK, with Context1, Context2, Target1, Target2 and Domain. It may not be redistributed as plain text.
# Ivanova, Sathe, Lipkin et al. (2024). Elements of World Knowledge (EWoK): A Cognition-Inspired Framework for
# Evaluating Basic World Knowledge in Language Models. arXiv:2405.09605.
_target_: objectlore.choices.ewok.Ewok
path: ???
gap: ""
template_file: null  # a YAML file with your own questions for measure=ask
sample: null  # the number of rows to use, the same for every model
group_by: Domain
average: items  # or groups, which gives each domain the same weight
cluster_by: null  # a column; null relates the rows with the same ConceptA and ConceptB
language: en
objective: null  # the metric that a search maximises; null is the headline
