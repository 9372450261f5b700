# What the report says of the built-in measures, by their configs' names. Each follows "The measure x is".
measures:
  ask: the model's log-odds for its answer to a yes-or-no question or, for choices, the surprisal of a choice's letter, averaged over the rotations of the choices or, for odd-one-out trials, of the three objects
  column: a column of the table, with no model
  combined: a ridge regression on the model's vectors (by default from all layers), judged on held-out objects, plus the evidence that needs no training
  cosine: the cosine between the vectors of the object and the target (by default in the last layer) or, for similarity, between two objects' standardised vectors (by default a weighted mean over the layers)
  cosine_concepts: the cosine distance between the vectors of a scenario's two concepts (by default in the layer before the last)
  cosine_sentences: the cosine distance between the vectors of the setting and the critical sentence (by default in the layer before the last)
  dcor: the distance correlation between the vectors of the object and the target (by default in the last layer)
  ffn: the vote of feed-forward networks on the object's vector (by default in the last layer), judged on held-out objects
  frequency: a baseline that knows only how common the object's name is, from the wordfreq package
  kendall: Kendall's correlation between the vectors of the object and the target (by default in the last layer)
  knn: the vote of the nearest neighbours of the object's vector (by default in the last layer), judged on held-out objects
  mahalanobis: the negative Mahalanobis distance between the vectors of the object and the target (by default in the last layer)
  masked_source: the log ratio by which the target raises the probability of the masked object
  masked_target: the log ratio by which the object raises the probability of the masked target
  next_source: the probability of the object after a prompt with the target
  next_source_log: the log ratio of the object's probability after a prompt with the target to that after a neutral one
  next_target: the probability of the target after a prompt with the object
  next_target_log: the log ratio of the target's probability after a prompt with the object to that after a neutral one
  pearson: Pearson's correlation between the vectors of the object and the target (by default in the last layer)
  phrase: how probable the model finds sentences that join the object and the target, with no training
  relation_word: the log ratio by which the second word of a pair raises the probability of a masked word between the two
  ridge: a ridge regression on the model's vectors (by default from all layers), judged on held-out objects; for similarity it predicts an embedding, and the score is the dot product of two predictions
  sentence: the surprisal of the whole critical sentence or of a choice, in bits
  sklearn: a scikit-learn classifier on the object's vector (by default in the last layer), judged on held-out objects
  spearman: Spearman's correlation between the vectors of the object and the target (by default in the last layer)
  surprisal: the surprisal of the words that differ between an item's conditions, in bits
  surprisal_right: the mean surprisal of the words that differ between an item's conditions and all that follow, in bits
  svm: a linear support-vector machine on the object's vector (by default in the last layer), judged on held-out objects
  typicality: the likelihood ratio of sentences that join the object with its category against a neutral word, plus half the similarity of its vectors to the mean of the category's other members, each standardised within the category
  zero_shot: the surprisal of a choice and, for typicality, the likelihood ratio of sentences that join the object with its category, plus its vectors' similarity to the category's other members; for odd-one-out trials, the cosine between standardised vectors

# Whom to cite for the built-in data, by the bundled table's name or else the config's.
credits:
  affordances: model-written scenarios that come with objectlore, after the design of Jones et al. 2022
  categories: from THINGSplus by Stoinski, Perkuhn & Hebart
  colours: from CoDa by Paik et al. 2021
  components: from ParRoT by Gu, Dalvi Mishra & Clark 2023
  glenberg: by Glenberg & Robertson 2000, as released by Jones et al. 2022
  magnitudes: from THINGSplus by Stoinski, Perkuhn & Hebart
  parts: from the Online-Bildwörterbuch, as selected by Henlein & Mehler 2022
  piqa: the validation set of Bisk et al. 2020
  prost: by Aroca-Ouellette et al. 2021
  rooms: from NYU Depth V2 by Silberman et al. 2012, as selected by Henlein & Mehler 2022
  traits: by Forbes, Holtzman & Choi 2019
  triplets: from THINGS by Hebart et al. 2023, as released by Du et al. 2025
  typicality: by Rosch 1975, as released by Misra, Ettinger & Rayz 2021
  uses: by Forbes, Holtzman & Choi 2019
  verbs: from HowToKB by Chu et al. 2017, as selected by Henlein & Mehler 2022
  words_parts: after Henlein & Mehler 2022
  words_rooms: after Henlein & Mehler 2022
