corpora:
  politifact: {preset: mmsoc_politifact}
  gossipcop: {preset: mmsoc_gossipcop}
  liar: {preset: liar, path: $OFFDOMAIN_DATA/liar}
  isot: {preset: isot, path: $OFFDOMAIN_DATA/isot}
train:
  politifact: [gossipcop]
  gossipcop: [politifact]
  politifact+gossipcop: [isot]
  liar: []
models:
  - google-bert/bert-base-uncased
  - FacebookAI/roberta-base
  - google/electra-base-discriminator
  - distilbert/distilroberta-base
seeds: [42, 52, 62, 72, 82]
splits: [0.7, 0.15, 0.15]
budget: {learning_rate: 2e-5, max_tokens: 128, class_weights: true}
ablations:
  unweighted: {sources: [politifact], budget: {class_weights: false}}
  matched_size: {sources: [gossipcop], sample: 335}
  tokens_256:
    sources: [politifact, gossipcop]
    models: [distilbert/distilroberta-base]
    seeds: [42, 52, 62]
    budget: {max_tokens: 256}
  tokens_512:
    sources: [politifact, gossipcop]
    models: [distilbert/distilroberta-base]
    seeds: [42, 52, 62]
    budget: {max_tokens: 512}
probes: [chunking, representations]
