"""Tokenising only the head of a long text, with exactly the ids that the whole text would give."""

from collections.abc import Iterator, Sequence

from tokenizers import Encoding, Tokenizer

CHARACTERS_PER_TOKEN = 6
TEXTS_AT_ONCE = 256


def encodable(text: str) -> str:
    """The text without lone surrogates, which JSON can carry and no tokenizer takes."""
    return text.encode(errors="replace").decode()


def head_encodings(tokenizer: Tokenizer, texts: Sequence[str], count: int) -> Iterator[Encoding]:
    """For each text, an encoding without special tokens whose first `count` ids are the whole text's.

    The tokenizer must be set neither to pad nor to truncate.
    """
    added = tokenizer.get_added_tokens_decoder().values()
    margin = 1 + max((len(token.content) for token in added), default=0)
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        group = texts[start : start + TEXTS_AT_ONCE]
        found: dict[int, Encoding] = {}
        length = CHARACTERS_PER_TOKEN * count + margin
        while pending := [row for row in range(len(group)) if row not in found]:
            heads = [encodable(group[row][:length]) for row in pending]
            encodings = tokenizer.encode_batch(heads, add_special_tokens=False)
            for row, head, encoding in zip(pending, heads, encodings, strict=True):
                if len(group[row]) <= length or _is_settled(encoding, count, head, margin):
                    found[row] = encoding
            length *= 3
        yield from (found[row] for row in range(len(group)))


def _is_settled(encoding: Encoding, count: int, head: str, margin: int) -> bool:
    """Whether the first `count` tokens are out of reach of whatever follows the head.

    Words are tokenised one by one, and a word's end can depend on the next. The cut may also have broken an
    added token such as <mask>, which would have swallowed the spaces before it.
    """
    last_word = encoding.token_to_word(count - 1)
    later_word = None if last_word is None else encoding.word_to_chars(last_word + 2)
    return later_word is not None and bool(later_word[0] < len(head[:-margin].rstrip()))
