"""Duplicates, splits, shortcuts and confounds."""
