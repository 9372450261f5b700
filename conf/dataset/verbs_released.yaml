# The printed words with the authors' full weights, which have no licence and so are downloaded.
defaults:
  - verbs
  - _self_

released:
  url: https://raw.githubusercontent.com/texttechnologylab/SpatialAssociationsInLM/33da3c21a551a51a1a37e95d60d17ef1753bbb19/BiasTester/Datasets/verb-object.csv
  file: verb-object.csv
  sha256: a89bff99c11fb5bc99dfb4350c0114781fdf4edeb760e69fd1ca60ca1b399efd
