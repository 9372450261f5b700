# Mikolov et al. (2013), Google News.
defaults:
  - vectors
  - _self_

path: null
download:
  url: https://github.com/piskvorky/gensim-data/releases/download/word2vec-google-news-300/word2vec-google-news-300.gz
  file: word2vec-google-news-300.bin.gz
  sha256: null
  md5: a5e5354d40acb95f9ec66d5977d140ef
