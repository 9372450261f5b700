# What is done with an object. HowToKB (Chu et al. 2017), as in Henlein & Mehler's Table 6.
defaults:
  - relations
  - _self_

path: null
bundled: verbs
agreement: false  # as in the paper
templates:
  target:
    - I {target} something.
    - I {target} anything.
    - I {target}.
    - You {target} something.
    - You {target} anything.
    - You {target}.
  phrase:
    - I usually {target} this {source}.
    - You should {target} the {source}.
    - Remember to {target} your {source}.
    - The {source} is something that people {target}.
  masked: I usually {target} this {source}.
  next_source: I usually {target} this {source}
  next_source_neutral: It is usually this {source}
