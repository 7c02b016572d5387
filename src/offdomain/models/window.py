"""From texts to the token ids that an encoder sees. A process tokenises each text once."""

import hashlib
from collections.abc import Iterable, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from transformers import AutoTokenizer

from offdomain.errors import OffdomainError
from offdomain.files import digest_of, file_digest
from offdomain.models import folders
from offdomain.models.pretrained import LOCAL, quietly
from offdomain.models.tokens import encodable, head_encodings

Ids = NDArray[np.int32]

WINDOWS_KEPT = 2
BYTES_KEPT = 2**27
ENTRY_OVERHEAD = 256


class Window:
    """A tokenizer that keeps the first `max_tokens` tokens, special ones included."""

    def __init__(self, folder: Path, max_tokens: int) -> None:
        try:
            with quietly():
                self.tokenizer = AutoTokenizer.from_pretrained(
                    folder,
                    truncation_side="right",
                    padding_side="right",
                    model_max_length=max_tokens,
                    **LOCAL,
                )
                types = self.tokenizer("a").get("token_type_ids", ())
        except Exception as error:  # tokenizers raises nothing narrower.
            raise OffdomainError(
                f"{folder}: the tokenizer does not load ({error}). Save it again."
            ) from error
        special = self.tokenizer.num_special_tokens_to_add()
        if not special or any(types) or self.tokenizer.pad_token_id is None:
            raise OffdomainError(
                f"{folder}: the tokenizer must have a padding token, open each text with a token such as "
                "[CLS], and give it one token type. Use the tokenizer that the encoder was trained with."
            )
        if max_tokens <= special:
            raise OffdomainError(
                f"max_tokens is {max_tokens}, and {special} of them are special tokens. Raise max_tokens."
            )
        self.pad_id: int = self.tokenizer.pad_token_id
        self._room = max_tokens - special
        self._backend = deepcopy(getattr(self.tokenizer, "backend_tokenizer", None))
        if self._backend:
            self._backend.no_padding()
            self._backend.no_truncation()
            self._backend.encode_special_tokens = self.tokenizer.split_special_tokens
        self._capacity = BYTES_KEPT // (4 * max_tokens + ENTRY_OVERHEAD)
        self._known: dict[bytes, Ids] = {}

    def ids(self, texts: Sequence[str]) -> list[Ids]:
        if len(self._known) >= self._capacity:
            self._known = {}
        known = self._known
        keys = [hashlib.sha256(text.encode(errors="replace")).digest() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        for key, ids in zip(new, self._tokenise(list(new.values())), strict=True):
            known[key] = np.array(ids, np.int32)
        return [known[key] for key in keys]

    def _tokenise(self, texts: list[str]) -> Iterable[list[int]]:
        if self._backend is None:
            # A tokenizer written in Python, such as BERTweet's, does not say where its words end.
            yield from (self.tokenizer(encodable(text), truncation=True)["input_ids"] for text in texts)
            return
        for encoding in head_encodings(self._backend, texts, self._room):
            encoding.truncate(self._room)
            yield self._backend.post_process(encoding).ids


_windows: dict[str, Window] = {}


def window_of(folder: Path, max_tokens: int) -> Window:
    """The window of a model's folder. Folders with the same tokenizer, as a model's fits have, share one."""
    paths = [folder / name for name in (folders.CONFIG, *folders.TOKENIZER_FILES)]
    key = digest_of([max_tokens, {path.name: file_digest(path) for path in paths if path.is_file()}])
    window = _windows.pop(key, None) or Window(folder, max_tokens)
    _windows[key] = window
    if len(_windows) > WINDOWS_KEPT:
        del _windows[next(iter(_windows))]
    return window
