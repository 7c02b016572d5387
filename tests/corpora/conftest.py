import datasets
import huggingface_hub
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


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """Put tables into an empty hub cache, as a download of `owner/name@commit` leaves them."""
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / ".hub"))
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / ".datasets")

    def download(hub, tables, subset=None):
        name, commit = hub.split("@")
        repository = tmp_path / ".hub" / f"datasets--{name.replace('/', '--')}"
        snapshot = repository / "snapshots" / commit
        (snapshot / "data").mkdir(parents=True)
        (repository / "blobs").mkdir(exist_ok=True)
        for split, table in tables.items():
            blob = repository / "blobs" / f"{commit}{split}"
            table.to_parquet(blob)
            (snapshot / "data" / f"{split}-00000-of-00001.parquet").symlink_to(blob)
        if subset:
            configs = [{"config_name": one, "data_dir": "data"} for one in ("other", subset)]
            (snapshot / "README.md").write_text(f"---\nconfigs: {configs}\n---\n")

    return download
