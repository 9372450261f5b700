# How often an object has each of 11 colours. CoDa (Paik et al. 2021).
defaults:
  - relations
  - shared/suite
  - _self_

bundled: colours
groups: categories
templates:
  phrase:
    - It was as {target} as a/an {source}
    - A/An {source} is usually {target}
    - The typical color of a/an {source} is {target}
  statement: The color of a/an {source} is usually {target}.
