# Mikolov et al. (2018), Common Crawl with subwords.
defaults:
  - vectors
  - _self_

path: null
member: crawl-300d-2M-subword.vec
download:
  url: https://dl.fbaipublicfiles.com/fasttext/vectors-english/crawl-300d-2M-subword.zip
  file: crawl-300d-2M-subword.zip
  sha256: null
