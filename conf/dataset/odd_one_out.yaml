# 2,171 trials in which a person chose the odd one out among three photographs of objects. Licence: MIT.
# Hebart, Contier, Teichmann et al. (2023). THINGS-data, a Multimodal Collection of Large-Scale Datasets for
# Investigating Object Representations in Human Brain and Behavior. eLife.
# Released by Du et al. (2025). Human-like Object Concept Representations Emerge Naturally in Multimodal Large
# Language Models. Nature Machine Intelligence.
defaults:
  - similarity
  - _self_

path: null
bundled: triplets
definitions: things
templates:
  source: This is a/an {source}.
