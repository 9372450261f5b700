# Which of 21 things a part belongs to. From ParRoT (Gu, Dalvi Mishra & Clark 2023).
defaults:
  - relations
  - shared/suite
  - _self_

bundled: components
templates:
  phrase:
    - A/An {target} has a/an {source}
    - The {source} of the {target}
    - The parts of a/an {target} include the {source}
  statement: A/An {source} is part of a/an {target}.
