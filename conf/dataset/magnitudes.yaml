# Ratings of how large, heavy, natural, precious and easy to grasp an object is. THINGSplus
# (Stoinski, Perkuhn & Hebart).
defaults:
  - properties
  - shared/suite
  - _self_

bundled: magnitudes
groups: categories
opposites:
  easy to grasp: hard to grasp
  heavy: light
  large: small
  natural: artificial
  precious: worthless
templates:
  phrase:
    - Something {target}, such as a/an {source}
    - Compared with most things, a/an {source} is {target}
    - They are as {target} as a/an {source}
  statement: A/An {source} is {target}.
