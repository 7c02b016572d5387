corpora:
  liar: {preset: liar, path: $OFFDOMAIN_DATA/liar, official_splits: false}
  articles: {preset: gonzaloa_fake_news, path: $OFFDOMAIN_DATA/gonzaloa_fake_news/train.csv}
train:
  liar+articles: []
  liar: [articles]
  articles: [liar]
models: [tfidf-naive-bayes, tfidf-logistic, FacebookAI/roberta-base]
seeds: [42]
splits: [0.7, 0.15, 0.15]
budget:
  learning_rate: 2e-5
  max_tokens: 512
  batch_size: 16
  epochs: 3
  warmup: 0.06
  weight_decay: 0.01
  class_weights: false
ablations:
  raw: {sources: [liar+articles], text: raw}
probes: [attribution, preprocessing]
