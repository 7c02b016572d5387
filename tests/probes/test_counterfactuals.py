import pandas as pd
import pytest
from checkpoints import make_checkpoint
from model_fixtures import SETTINGS
from tiny_models import make_tiny_encoder

from offdomain.probes import counterfactuals
from offdomain.probes.protocol import Answer
from offdomain.probes.subject import Subject


def subject_of(folder, **model):
    checkpoint = make_checkpoint(folder / "model", **model)
    return Subject(checkpoint.manifest.family, SETTINGS, checkpoint.folder, folder / "memory")


def line_of(subject, texts, cue, neutral):
    rows = pd.DataFrame({"text": texts, "label": 0, "group": "", "logit": subject.logits(texts)})
    found = counterfactuals.answer(subject, rows, {"cue": cue, "place": "end", "neutral": neutral})
    return counterfactuals.tabulate([Answer({}, rows, found)])["counterfactuals"].iloc[0]


@pytest.mark.parametrize("model", ["tfidf-logistic", "tfidf-forest", "lstm"])
def test_a_cue_that_is_read_but_moves_nothing_still_counts(tmp_path, model):
    line = line_of(subject_of(tmp_path, model=model), ["hoax news", "council news"], "unheard", ["unknown"])
    assert (line["n"], line["flip_rate"]) == (2, 0)


def test_a_cue_that_the_window_cuts_does_not_count(tmp_path):
    subject = subject_of(tmp_path, encoder=make_tiny_encoder(tmp_path / "tiny"))
    # The window has room for 30 words.
    texts = [" ".join(["news"] * count) for count in (5, 28, 29, 30, 40)]
    assert line_of(subject, texts, "secret hoax", ["the"])["n"] == 2


def test_a_baselines_control_has_as_many_words_as_it_reads_in_the_cue(tmp_path):
    # To a baseline, the non-joiner inside this Persian verb parts two words.
    line = line_of(subject_of(tmp_path), ["hoax news"], "می\u200cرود!", ["the"])
    assert (line["length"], line["control_text"]) == (2, "the the")
