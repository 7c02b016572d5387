from dataclasses import replace
from math import ceil, isnan

import numpy as np
import pytest
import torch
from model_fixtures import SETTINGS, TRAIN, VALIDATION, examples, fit
from sklearn.metrics import f1_score, log_loss
from sklearn.utils.class_weight import compute_sample_weight
from tiny_models import FAST_FAMILIES, STOCK_FAMILIES, make_tiny_encoder
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from offdomain import OffdomainError
from offdomain.models import forward as forward_module
from offdomain.models import step as step_module
from offdomain.models import training
from offdomain.models.devices import pad
from offdomain.models.forward import forward
from offdomain.models.layouts import Padded
from offdomain.models.pretrained import with_fresh_head
from offdomain.models.protocol import Examples
from offdomain.models.step import Step
from offdomain.models.window import window_of

pytestmark = pytest.mark.usefixtures("one_thread")

CPU = torch.device("cpu")


def textbook_fit(folder, settings, seed):
    """The recipe with nothing but stock transformers and torch."""
    torch.manual_seed(seed)
    network = AutoModelForSequenceClassification.from_pretrained(folder).train()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    spared = [p for name, p in network.named_parameters() if "bias" in name or "norm" in name.lower()]
    decayed = [p for p in network.parameters() if all(p is not other for other in spared)]
    groups = [
        {"params": decayed, "weight_decay": settings.weight_decay},
        {"params": spared, "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, settings.learning_rate)
    steps = settings.epochs * ceil(len(TRAIN.texts) / settings.batch_size)
    schedule = get_linear_schedule_with_warmup(optimizer, ceil(settings.warmup * steps), steps)
    weights = torch.tensor(
        compute_sample_weight("balanced" if settings.class_weights else None, TRAIN.labels)
    )
    shuffler = np.random.default_rng(seed)
    for _ in range(settings.epochs):
        for rows in torch.from_numpy(shuffler.permutation(len(TRAIN.texts))).split(settings.batch_size):
            batch = tokenizer([TRAIN.texts[row] for row in rows], padding=True, return_tensors="pt")
            labels = torch.from_numpy(TRAIN.labels).long()[rows]
            losses = torch.nn.functional.cross_entropy(network(**batch).logits, labels, reduction="none")
            (losses * weights[rows]).mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return network


def script_validation(monkeypatch, scores):
    """Make the epochs' validation Macro-F1 these values."""
    remaining = iter(scores)
    monkeypatch.setattr(training, "macro_f1", lambda labels, predicted: next(remaining))


def spoil_steps(monkeypatch, spoilt):
    numbers = iter(range(1000))
    monkeypatch.setattr(
        step_module, "forward", lambda *batch: forward(*batch) * (torch.inf if next(numbers) in spoilt else 1)
    )


@pytest.mark.parametrize(
    ("family", "weighted"), [("bert", True), ("bert", False), ("roberta", True), ("deberta-v2", True)]
)
def test_a_fit_ends_at_the_weights_of_the_textbook_loop(tmp_path, monkeypatch, family, weighted):
    folder = make_tiny_encoder(tmp_path, family, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0)
    changes = {"weight_decay": 2.0, "warmup": 0.25, "class_weights": weighted}
    script_validation(monkeypatch, [0.1, 0.2])
    ours = fit(folder, seed=3, **changes).classifier.network.state_dict()
    expected = textbook_fit(folder, replace(SETTINGS, **changes), seed=3).state_dict()
    # A key's bias has no effect, so its gradient is rounding noise, which Adam magnifies.
    compared = [name for name in expected if not name.endswith(("key.bias", "key_proj.bias"))]
    for name in compared:
        torch.testing.assert_close(
            ours[name], expected[name], atol=5e-5, rtol=0, msg=lambda text, n=name: n + text
        )


@pytest.mark.parametrize("family", FAST_FAMILIES + STOCK_FAMILIES)
def test_every_family_learns_a_planted_word(tiny, family):
    trained = fit(tiny(family), train=examples(240), epochs=2)
    assert trained.outcome == "trained"
    assert ((trained.validation_logits > 0) == VALIDATION.labels).all()


def test_the_best_epochs_weights_are_kept_and_ties_keep_the_earlier(tiny, monkeypatch):
    seen = []
    score = training.score
    monkeypatch.setattr(training, "score", lambda *args: seen.append(score(*args)) or seen[-1])
    script_validation(monkeypatch, [0.5, 0.8, 0.8, 0.6, 0.9])
    trained = fit(tiny(), epochs=5, patience=2, weight_decay=1.0)
    assert (trained.best_epoch, len(trained.epochs)) == (2, 4)
    np.testing.assert_array_equal(trained.validation_logits, seen[1])
    np.testing.assert_array_equal(trained.classifier.logits(VALIDATION.texts), seen[1])
    assert not np.allclose(seen[1], seen[3])


def test_an_epochs_validation_figures_match_scikit_learn(tiny):
    trained = fit(tiny())
    best, logits, labels = (
        trained.epochs[trained.best_epoch - 1],
        trained.validation_logits,
        VALIDATION.labels,
    )
    weights = compute_sample_weight("balanced", labels)
    assert best.validation_macro_f1 == pytest.approx(f1_score(labels, logits > 0, average="macro"))
    assert best.validation_loss == pytest.approx(
        log_loss(labels, 1 / (1 + np.exp(-logits)), sample_weight=weights)
    )


def test_non_finite_steps_are_skipped_and_counted(tiny, monkeypatch):
    spoil_steps(monkeypatch, {0, 2, 7})
    trained = fit(tiny())
    assert [epoch.skipped_steps for epoch in trained.epochs] == [2, 1]
    assert all(0 < epoch.train_loss < 2 for epoch in trained.epochs)
    assert all(parameter.isfinite().all() for parameter in trained.classifier.network.parameters())


def step_on(folder, precision="float32"):
    torch.manual_seed(0)
    network, window = with_fresh_head(folder, CPU), window_of(folder, 32)
    step = Step(network, replace(SETTINGS, precision=precision), np.ones(2))
    step.learning_rate.fill_(1e-2)
    return network, step, (*pad(window.ids(TRAIN.texts[:4]), window.pad_id, CPU), torch.tensor([1, 0, 0, 1]))


def test_a_skipped_step_leaves_no_trace_in_weights_or_optimiser(tiny, monkeypatch):
    results = []
    for steps, spoilt in [(2, set()), (4, {0, 2})]:
        spoil_steps(monkeypatch, spoilt)
        network, step, batch = step_on(tiny())
        for _ in range(steps):
            step(*batch)
        results.append(network.state_dict())
    torch.testing.assert_close(*results, atol=0, rtol=0)


def test_float16_lowers_its_loss_scale_until_steps_are_finite(tiny, monkeypatch):
    monkeypatch.setattr(step_module, "FIRST_LOSS_SCALE", 2.0**24)
    _, step, batch = step_on(tiny(), "float16")
    for _ in range(16):
        step(*batch)
    loss, skipped = step.take_totals()
    assert 2 < skipped < 14
    assert loss < 0.7


@pytest.mark.parametrize("family", FAST_FAMILIES)
def test_a_step_in_the_gpu_layout_reads_nothing_back_from_the_device(tiny, family, monkeypatch):
    operations = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            operations.add(operation)
            return operation(*args, **kwargs or {})

    monkeypatch.setattr(forward_module, "layout_for", Padded)
    network, step, batch = step_on(tiny(family), "float16")
    network.train()
    with Recorder():
        step(*batch)
    waiting = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    assert any("fused_adamw" in str(operation) for operation in operations)
    assert not [operation for operation in operations if waiting.intersection(operation.tags)]


def test_a_fit_without_a_finite_step_has_diverged(tiny, monkeypatch):
    spoil_steps(monkeypatch, range(1000))
    trained = fit(tiny(), epochs=4)
    assert (trained.outcome, trained.classifier, trained.best_epoch) == ("diverged", None, 0)
    assert [(isnan(epoch.train_loss), epoch.skipped_steps) for epoch in trained.epochs] == [(True, 5)] * 2


def test_a_learning_rate_that_overflows_the_weights_diverges(tiny):
    assert fit(tiny(), learning_rate=1e30).outcome == "diverged"


def test_a_fit_that_gives_every_row_one_class_has_collapsed(tiny):
    trained = fit(tiny(), validation=Examples(["the news"] * 2, np.array([0, 1], np.int8)))
    assert trained.outcome == "collapsed"
    assert trained.classifier is not None


@pytest.mark.parametrize("part", ["train", "validation"])
def test_rows_of_one_class_are_refused(tiny, part):
    with pytest.raises(OffdomainError, match=r"both"):
        fit(tiny(), **{part: Examples(["a", "the"], np.zeros(2, np.int8))})


def test_progress_rises_to_one(tiny):
    shares = []
    classifier = fit(tiny(), progress=shares.append).classifier
    assert len(shares) > 10
    assert shares == sorted(shares)
    assert shares[-1] == 1
    shares.clear()
    classifier.logits(examples(400).texts, shares.append)
    assert 0 < shares[0] < shares[-1] == 1
