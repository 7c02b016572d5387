"""Model families. Needs only torch, transformers, accelerate, numpy, scipy and scikit-learn."""
