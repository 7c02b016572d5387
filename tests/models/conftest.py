from functools import cache

import pytest
from tiny_models import make_tiny_encoder


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny encoder of a family. It is shared: a test that changes files makes its own."""
    return cache(lambda family="bert": make_tiny_encoder(tmp_path_factory.mktemp(family), family))


@pytest.fixture
def one_thread():
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
