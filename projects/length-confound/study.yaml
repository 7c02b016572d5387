corpora:
  ax_to_grind: {preset: ax_to_grind, path: $OFFDOMAIN_DATA/ax_to_grind}
  notri_fact: {preset: notri_fact, path: $OFFDOMAIN_DATA/notri_fact}
  # WELFake holds much of ISOT, and the earlier corpus keeps a shared text.
  isot: {preset: isot, path: $OFFDOMAIN_DATA/isot}
  welfake: {preset: welfake, path: $OFFDOMAIN_DATA/welfake}
  irony: {preset: tweeteval_irony, path: $OFFDOMAIN_DATA/tweeteval_irony, official_splits: false}
  sarcasm: {preset: sarcasm_v2, path: $OFFDOMAIN_DATA/sarcasm_v2}
train:
  ax_to_grind: [notri_fact]
  notri_fact: [ax_to_grind]
  isot: [welfake]
  welfake: [isot]
  irony: [sarcasm]
  sarcasm: [irony]
classes: {positive: fake or sarcastic, negative: real or literal}
models: [tfidf-logistic, tfidf-svm, FacebookAI/xlm-roberta-base]
seeds: [42]
splits: [0.7, 0.1, 0.2]
budget: {learning_rate: 2e-5, max_tokens: 256, batch_size: 16, epochs: 3, weight_decay: 0.01, class_weights: false}
ablations:
  first_50_words: {sources: [ax_to_grind], max_words: 50}
  length_matched: {sources: [ax_to_grind], length_matched: true}
  smaller_isot: {sources: [isot], sample: 16000, budget: {epochs: 2}}
