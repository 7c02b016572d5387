import json
import shutil
import subprocess
import sys
from dataclasses import fields, replace

import pytest
from huggingface_hub import constants
from model_fixtures import SETTINGS
from tiny_models import make_tiny_encoder
from transformers import AutoModel, AutoTokenizer

from offdomain import OffdomainError
from offdomain.models import hub
from offdomain.models.families import FAMILIES
from offdomain.models.protocol import Settings
from offdomain.models.resolve import exceeds_window, folder_of, memory_needed, resolve_model

OLD, NEW = "a" * 40, "b" * 40


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny(), tmp_path / "mine")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def downloads(folder, empty_cache, monkeypatch):
    """Serve `folder` as acme/tiny, into the hub's cache layout. The names of the files fetched."""
    fetched = []

    def download(repository, name, revision, **_):
        home, commit = empty_cache / "models--acme--tiny", OLD if revision in (OLD, "v1") else NEW
        for part in ("refs", f"snapshots/{commit}"):
            (home / part).mkdir(parents=True, exist_ok=True)
        if revision != commit:
            (home / "refs" / (revision or "main")).write_text(commit)
        fetched.append(name)
        return shutil.copy(folder / name, home / "snapshots" / commit)

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "list_repo_files", lambda *_, **__: [path.name for path in folder.iterdir()])
    return fetched


def test_a_baseline_needs_no_files(tmp_path):
    model = resolve_model("tfidf-logistic", tmp_path)
    assert (model.family, model.location, model.token_limit) == ("tfidf-logistic", "", None)
    assert exceeds_window("tfidf-logistic", tmp_path, 8) is None


def test_families_name_only_real_settings():
    names = {field.name for field in fields(Settings)}
    for family in FAMILIES.values():
        assert set(family.inference_fields) <= set(family.budget_fields) <= names


@pytest.mark.parametrize("name", ["mine", "./mine/", "~/mine", "$PLACE/mine"])
def test_a_folder_is_found_as_users_write_it(folder, monkeypatch, name):
    monkeypatch.setenv("HOME", str(folder.parent))
    monkeypatch.setenv("PLACE", str(folder.parent))
    model = resolve_model(name, folder.parent)
    assert (model.name, model.family, folder_of(model)) == (name, "encoder", folder)
    assert model.parameters == AutoModel.from_pretrained(folder).num_parameters()


def test_a_folders_revision_follows_its_content_not_its_place_or_a_pin(tiny, folder):
    planned = resolve_model("mine", folder.parent)
    before = planned.revision
    for note in ("README.md", ".DS_Store", "._config.json"):
        (folder / note).touch()
    assert resolve_model("mine", folder.parent).revision == before
    assert resolve_model(str(tiny()), folder).revision == before
    make_tiny_encoder(folder, seed=1)
    assert resolve_model("mine", folder.parent, revision=before).revision != before
    with pytest.raises(OffdomainError, match="has changed since"):
        folder_of(planned)


@pytest.mark.parametrize(
    ("kind", "limit"), [("bert", 514), ("roberta", 512), ("xlm-roberta", 512), ("mpnet", 512)]
)
def test_the_token_limit_leaves_out_positions_that_no_token_can_take(folder, kind, limit):
    edit_config(folder, model_type=kind, max_position_embeddings=514, pad_token_id=1)
    assert resolve_model("mine", folder.parent).token_limit == limit


@pytest.mark.parametrize(
    ("file", "named"),
    [("tokenizer.json", "tokenizer"), ("model.safetensors", "weights"), ("config.json", "config")],
)
def test_a_folder_that_lacks_a_part_is_refused(folder, file, named):
    (folder / file).unlink()
    with pytest.raises(OffdomainError, match=f"has no {named}.*save_pretrained"):
        resolve_model("mine", folder.parent)


@pytest.mark.parametrize(
    ("file", "mend"), [("model.safetensors", "git lfs pull"), ("config.json", "not a JSON")]
)
def test_a_damaged_file_is_named(folder, file, mend):
    (folder / file).write_text("version 1\noid sha256:0\n")
    with pytest.raises(OffdomainError, match=f"{file}.*{mend}"):
        resolve_model("mine", folder.parent)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"model_type": "gpt2"}, "not a text encoder"),
        ({"model_type": "vit"}, "not a text encoder"),
        ({"model_type": "bart"}, "not a text encoder"),
        ({"is_decoder": True}, "decoder"),
        ({"auto_map": {"AutoModel": "modeling.Mine"}}, "never runs"),
        ({"quantization_config": {"bits": 4}}, "quantised"),
    ],
)
def test_a_model_that_is_no_usable_encoder_is_refused(folder, changes, reason):
    edit_config(folder, **changes)
    with pytest.raises(OffdomainError, match=reason):
        resolve_model("mine", folder.parent)


@pytest.mark.parametrize(
    ("name", "mend"),
    [
        ("tfidf_logistic", 'Did you mean "tfidf-logistic"'),
        ("TF-IDF", "tfidf-logistic"),
        ("./models/absent", "is not a folder"),
        ("$UNSET_PLACE/model", "is not a folder"),
        ("acme/absent", "Check the spelling"),
    ],
)
def test_a_mistyped_name_is_refused_with_the_mend(tmp_path, empty_cache, name, mend):
    with pytest.raises(OffdomainError, match=mend):
        resolve_model(name, tmp_path)


def test_the_hub_is_asked_once_and_only_for_what_is_needed(folder, downloads, tmp_path):
    for extra in ("pytorch_model.bin", "tf_model.h5", "modeling.py", "README.md"):
        (folder / extra).touch()
    model = resolve_model("acme/tiny", tmp_path)
    needed = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
    assert (model.location, model.revision, downloads) == ("acme/tiny", NEW, needed)
    assert resolve_model("acme/tiny", tmp_path) == resolve_model("acme/tiny", tmp_path, NEW) == model
    assert folder_of(model).name == NEW
    assert downloads == needed


def test_a_revision_in_the_name_or_the_lock_file_is_honoured(downloads, tmp_path):
    assert resolve_model("acme/tiny", tmp_path).revision == NEW
    assert resolve_model("acme/tiny@v1", tmp_path).revision == OLD
    assert resolve_model("acme/tiny", tmp_path, OLD).revision == OLD


def test_a_cache_without_the_tokenizers_config_is_completed_unless_there_is_none(folder, downloads, tmp_path):
    cached = folder_of(resolve_model("acme/tiny", tmp_path)) / "tokenizer_config.json"
    cached.unlink()
    resolve_model("acme/tiny", tmp_path)
    cached.unlink()
    (folder / cached.name).unlink()
    resolve_model("acme/tiny", tmp_path)
    downloads.clear()
    resolve_model("acme/tiny", tmp_path)
    assert downloads == []


def test_every_shard_is_downloaded(folder, downloads, tmp_path):
    network = AutoModel.from_pretrained(folder)
    network.save_pretrained(folder, max_shard_size="40KB")
    (folder / "model.safetensors").unlink(missing_ok=True)
    assert resolve_model("acme/tiny", tmp_path).parameters == network.num_parameters()
    assert sum(name.endswith(".safetensors") for name in downloads) > 1


def test_a_decoder_is_refused_before_its_weights_are_downloaded(folder, downloads, tmp_path):
    edit_config(folder, is_decoder=True)
    with pytest.raises(OffdomainError, match="decoder"):
        resolve_model("acme/tiny", tmp_path)
    assert downloads == ["config.json"]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_texts_exceed_the_window_exactly_when_they_would_be_cut(tiny, family, tmp_path):
    texts = [" the" * words for words in (0, 7, 8, 9, 4000)] + ["the" + " " * 900, "zebra"]
    lengths = map(len, AutoTokenizer.from_pretrained(tiny(family))(texts)["input_ids"])
    assert exceeds_window(str(tiny(family)), tmp_path, 10)(texts).tolist() == [n > 10 for n in lengths]


def test_the_window_test_downloads_nothing(downloads, tmp_path):
    assert exceeds_window("acme/tiny", tmp_path, 4) is None
    assert exceeds_window("./absent", tmp_path, 4) is None
    assert downloads == []
    resolve_model("acme/tiny", tmp_path)
    assert exceeds_window("acme/tiny", tmp_path, 4)(["a", "a a a"]).tolist() == [False, True]


def test_memory_grows_with_the_model_the_batch_and_the_window(folder):
    model = resolve_model("mine", folder.parent)
    least = memory_needed(model, SETTINGS)
    assert memory_needed(replace(model, parameters=10**8), SETTINGS) > least + 16 * 10**8
    assert memory_needed(model, replace(SETTINGS, batch_size=64)) > least
    assert memory_needed(model, replace(SETTINGS, max_tokens=128)) > least


def test_planning_loads_no_heavy_library(folder):
    code = """import sys, pathlib
from offdomain.models import families, hub, resolve
resolve.resolve_model("mine", pathlib.Path()), resolve.exceeds_window("mine", pathlib.Path(), 8)(["a"])
print(sorted({"torch", "transformers", "sklearn"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=folder.parent, text=True) == "[]\n"
