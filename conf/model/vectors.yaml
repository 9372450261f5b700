# A file of word vectors: text, word2vec binary or fastText .bin, plain or as .gz, .bz2 or .zip.
_target_: objectlore.extractors.static.StaticVectors
path: ???
member: null  # which file of a zip that holds several
key: "{word}"  # how the file spells a word, such as /c/en/{word} or {word}_NOUN
random: false  # true gives each word a random vector from seed, as a control
