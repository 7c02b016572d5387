"""Digests of texts, which order, split and identify rows."""

import hashlib
from collections.abc import Iterable


def text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()


def rows_digest(texts: Iterable[str], labels: Iterable[int]) -> str:
    """SHA-256 of labelled texts, whatever their order."""
    rows = sorted(text_digest(text) + bytes([int(label)]) for text, label in zip(texts, labels, strict=True))
    return hashlib.sha256(b"".join(rows)).hexdigest()
