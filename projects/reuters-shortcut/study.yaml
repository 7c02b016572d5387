corpora:
  isot: {preset: isot, path: $OFFDOMAIN_DATA/isot}
  liar: {preset: liar, path: $OFFDOMAIN_DATA/liar}
  bbc: {preset: bbc, path: $OFFDOMAIN_DATA/bbc, by: category}
  newsroom_style: {preset: perez_rosas, path: $OFFDOMAIN_DATA/perez_rosas/fakenewsamt.jsonl}
train:
  isot+liar: [bbc, newsroom_style]
models: [tfidf-logistic, google-bert/bert-base-uncased]
seeds: [42, 52, 62]
budget: {max_tokens: 512}
ablations:
  raw: {text: raw}
  short: {budget: {max_tokens: 256}}
  raw_short: {text: raw, budget: {max_tokens: 256}}
probes: [counterfactuals]
