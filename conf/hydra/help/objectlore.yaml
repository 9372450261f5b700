app_name: objectlore
header: ""
footer: ""
template: |
  objectlore: what does this language model know about everyday objects?

    objectlore -m experiment=suite model=bert,gpt2         each model's profile on six tables
    objectlore -m experiment=benchmarks model=gpt2         PIQA, PROST, typicality and odd-one-out
    objectlore model=bert measure=cosine dataset=rooms     one run, into outputs/
    objectlore -m model=bert,gpt2 measure=ffn              a sweep, into multirun/
    objectlore-report multirun/ --out report/              compare finished runs
    objectlore-survey scenarios.csv --out survey/          collect people's ratings
    objectlore-cache                                       what the cache holds; --clear MODEL

  Models, by what they offer. A checkpoint's own config and tokenizer decide that
    vectors masked           bert bert_large bert_large_cased roberta roberta_large modernbert
    vectors masked           electra_large albert_xxlarge
    vectors causal           gpt2 gpt2_large gpt_neo gpt_j pythia smollm2
    vectors causal answers   smollm2_instruct
    vectors masked answers   flan_t5
    vectors                  minilm word2vec glove levy fasttext static_bert vectors (model.path)
    causal                   endpoint (model.url, model.name), a completions server
    answers                  chat (model.url, model.name), a chat server
    hf (model.name) is any other checkpoint, from the hub or a directory

  Relations: dataset=rooms parts verbs rooms_released verbs_released relations (dataset.path)
             dataset=categories colours components (the suite)
    combined                                       any model; the best estimate
    ffn ridge svm knn                              vectors; trained probes
    sklearn (measure.estimator)                    the same, with any scikit-learn classifier
    cosine dcor pearson spearman kendall mahalanobis   vectors
    phrase                                         masked or causal; needs no labels
    ask                                            answers or causal; needs no labels
    masked_source masked_target                    masked
    next_target next_target_log                    causal; not on verbs
    next_source next_source_log                    causal, but no server
    frequency                                      no model; what word frequency alone gets

  Properties: dataset=uses traits magnitudes (the suite) properties (dataset.path), such as word norms
    combined ridge phrase ask frequency, and cosine with the rest of its line
    typicality                                     any model; on dataset=typicality, needs no labels

  Relation words: dataset=words_rooms words_parts words (dataset.path, dataset.words)
    relation_word                                  masked

  Scenarios: dataset=affordances glenberg scenarios (dataset.path); dataset.ratings adds Study 2
    surprisal                                      masked or causal
    sentence                                       masked or causal; minimal pairs
    ask                                            answers or causal
    surprisal_right                                causal
    cosine_sentences cosine_concepts               vectors
    column (measure.column)                        no model

  Choices: dataset=piqa prost ewok (dataset.path) choices (dataset.path)
    sentence (measure.normalization)               masked or causal
    ask                                            answers or causal
    cosine_sentences column                        as for scenarios
    zero_shot                                      sentence here, typicality on its dataset, and cosine on similarity

  Similarity: dataset=odd_one_out similarity (dataset.path: rated pairs, a matrix or trials; dataset.scale)
    cosine (measure.standardize)                   vectors; needs no labels
    ridge (dataset.train)                          vectors; learns an embedding
    ask                                            answers or causal; on trials

  Also
    experiment=henlein2022 jones2022               each paper's own settings and tests
    search=ffn                                     an Optuna search, with -m
    hydra/launcher=parallel slurm slurm_local      several jobs at once, with -m
    hydra.sweep.dir=DIRECTORY                      with the same command, resume that sweep
    seed device accelerate cache_dir cache_limit_gb wandb.mode model.layer model.dtype measure.folds measure.control
    model.random=true                              the same model with random weights, as a control
    dataset.predict dataset.train                  relations, properties: new words; another table to learn from
    dataset.sample                                 the number of sources, items, pairs or trials to use; not for scenarios
    dataset.groups dataset.covariates              relations, properties, similarity: what a result must go beyond
    dataset.definitions                            things or a file: each source's word and its sense
    dataset.cluster_by                             a column that marks sources or items as not independent
    model.layer=all                                every layer, and the best with a correction for its choice
    measure.exclude_related=false                  plain leave-one-out, which trains on names that share a word
    dataset.group_by                               scenarios, choices: metrics for each value of a column
    --cfg job                                      show every setting of a run
    --config-dir DIRECTORY                         add your own models, measures and datasets
    --hydra-help                                   Hydra's own flags
