corpora:
  politifact: {preset: politifact, path: $OFFDOMAIN_DATA/fakenewsnet}
models: [google-bert/bert-base-uncased, FacebookAI/roberta-base]
seeds: [42]
sample: 240
budget: {max_tokens: 32, batch_size: 8}
