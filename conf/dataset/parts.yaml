# What an object is part of. Online-Bildwörterbuch, as in Henlein & Mehler's Table 5.
defaults:
  - relations
  - _self_

path: null
bundled: parts
agreement: false  # as in the paper
templates:
  phrase:
    - A/An {source} is usually part of a/an {target}.
    - A/An {target} has a/an {source}.
    - The {source} of the {target} needs to be replaced.
    - I need a new {target} {source}.
  masked: A/An {source} is usually part of a/an {target}.
  next_target: A/An {source} is usually part of a {target}
  next_target_neutral: This is usually part of a {target}
  next_source: In the {target} is usually a/an {source}
  next_source_neutral: In the object is usually a/an {source}
