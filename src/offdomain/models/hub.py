"""Encoders from the model hub, which is contacted only for files that the cache lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, list_repo_files, try_to_load_from_cache
from huggingface_hub.utils import httpx, logging  # type: ignore[attr-defined]
from huggingface_hub.utils.tqdm import tqdm

from offdomain.errors import OffdomainError
from offdomain.files import write_text
from offdomain.models import folders

_NETWORK_ERRORS = (errors.OfflineModeIsEnabled, httpx.HTTPError)


def cached_file(repository: str, revision: str | None, name: str) -> Path | None:
    found = try_to_load_from_cache(repository, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


def snapshot(repository: str, revision: str | None) -> Path:
    """The cache folder that holds a model's config, tokenizer and weights. Its name is the commit."""
    config = cached_file(repository, revision, folders.CONFIG)
    if config:
        folders.require_encoder(repository, config.parent)
        # This file decides such things as lower-casing, so it must be there or be known not to exist.
        settled = try_to_load_from_cache(repository, folders.TOKENIZER_CONFIG, revision=revision) is not None
        if settled and not folders.missing_part(config.parent):
            return config.parent
    with _explained(repository, revision):
        return _download(repository, revision)


def _download(repository: str, revision: str | None) -> Path:
    def fetch(name: str, at: str | None) -> Path:
        return Path(hf_hub_download(repository, name, revision=at, tqdm_class=_NoBar))

    folder = fetch(folders.CONFIG, revision).parent
    folders.require_encoder(repository, folder)
    commit = folder.name
    offered = set(list_repo_files(repository, revision=commit))
    if folders.TOKENIZER_CONFIG not in offered:
        # The cache's own mark for a file that a commit lacks.
        write_text(folder.parents[1] / ".no_exist" / commit / folders.TOKENIZER_CONFIG, "")
    # Weights come last, so that an interrupted download never looks complete.
    weights = [name for name in folders.WEIGHTS if name in offered][:1]
    for name in [*sorted(offered.intersection(folders.TOKENIZER_FILES)), *weights]:
        fetch(name, commit)
    for shard in folders.weight_files(folder):
        if not shard.is_file():
            fetch(shard.name, commit)
    if part := folders.missing_part(folder):
        raise OffdomainError(f'Model "{repository}" has no {part} on the hub. Choose a model that has.')
    return folder


class _NoBar(tqdm):
    def __init__(self, *args: object, **options: object) -> None:
        super().__init__(*args, **{**options, "disable": True})  # type: ignore[no-untyped-call]


@contextmanager
def _explained(repository: str, revision: str | None) -> Iterator[None]:
    model = f'Model "{repository}"'
    verbosity = logging.get_verbosity()
    logging.set_verbosity(ERROR)
    try:
        yield
    except errors.GatedRepoError as error:
        raise OffdomainError(f"{model} is gated. Accept its terms, then run `hf auth login`.") from error
    except errors.RevisionNotFoundError as error:
        raise OffdomainError(
            f'{model} has no revision "{revision}". Name a branch, tag or full commit hash of that model.'
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise OffdomainError(
            f"{model} is not a baseline, a folder or a public model on the hub. "
            "Check the spelling; for a private model, run `hf auth login`."
        ) from error
    except (errors.RemoteEntryNotFoundError, errors.LocalEntryNotFoundError, *_NETWORK_ERRORS) as error:
        reason = str(error.__cause__ or error).strip().splitlines()[0].rstrip(".")
        raise OffdomainError(
            f"{model} is not a baseline or a folder, is not in the cache, and the hub did not supply it "
            f"({reason}). Check the spelling and the connection, or name a folder that holds the model."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
