from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import torch
from captum.attr import IntegratedGradients
from tiny_models import make_tiny_encoder

from offdomain.models import pretrained
from offdomain.models.encoder import Encoder
from offdomain.models.window import Window
from offdomain.probes import gradients
from offdomain.probes.gradients import attribute
from offdomain.probes.internals import chunks_of, first_token_states

FAMILIES = ("bert", "roberta", "xlm-roberta", "deberta-v2")
TEXT = "the  unheard hoax, café\nsays"


@pytest.fixture(scope="module")
def encoder_of(tmp_path_factory):
    @cache
    def make(family):
        folder = make_tiny_encoder(tmp_path_factory.mktemp(family), family)
        torch.manual_seed(0)
        return Encoder(pretrained.with_fresh_head(folder, torch.device("cpu")), Window(folder, 32), "float32")

    return make


@pytest.mark.parametrize("family", FAMILIES)
def test_pieces_merge_into_words_that_add_up_to_the_logit(encoder_of, family):
    encoder = encoder_of(family)
    found = attribute(encoder, TEXT)
    assert [word.text for word in found.words] == ["the", "unheard", "hoax", ",", "café", "says"]
    assert "".join(" " * word.spaced + word.text for word in found.words) == " ".join(TEXT.split())
    assert found.logit == pytest.approx(encoder.logits([TEXT])[0], abs=1e-5)
    assert abs(found.completeness_error) < 0.01 * abs(found.logit - found.baseline_logit)


def test_attributions_equal_captums_on_the_stock_model(encoder_of):
    encoder, text = encoder_of("bert"), "the secret hoax of officials"
    network = encoder.network.eval()
    actual = network.get_input_embeddings()(torch.tensor(encoder.window.ids([text])[0])[None]).detach()
    baseline = actual.clone()
    baseline[:, 1:-1] = 0
    stock = IntegratedGradients(lambda given: network(inputs_embeds=given).logits.diff()[:, 0])
    found = attribute(encoder, text)
    expected = stock.attribute(actual, baseline, n_steps=found.steps)[0, 1:-1].sum(-1)
    assert [word.attribution for word in found.words] == pytest.approx(expected.tolist(), abs=1e-5)


def test_steps_double_while_the_completeness_error_is_large(encoder_of):
    encoder = encoder_of("bert")
    assert attribute(encoder, TEXT, steps=8).steps == 8
    hopeless = attribute(encoder, TEXT, steps=8, logit=50.0)
    assert (hopeless.steps, hopeless.converged) == (32, False)


def test_only_the_window_is_explained_and_an_empty_text_has_no_words(encoder_of):
    assert len(attribute(encoder_of("bert"), "hoax " * 5000, steps=2).words) == 30
    assert attribute(encoder_of("bert"), "", steps=2).words == []


def test_another_thread_scores_undisturbed_meanwhile(encoder_of, monkeypatch):
    encoder, forward, seen = encoder_of("bert"), gradients.forward, set()

    def interrupted(*arguments):
        with ThreadPoolExecutor(1) as other:
            seen.add(other.submit(encoder.logits, [TEXT]).result()[0])
        return forward(*arguments)

    monkeypatch.setattr(gradients, "forward", interrupted)
    attribute(encoder, TEXT, steps=2)
    assert list(seen) == pytest.approx([encoder.logits([TEXT])[0]], abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_chunks_hold_every_token_once_and_start_with_the_window(encoder_of, family):
    encoder, text = encoder_of(family), f"{TEXT} " * 9
    (chunks,) = chunks_of(encoder, [text])
    assert chunks[0].tolist() == encoder.window.ids([text])[0].tolist()
    whole = encoder.window.tokenizer(text, verbose=False)["input_ids"]
    assert [token for chunk in chunks for token in chunk[1:-1]] == whole[1:-1]


def test_states_are_what_the_head_reads(encoder_of):
    encoder, texts = encoder_of("roberta"), [TEXT, "a hoax", "the news", TEXT * 9]
    states = torch.from_numpy(first_token_states(encoder, encoder.window.ids(texts)))
    logits = encoder.network.classifier(states[:, None]).diff()[:, 0]
    assert logits.tolist() == pytest.approx(encoder.logits(texts), abs=1e-5)
