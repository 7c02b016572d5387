corpora:
  politifact: {preset: politifact, path: $OFFDOMAIN_DATA/fakenewsnet}
  gossipcop: {preset: gossipcop, path: $OFFDOMAIN_DATA/fakenewsnet}
  isot: {preset: isot, path: $OFFDOMAIN_DATA/isot}
train:
  politifact: [gossipcop, isot]
  gossipcop: [politifact, isot]
models: [tfidf-logistic, sentence-transformers/all-MiniLM-L6-v2, distilbert/distilroberta-base]
seeds: [42, 52, 62]
sample: 1000
whole_targets: false
budget: {max_tokens: 64}
