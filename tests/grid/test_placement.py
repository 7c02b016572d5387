import pytest

from offdomain.grid.placement import Gpu, Node, Placement, automatic_precision, place
from offdomain.grid.watch import explain

GB = 10**9


@pytest.mark.parametrize(
    ("nodes", "fits", "expected"),
    [
        ([Node(16, 128 * GB, ())], 40, Placement(1, 0, 16)),
        ([Node(16, 128 * GB, ())], 3, Placement(5, 0, 3)),
        ([Node(16, 16 * GB, ())], 40, Placement(5, 0, 3)),
        ([Node(2, 2 * GB, ())], 40, Placement(2, 0, 1)),
        ([Node(4, 64 * GB, ()), Node(2, 64 * GB, ())], 40, Placement(1, 0, 6)),
        ([Node(16, 128 * GB, (Gpu(6 * GB, True),))], 40, Placement(1, 1.0, 1)),
        ([Node(16, 128 * GB, (Gpu(16 * GB, True),))], 40, Placement(1, 0.3333, 3)),
        ([Node(4, 128 * GB, (Gpu(80 * GB, True),) * 2)], 40, Placement(1, 0.5, 4)),
        ([Node(16, 128 * GB, (Gpu(80 * GB, True),) * 2)], 2, Placement(1, 1.0, 2)),
    ],
)
def test_workers_fill_the_cores_and_cards_that_memory_allows(nodes, fits, expected):
    assert place(nodes, fits, 4 * GB) == expected


def test_automatic_precision_suits_the_oldest_card():
    new, old = Gpu(GB, True), Gpu(GB, False)
    assert [automatic_precision(gpus) for gpus in ([], [new], [new, old])] == [
        "float32",
        "bfloat16",
        "float16",
    ]


def test_running_out_of_memory_is_explained_with_the_mend():
    import torch

    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert "ran out of memory" in explain(caught.value)
    assert "--workers" in explain(caught.value)
