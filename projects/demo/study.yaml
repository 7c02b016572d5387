# A small study on generated texts (see generate.py). Its scores say nothing about real news.
corpora:
  politics: {path: generated_politics.csv, text: [title, body], label: label, positive: [fake]}
  celebrity: {path: generated_celebrity.csv, text: [title, body], label: label, positive: [fake]}
  health: {path: generated_health.csv, text: [title, body], label: label, positive: [fake]}
train:
  politics: [celebrity, health]
  celebrity: [politics, health]
models: [tfidf-logistic, sentence-transformers/all-MiniLM-L6-v2]
seeds: [42, 52, 62]
splits: [0.6, 0.1, 0.3]
budget: {learning_rate: 2e-4, max_tokens: 64, epochs: 2}
cleaning: {add_terms: [Demowire]}
