"""The captions, headings and number formats of the probes' tables."""

from collections.abc import Mapping
from dataclasses import dataclass

ONE_FIT = "Each line is one fit, and brackets hold 95% intervals over its rows, not over seeds."
SCORES = {
    "n": "n",
    "macro_f1": "Macro-F1",
    "macro_f1_change": "Change",
    "auroc": "AUROC",
    "error_rate": "Error rate",
    "error_rate_change": "Change",
    "predicted_positive_share": "Called {positive}",
}
SHARES = (
    *("flip_rate", "control_flip_rate", "error_rate", "error_rate_change", "predicted_positive_share"),
    "changed_share",
)
LOGITS = ("logit", "baseline_logit", "logit_shift", "net_logit_shift", "toward_error")
FORMATS = dict.fromkeys(SHARES, "z.1%") | dict.fromkeys(LOGITS, "z.2f")


@dataclass(frozen=True)
class Layout:
    section: str
    caption: str
    headings: Mapping[str, str]


LAYOUTS = {
    "counterfactuals": Layout(
        "Counterfactuals",
        "Each cue was put on a random sample of the test rows that it is meant to flip, after cleaning. The "
        "control is as many tokens (words, for a baseline) that are equally common in both classes of the "
        "source, unless the study gave its own; the CSV has both texts. A cue at the end counts only the "
        "rows where it fits in the window. A logit shift above 0 is toward {positive}. " + ONE_FIT,
        {
            "cue": "Cue",
            "toward": "To",
            "n": "n",
            "flip_rate": "Flipped by the cue",
            "control_flip_rate": "By the control",
            "logit_shift": "Logit shift",
            "net_logit_shift": "Less the control's",
        },
    ),
    "chunking": Layout(
        "Chunking",
        "The mean logit over the first chunks of each text, on a random sample of test rows. A chunk is one "
        "window, and changes are from one chunk, which is what all other tables use. " + ONE_FIT,
        {"texts": "Texts", "chunks": "Chunks", **SCORES},
    ),
    "representations": Layout(
        "Representations",
        "How well the last layer's state of the first token tells a target's test rows from the source's "
        "test and validation rows of the same class, on a random sample. Under label shift alone the AUROC "
        "would be near 0.5 and the squared maximum mean discrepancy (MMD²) near 0. The p-value is from 999 "
        "permutations, and is not adjusted for the number of lines. Each line is one fit.",
        {
            "true_class": "Class",
            "source_n": "n, source",
            "n": "n, target",
            "domain_auroc": "Domain AUROC",
            "mmd2": "MMD²",
            "p": "p",
        },
    ),
    "attribution_sums": Layout(
        "Attribution",
        "The words that most favoured the wrong class, by Integrated Gradients from zero embeddings, summed "
        "in logits over a random sample of n errors. Frequent words gather more.",
        {"true_class": "True class", "n": "n", "words": "Words, with their sums"},
    ),
    "attribution": Layout(
        "Attribution",
        "The completeness error of the explained texts: by how many logits a text's attributions miss the "
        "change from the baseline that they should add up to.",
        {
            "errors": "Errors",
            "n": "Explained",
            "change": "Median change",
            "median": "Median error",
            "largest": "Largest error",
            "converged": "Within tolerance",
        },
    ),
    "preprocessing": Layout(
        "Preprocessing",
        "One checkpoint on a random sample of test rows. Each step is added to those above it, starting "
        "from the raw text, and changes are from the raw text. The last line has the text as the fit was "
        "trained on it. " + ONE_FIT,
        {"variant": "Text", "changed_share": "Texts altered", **SCORES},
    ),
}
