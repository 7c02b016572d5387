import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from model_fixtures import VALIDATION, examples, fit, load
from safetensors.torch import load_file, save_file
from tiny_models import FAST_FAMILIES, STOCK_FAMILIES, make_tiny_encoder
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from offdomain import OffdomainError
from offdomain.models.pretrained import with_fresh_head

pytestmark = pytest.mark.usefixtures("one_thread")

CPU = torch.device("cpu")
TEXTS = [*examples(20, seed=5).texts, "", "unseen zebra words " * 40, "the hoax", "the hoax", "خبر 😀"]


@pytest.mark.parametrize("family", FAST_FAMILIES + STOCK_FAMILIES)
def test_a_saved_fit_gives_the_same_logits_here_and_in_plain_transformers(tiny, family, tmp_path):
    classifier = fit(tiny(family)).classifier
    classifier.save(tmp_path / "saved")
    logits = classifier.logits(TEXTS)
    np.testing.assert_array_equal(load(tmp_path / "saved").logits(TEXTS), logits)
    assert {path.suffix for path in (tmp_path / "saved").iterdir()} == {".json", ".safetensors"}

    network = AutoModelForSequenceClassification.from_pretrained(tmp_path / "saved")
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "saved")
    scores = network(**tokenizer(TEXTS, truncation=True, padding=True, return_tensors="pt")).logits.detach()
    assert network.config.id2label[1] == "positive"
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], logits, atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "convbert"])
def test_a_logit_does_not_depend_on_the_texts_beside_it(tiny, family):
    classifier = fit(tiny(family), epochs=1).classifier
    together = classifier.logits(TEXTS)
    np.testing.assert_allclose([classifier.logits([text])[0] for text in TEXTS], together, atol=1e-5)
    np.testing.assert_array_equal(classifier.logits(TEXTS[::-1]), together[::-1])
    assert classifier.logits([]).shape == (0,)


def test_a_seed_gives_the_same_bits_whatever_the_process_ran_before_and_says_nothing(tiny):
    code = "import sys, pathlib, torch, model_fixtures; torch.set_num_threads(1)\n"
    code += "print(model_fixtures.fit(pathlib.Path(sys.argv[1]), seed=7).validation_logits.tobytes().hex())"
    fresh = subprocess.run(
        [sys.executable, "-c", code, tiny()], cwd=Path(__file__).parents[1], capture_output=True, text=True
    )
    fit(tiny("roberta"), precision="bfloat16", epochs=1)
    other_seed = fit(tiny(), seed=8).validation_logits
    logits = fit(tiny(), seed=7).validation_logits
    assert (fresh.stdout.strip(), fresh.stderr) == (logits.tobytes().hex(), "")
    assert not np.allclose(other_seed, logits, atol=1e-3)


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
@pytest.mark.parametrize("family", ["bert", "electra", "modernbert"])
def test_mixed_precision_keeps_float32_parameters_and_nearly_the_same_logits(
    tiny, family, precision, tmp_path
):
    trained = fit(tiny(family), precision=precision, epochs=1)
    assert {parameter.dtype for parameter in trained.classifier.network.parameters()} == {torch.float32}
    trained.classifier.save(tmp_path)
    assert 0 < np.abs(load(tmp_path).logits(VALIDATION.texts) - trained.validation_logits).max() < 0.1


def test_the_first_deberta_trains_under_a_mixed_precision_budget(tiny):
    assert np.isfinite(fit(tiny("deberta"), precision="bfloat16", epochs=1).validation_logits).all()


def test_a_half_precision_checkpoint_trains_in_float32(tmp_path):
    trained = fit(make_tiny_encoder(tmp_path, dtype="float16"))
    assert [epoch.skipped_steps for epoch in trained.epochs] == [0, 0]
    assert all(
        p.dtype == torch.float32 and p.isfinite().all() for p in trained.classifier.network.parameters()
    )


def test_weights_in_torchs_own_format_give_the_same_fit(tiny, tmp_path):
    weights = make_tiny_encoder(tmp_path) / "model.safetensors"
    torch.save(load_file(weights), tmp_path / "pytorch_model.bin")
    weights.unlink()
    np.testing.assert_array_equal(fit(tmp_path).validation_logits, fit(tiny()).validation_logits)


@pytest.mark.parametrize("labels", [1, 2, 3])
@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert", "modernbert"])
def test_a_checkpoints_own_head_is_replaced(tiny, tmp_path, family, labels):
    names = dict(enumerate(["FAKE", "REAL", "SATIRE"][:labels]))
    donor = AutoModelForSequenceClassification.from_pretrained(tiny(family), id2label=names)
    encoder = donor.base_model_prefix
    head = [name for name, _ in donor.named_parameters() if not name.startswith(encoder)]
    for name in head:
        donor.get_parameter(name).data.fill_(7)
    donor.save_pretrained(tmp_path)
    network = with_fresh_head(tmp_path, CPU)
    assert network.config.id2label == {0: "negative", 1: "positive"}
    assert all(network.get_parameter(name).abs().max() <= 1 for name in head)
    torch.testing.assert_close(network.base_model.state_dict(), donor.base_model.state_dict())


def test_a_language_model_without_a_pooler_is_accepted(tiny, tmp_path):
    donor = AutoModelForMaskedLM.from_pretrained(tiny())
    donor.save_pretrained(tmp_path)
    network = with_fresh_head(tmp_path, CPU)
    torch.testing.assert_close(network.bert.encoder.state_dict(), donor.bert.encoder.state_dict())


@pytest.mark.parametrize("change", [{"num_hidden_layers": 3}, {"intermediate_size": 48}])
def test_encoder_weights_that_are_missing_or_misshapen_are_an_error(tmp_path, change):
    config = make_tiny_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(OffdomainError, match=r"missing or of another shape, such as bert\.encoder\.layer"):
        fit(tmp_path)


def test_a_saved_fit_that_lost_its_head_is_an_error(tiny, tmp_path):
    fit(tiny(), epochs=1).classifier.save(tmp_path)
    weights = {name: w.clone() for name, w in load_file(tmp_path / "model.safetensors").items()}
    del weights["classifier.weight"]
    save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(OffdomainError, match=r"classifier\.weight"):
        load(tmp_path)


def test_another_models_tokenizer_is_refused(tiny, tmp_path):
    AutoModel.from_pretrained(tiny()).save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny("roberta")).save_pretrained(tmp_path)
    with pytest.raises(OffdomainError, match=r"tokenizer"):
        fit(tmp_path)


def test_roberta_takes_its_token_limit_and_no_more(tiny):
    assert np.isfinite(
        fit(tiny("roberta"), max_tokens=128, epochs=1).classifier.logits(["news " * 500])
    ).all()
    with pytest.raises(OffdomainError, match="max_tokens is 129, but the model takes 128"):
        fit(tiny("roberta"), max_tokens=129)
