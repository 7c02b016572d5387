"""Text cleaning, which never sees a label or a model name."""
