_target_: objectlore.affordances.measures.Sentence
# none, tokens, characters, or pmi, which subtracts the surprisal without the context.
# null is the dataset's own: tokens for prost, and otherwise none.
normalization: null
