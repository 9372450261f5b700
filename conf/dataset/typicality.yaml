# 565 ratings of how typical an object is of its category, in ten categories. Licence: MIT.
# Rosch (1975). Cognitive Representations of Semantic Categories. Journal of Experimental Psychology: General.
# Typed up for Misra, Ettinger & Rayz (2021). Do Language Models Learn Typicality Judgments from Text? CogSci.
defaults:
  - properties
  - _self_

_target_: objectlore.properties.typicality.TypicalityRatings
path: null
bundled: typicality
neutral: [thing]
mask_whole: [source, target]
templates:
  # Chosen on bird, fruit, sport, toy and vehicle.
  phrase:
    - "Name a/an {target}: {source}"
    - A/An {target}, such as a/an {source}
    - A/An {source} or any other {target}
  source:
    - This is a/an {source}.
    - A/An {source} is here.
  statement: A/An {source} is a typical {target}.
