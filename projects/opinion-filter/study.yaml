corpora:
  opinions: {preset: fact_opinion, path: $OFFDOMAIN_DATA/fact_opinion}
  isot: {preset: isot, path: $OFFDOMAIN_DATA/isot}
  combined: {preset: combined_corpus, path: $OFFDOMAIN_DATA/combined_corpus, official_splits: false}
train:
  isot: [combined]
  combined: [isot]
models:
  - tfidf-logistic
  - tfidf-naive-bayes
  - tfidf-forest
  - lstm
  - distilbert/distilbert-base-uncased
  - google-bert/bert-base-uncased
  - microsoft/deberta-base
seeds: [42, 52, 62]
splits: [0.8, 0.1, 0.1]
opinion_filter: {corpus: opinions, model: tfidf-logistic}
