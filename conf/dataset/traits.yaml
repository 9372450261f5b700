# Whether an object is sharp, loud, wet and so on. Forbes, Holtzman & Choi (2019).
defaults:
  - properties
  - shared/suite
  - _self_

bundled: traits
groups: categories
mask_whole: [source]  # a predicate is read token by token, which is better on the tuning half
templates:
  phrase:
    - Something {target}, such as a/an {source}
    - A/An {source} is usually {target}
    - A/An {source} is known for being {target}
  statement: A/An {source} is {target}.
