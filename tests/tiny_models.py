"""Tiny random encoders with tokenizers of their own kind, made on the spot."""

import string
from collections import Counter
from pathlib import Path

FAST_FAMILIES = ("bert", "roberta", "xlm-roberta", "distilbert", "electra")
STOCK_FAMILIES = ("deberta-v2", "modernbert")
SENTENCE = "the a of and news report says said officials shocking secret hoax miracle council budget study"


def make_tiny_encoder(folder, family="bert", texts=(), *, seed=0, token_limit=128, dtype="float32", **config):
    """Save a two-layer encoder without a head, and its tokenizer, in `folder`.

    Each word of `texts` becomes one token (for RoBERTa, with the space before it); other words are spelt out.
    `config` overrides the model's configuration. A learning rate near 3e-3 trains it in a few dozen steps.
    """
    import torch
    from transformers import AutoConfig, AutoModel

    from offdomain.models.pretrained import quietly

    counts = Counter(word for text in (SENTENCE, *texts) for word in text.split())
    words = [word for word, _ in counts.most_common(5000)]
    tokenizer = {"roberta": _byte_pairs, "xlm-roberta": _unigrams}.get(family, _word_pieces)(words)
    width = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    shape = {
        **width,
        "hidden_dim" if family == "distilbert" else "intermediate_size": 64,
        "initializer_range": 0.1,
        "vocab_size": len(tokenizer),
        "max_position_embeddings": token_limit + (2 if "roberta" in family else 0),
        "pad_token_id": tokenizer.pad_token_id,
        **_particulars(family, tokenizer),
    }
    with torch.random.fork_rng(), quietly():
        torch.manual_seed(seed)
        model = AutoModel.from_config(AutoConfig.for_model(family, **shape | config))
        model.to(getattr(torch, dtype)).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return Path(folder)


def _particulars(family, tokenizer):
    first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
    return {
        "electra": {"embedding_size": 16},
        "deberta-v2": {"pooler_hidden_size": 32, "relative_attention": True, "pos_att_type": ["p2c", "c2p"]},
        "deberta": {"pooler_hidden_size": 32},
        "modernbert": {
            "cls_token_id": first,
            "bos_token_id": first,
            "sep_token_id": last,
            "eos_token_id": last,
        },
    }.get(family, {})


def _numbered(tokens):
    return {token: number for number, token in enumerate(dict.fromkeys(tokens))}


def _word_pieces(words):
    from transformers import BertTokenizer

    letters = string.ascii_lowercase + string.digits
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    whole = [word.lower().strip(string.punctuation) or "a" for word in words]
    return BertTokenizer(
        _numbered([*special, *letters, *string.punctuation, *(f"##{c}" for c in letters), *whole])
    )


def _byte_pairs(words):
    from tokenizers.pre_tokenizers import ByteLevel
    from transformers import RobertaTokenizer

    spaced = [f"Ġ{word}" for word in words if word.isascii()]
    merges = list(dict.fromkeys((word[:end], word[end]) for word in spaced for end in range(1, len(word))))
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    return RobertaTokenizer(_numbered(tokens), merges)


def _unigrams(words):
    from transformers import XLMRobertaTokenizer

    pieces = [
        "▁",
        *string.ascii_letters,
        *string.digits,
        *string.punctuation,
        *(f"▁{word}" for word in words),
    ]
    special = [(token, 0.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    return XLMRobertaTokenizer([*special, *((piece, -5.0) for piece in pieces)])
