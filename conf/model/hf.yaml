# Any checkpoint that reads text: a name on the Hugging Face hub, or a directory.
_target_: objectlore.extractors.transformer.Transformer
name: ???
revision: main
layer: null  # 0 is the embeddings, -1 the last, all evaluates each; null leaves the choice to the measure
pooling: mean  # or max, first, last
dtype: auto  # float32 on a CPU, else the checkpoint's own; or float32, bfloat16, float16
batch_tokens: 1024
bos: null  # the token before a text that a causal model scores; null is its BOS or document separator
random: false  # true draws the weights at random from seed, as a control
trust_remote_code: false
