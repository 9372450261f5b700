# The printed words with the authors' full weights, which have no licence and so are downloaded.
defaults:
  - rooms
  - _self_

released:
  url: https://raw.githubusercontent.com/texttechnologylab/SpatialAssociationsInLM/33da3c21a551a51a1a37e95d60d17ef1753bbb19/BiasTester/Datasets/room-object.csv
  file: room-object.csv
  sha256: 23beed0f12fcb028091a084ce41d57fdb2a6b5e2d4cc21012e75c6275c7da492
