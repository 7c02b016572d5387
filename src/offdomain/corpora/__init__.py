"""Corpora, read from files, the hub or memory."""
