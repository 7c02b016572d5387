import numpy as np
import pytest
import torch
from tiny_models import FAST_FAMILIES, STOCK_FAMILIES

from offdomain.models import forward as forward_module
from offdomain.models.devices import pad
from offdomain.models.forward import forward, has_fast_path
from offdomain.models.layouts import Packed, Padded, mask_drawer
from offdomain.models.pretrained import with_fresh_head
from offdomain.models.window import window_of

pytestmark = pytest.mark.usefixtures("one_thread")

CPU = torch.device("cpu")
# RoBERTa gives no position to a padding token that a text spells out.
TEXTS = [
    "the hoax",
    "",
    "a news report " * 20,
    "said <pad> [PAD] officials </s> [SEP] said",
    "the study",
    "qz",
]


@pytest.fixture(params=[Packed, Padded])
def layout(request, monkeypatch):
    monkeypatch.setattr(forward_module, "layout_for", request.param)


def network_and_batch(folder, texts=TEXTS):
    torch.manual_seed(0)
    network, window = with_fresh_head(folder, CPU), window_of(folder, 32)
    # Fresh biases are zero and fresh norms are one, which would hide a term left out.
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return network, pad(window.ids(texts), window.pad_id, CPU)


def stock(network, ids, mask):
    return network(input_ids=ids, attention_mask=mask.long()).logits


def scores_and_gradients(run, network, batch):
    scores = run(network, *batch)
    loss = torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)) % 2)
    return scores, torch.autograd.grad(loss, dict(network.named_parameters()), materialize_grads=True)


@pytest.mark.parametrize("family", FAST_FAMILIES)
def test_logits_and_gradients_equal_the_stock_models(tiny, family, layout):
    network, batch = network_and_batch(tiny(family))
    expected = scores_and_gradients(stock, network, batch)
    assert has_fast_path(network)
    torch.testing.assert_close(scores_and_gradients(forward, network, batch), expected, atol=2e-6, rtol=1e-4)
    with torch.inference_mode():
        torch.testing.assert_close(forward(network, *batch), expected[0])


@pytest.mark.parametrize("family", STOCK_FAMILIES)
def test_other_encoders_take_the_stock_forward(tiny, family):
    network, batch = network_and_batch(tiny(family))
    assert not has_fast_path(network)
    assert torch.equal(forward(network, *batch), stock(network, *batch))


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta"])
@torch.no_grad()
def test_each_dropout_spreads_the_logits_as_in_the_stock_model(tiny, family, layout):
    network, batch = network_and_batch(tiny(family), ["the shocking hoax"] * 600)
    network.train()
    dropouts = {name: module for name, module in network.named_modules() if type(module) is torch.nn.Dropout}
    for name in dropouts:
        for other, module in dropouts.items():
            module.p = 0.3 if other == name else 0.0
        ours, theirs = (run(network, *batch)[:, 1].numpy() for run in (forward, stock))
        assert ours.std() == pytest.approx(theirs.std(), rel=0.2), name
        assert abs(ours.mean() - theirs.mean()) < 0.25 * theirs.std(), name


def test_the_written_out_gradient_of_attention_holds_under_dropout():
    layout = Packed(torch.tensor([[True, True, True], [True, False, False], [True, True, False]]))

    def attend(projected):
        torch.manual_seed(0)
        return layout.attend(projected, 0.4)

    assert torch.autograd.gradcheck(attend, torch.randn(6, 3, 2, 2, dtype=torch.float64, requires_grad=True))


def test_dropout_masks_keep_the_mean_and_are_independent():
    torch.manual_seed(0)
    (draw, scale), (later_draw, _) = mask_drawer(0.1), mask_drawer(0.1)
    first, second, third = (source(torch.empty(400_001)).numpy() for source in (draw, draw, later_draw))
    assert first.mean() == pytest.approx(0.9, abs=0.002)
    assert scale == pytest.approx(1 / 0.9, rel=1e-4)
    correlations = np.corrcoef([first, second, third, np.roll(first, 1)])
    np.testing.assert_allclose(correlations, np.eye(4), atol=0.01)
