"""Questions that need kept weights. None of them trains."""
