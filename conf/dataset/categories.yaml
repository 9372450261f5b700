# Which of 18 categories an object is in. THINGSplus (Stoinski, Perkuhn & Hebart).
defaults:
  - relations
  - shared/suite
  - _self_

bundled: categories
templates:
  phrase:
    - A/An {source} is a kind of {target}
    - My favorite {target} is the {source}
  statement: A/An {source} is a kind of {target}.
