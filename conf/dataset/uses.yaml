# What an object is used or worn for. Forbes, Holtzman & Choi (2019).
defaults:
  - properties
  - shared/suite
  - _self_

bundled: uses
groups: categories
mask_whole: [source]  # a predicate is read token by token, which is better on the tuning half
templates:
  phrase:
    - A/An {source} is usually {target}
    - Things that are {target} include the {source}
  statement: A/An {source} is {target}.
