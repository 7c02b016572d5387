import pytest

from offdomain.corpora.read import read_corpus
from offdomain.spec.corpus import CorpusSpec


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8", newline="")
        return [tmp_path / name for name in files]

    return write


@pytest.fixture
def read(tmp_path):
    return lambda data=None, **keys: read_corpus("c", CorpusSpec(**keys), tmp_path, data)
