# Pennington et al. (2014), Common Crawl.
defaults:
  - vectors
  - _self_

path: null
download:
  url: https://nlp.stanford.edu/data/glove.840B.300d.zip
  file: glove.840B.300d.zip
  sha256: c06db255e65095393609f19a4cfca20bf3a71e20cc53e892aafa490347e3849f
