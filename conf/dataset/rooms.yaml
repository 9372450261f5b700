# Which room an object is in. NYU Depth V2 (Silberman et al. 2012), as in Henlein & Mehler's Table 4.
defaults:
  - relations
  - _self_

path: null
bundled: rooms
agreement: false  # as in the paper
templates:
  phrase:
    - A/An {source} is usually in the {target}.
    - In the {target} there is a/an {source}.
    - I went to the {target} to get the {source}.
    - The {target} has a/an {source} in it.
  masked: A/An {source} is usually in the {target}.
  next_target: A/An {source} is usually in the {target}
  next_target_neutral: This is usually in the {target}
  next_source: In the {target} is usually a/an {source}
  next_source_neutral: In the room is usually a/an {source}
