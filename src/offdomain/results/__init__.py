"""Stored predictions to result tables."""
