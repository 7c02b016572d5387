"""What the service refuses, so that it stays quick and its memory bounded."""

BODY_BYTES = 2 * 2**20
TEXTS_PER_REQUEST = 256
WAITING_TEXTS = 1024
WAITING_CHARACTERS = 32_000_000
WAITING_EXPLANATIONS = 4
