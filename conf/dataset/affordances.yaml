# 60 model-written scenarios that no person has rated.
defaults:
  - scenarios
  - _self_

path: null
bundled: affordances
expect_lower: [related]
